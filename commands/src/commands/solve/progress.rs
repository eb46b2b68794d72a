use std::cell::Cell;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar};
use sparring_search::Stop;

use crate::console;

/// Without a terminal, a line of progress is printed this often.
const LOG_INTERVAL: Duration = Duration::from_secs(60);

/// Shows how many nodes a search has come, or how many of whatever is counted later.
pub struct Progress {
    bar: ProgressBar,
    logged: Cell<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        let bar = console::progress_bar(u64::MAX, "{elapsed_precise}  {human_pos} {msg}");
        Self { bar: bar.with_message("nodes"), logged: Instant::now().into() }
    }

    pub fn count(&self, unit: &'static str) {
        self.bar.set_message(unit);
    }

    /// Returns what a long search calls with its count, to learn whether to stop.
    pub fn watch(&self, stop: Stop<'_>) -> impl Fn(u64) -> bool {
        move |count| {
            self.show(count);
            stop()
        }
    }

    fn show(&self, count: u64) {
        self.bar.set_position(count);
        if self.bar.is_hidden() && self.logged.get().elapsed() >= LOG_INTERVAL {
            self.logged.set(Instant::now());
            let time = console::duration(self.bar.elapsed().as_secs_f64());
            self.say(format!("{time}  {} {}", HumanCount(count), self.bar.message()));
        }
    }

    pub fn say(&self, message: String) {
        self.bar.suspend(|| console::say(message));
    }
}
