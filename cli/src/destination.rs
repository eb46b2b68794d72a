//! A command writes over a file only if it knows it for one of the kind that it writes.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use sparring_games::files::text;
use sparring_games::{bad_input, refuse};

const BYTES_SEEN: u64 = 4096;

/// Refuses a file at `path` unless it is empty, or `is_ours` by its first bytes.
pub fn check(path: &Path, kind: &str, is_ours: impl FnOnce(&[u8]) -> bool) -> Result<()> {
    // Reading from a device or a pipe would take what is in it.
    if !path.is_file() && !path.is_dir() {
        return Ok(());
    }
    let mut start = Vec::new();
    let read = text::open(path)?.take(BYTES_SEEN).read_to_end(&mut start);
    read.map_err(|error| bad_input!("cannot read {}: {error}", path.display()))?;
    if !start.is_empty() && !is_ours(&start) {
        refuse!("{} exists and is not {kind}; give another file", path.display());
    }
    Ok(())
}

/// The extension in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
