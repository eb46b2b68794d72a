//! Measures strength beside a pipeline, on a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};
use sparring_arena::rating::{Budget, LiveRating, Measured};
use sparring_search::catch_panic;

use crate::{Compute, thread_pool};

/// A match occupies its whole thread pool, so one that runs beside self-play gets a small pool of its own.
const THREADS: usize = 2;

/// Dropping this abandons the games.
pub struct Background {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<Result<Measured>>>,
}

impl Background {
    pub fn start(live: Arc<LiveRating>, budget: Budget, compute: Compute) -> Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let measure = move || {
            let threads = compute.parallelism.workers;
            let pool = thread_pool(threads.min(THREADS))?;
            let stop = || stopped.load(Ordering::Relaxed);
            let mut measured = live.update(budget, &*compute.backend, &pool, &stop)?;
            // It costs the run only the share of the machine's threads that it uses.
            let share = threads.min(THREADS) as f64 / threads as f64;
            measured.spent.rating_seconds *= share;
            measured.spent.benchmark_seconds *= share;
            Ok(measured)
        };
        let thread =
            std::thread::Builder::new().name("rating".into()).spawn(|| catch_panic(measure))?;
        Ok(Self { stop, thread: Some(thread) })
    }

    /// Returns the result if the thread has finished.
    pub fn poll(&mut self) -> Option<Result<Measured>> {
        let thread = self.thread.take_if(|thread| thread.is_finished())?;
        Some(thread.join().unwrap_or_else(|_| Err(anyhow!("the rating thread panicked"))))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        drop(self.thread.take().map(JoinHandle::join));
    }
}
