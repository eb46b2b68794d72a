use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;

/// From now on Ctrl-C or SIGTERM makes the returned test true, and a second one exits at once.
pub fn watch() -> Result<impl Fn() -> bool + Sync> {
    static ASKED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, Ordering::Relaxed) {
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, 128 + signal, ASKED.clone())?;
            flag::register(signal, ASKED.clone())?;
        }
    }
    Ok(|| ASKED.load(Ordering::Relaxed))
}

/// Makes a write past `ulimit -f` an error that can be reported, like a full disk.
pub fn survive_file_size_limit() {
    let _ = flag::register(SIGXFSZ, Arc::default());
}
