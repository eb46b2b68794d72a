//! Where clients' requests wait, and how they are grouped into batches.

use std::collections::VecDeque;
use std::sync::mpsc::SyncSender;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_backend::{BATCHES_IN_FLIGHT, Usage};
use sparring_search::Batch;
use tch::Tensor;

pub struct Job {
    /// The planes are packed. The batch comes back through `reply`, with its answers.
    pub batch: Batch,
    pub reply: SyncSender<Result<Batch>>,
    pub ready: Waker,
}

pub struct Queue {
    batch: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Job>,
    waiting_rows: usize,
    clients: usize,
    /// The number of batches that instances are working on, and the time since which it has not been zero.
    running: usize,
    running_since: Option<Instant>,
    /// The newest weights, and how many have been published.
    weights: Option<(Tensor, u64)>,
    usage: Usage,
    is_closed: bool,
}

impl Queue {
    pub fn new(batch: usize) -> Self {
        Self { batch, state: Mutex::default(), changed: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        super::lock(&self.state)
    }

    pub fn count_clients(&self, change: isize) {
        let mut state = self.state();
        state.clients = state.clients.saturating_add_signed(change);
    }

    pub fn push(&self, job: Job) {
        let mut state = self.state();
        state.waiting_rows += job.batch.len();
        state.waiting.push_back(job);
        if self.is_due(&state) {
            self.changed.notify_one();
        }
    }

    /// An idle device takes whatever there is. Behind a busy one, a small batch gains by waiting.
    fn is_due(&self, state: &State) -> bool {
        let has_enough = state.waiting_rows >= self.batch
            || state.waiting.len() * BATCHES_IN_FLIGHT >= state.clients;
        !state.waiting.is_empty() && (state.running == 0 || has_enough)
    }

    /// Waits for the next batch: the oldest jobs that fit in it, and at least one. Returns `None` once the
    /// queue is closed and empty. Call [`Queue::finish`] when the batch has run.
    pub fn next_batch(&self) -> Option<Vec<Job>> {
        let state = self.changed.wait_while(self.state(), |s| !s.is_closed && !self.is_due(s));
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        let mut jobs = Vec::new();
        let mut rows = 0;
        while let Some(job) =
            state.waiting.pop_front_if(|job| rows == 0 || rows + job.batch.len() <= self.batch)
        {
            rows += job.batch.len();
            jobs.push(job);
        }
        if jobs.is_empty() {
            return None;
        }
        state.waiting_rows -= rows;
        state.running += 1;
        state.running_since.get_or_insert_with(Instant::now);
        if self.is_due(&state) {
            self.changed.notify_one();
        }
        Some(jobs)
    }

    pub fn finish(&self, batch: Usage) {
        let State { running, running_since, usage, .. } = &mut *self.state();
        usage.positions += batch.positions;
        usage.rows += batch.rows;
        usage.bytes_to_device += batch.bytes_to_device;
        *running -= 1;
        if let Some(since) = running_since.take_if(|_| *running == 0) {
            usage.occupied += since.elapsed();
            self.changed.notify_one();
        }
    }

    pub fn usage(&self) -> Usage {
        let state = self.state();
        let open = state.running_since.map_or(Duration::ZERO, |since| since.elapsed());
        Usage { occupied: state.usage.occupied + open, ..state.usage }
    }

    pub fn publish(&self, weights: Tensor) {
        let mut state = self.state();
        let version = state.weights.as_ref().map_or(1, |(_, version)| version + 1);
        state.weights = Some((weights, version));
    }

    /// Returns the newest weights with their version, unless that version is `known`.
    pub fn weights_after(&self, known: u64) -> Option<(Tensor, u64)> {
        let state = self.state();
        let (weights, version) = state.weights.as_ref().filter(|(_, version)| *version > known)?;
        Some((weights.shallow_clone(), *version))
    }

    pub fn close(&self) {
        self.state().is_closed = true;
        self.changed.notify_all();
    }
}
