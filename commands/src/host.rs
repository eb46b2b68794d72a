//! A program that runs commands inside its own process, as the Python package does.

use std::cell::RefCell;
use std::sync::Arc;

use sparring_metrics::Row;

/// Takes the place of the signals and of standard error.
pub trait Host: Send + Sync {
    /// Whether the command should end as it would at Ctrl-C.
    fn is_stopped(&self) -> bool;

    fn say(&self, message: String);

    /// Gets each row of a run's metrics, and the same as a line for people.
    fn show_metrics(&self, row: &Row, line: String);
}

thread_local! {
    /// Each thread may run a command of its own.
    static HOST: RefCell<Option<Arc<dyn Host>>> = const { RefCell::new(None) };
}

pub fn current() -> Option<Arc<dyn Host>> {
    HOST.with_borrow(Clone::clone)
}

/// Makes `host` the current one of this thread for the time of `work`.
pub fn within<T>(host: Arc<dyn Host>, work: impl FnOnce() -> T) -> T {
    let outer = HOST.replace(Some(host));
    let result = work();
    HOST.set(outer);
    result
}
