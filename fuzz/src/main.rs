//! Runs the target that `SPARRING_FUZZ` names under libFuzzer. `scripts/fuzz` builds and starts it.

#![no_main]

use std::sync::LazyLock;

use sparring_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("SPARRING_FUZZ").unwrap_or_default();
    let found = TARGETS.iter().find(|(known, _)| *known == name);
    found.expect("scripts/fuzz has checked the name").1
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| CHOSEN(data));
