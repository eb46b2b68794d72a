use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Signals this close together are one request to stop: `timeout`, for one, signals the process and
/// then its whole group.
const SAME_REQUEST: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// From now on Ctrl-C or SIGTERM makes the returned test true, and a second request exits at once. With a
/// [`Host`](crate::Host) the signals are left alone, and the test asks that.
pub fn watch() -> Result<impl Fn() -> bool + Sync> {
    static ASKED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    let host = crate::host::current();
    if host.is_none() && !IS_WATCHING.swap(true, Ordering::Relaxed) {
        let exits = Arc::<AtomicBool>::default();
        for signal in [SIGINT, SIGTERM] {
            flag::register(signal, ASKED.clone())?;
            flag::register_conditional_shutdown(signal, 128 + signal, exits.clone())?;
        }
        thread::Builder::new().spawn(move || {
            while !ASKED.load(Ordering::Relaxed) {
                thread::sleep(POLL_INTERVAL);
            }
            thread::sleep(SAME_REQUEST);
            exits.store(true, Ordering::Relaxed);
        })?;
    }
    Ok(move || host.as_ref().map_or(ASKED.load(Ordering::Relaxed), |host| host.is_stopped()))
}

/// Like [`watch`], but the test also becomes true once `time` has passed.
pub fn watch_for(time: Option<Duration>) -> Result<impl Fn() -> bool + Sync> {
    let began = Instant::now();
    let is_signalled = watch()?;
    Ok(move || is_signalled() || time.is_some_and(|time| began.elapsed() >= time))
}

/// Makes a write past `ulimit -f` an error that can be reported, like a full disk.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
}
