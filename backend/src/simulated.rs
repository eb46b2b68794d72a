//! A stand-in for a GPU's arithmetic, with which the host's side of a run can be measured anywhere.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Does the jobs that it is given one after another, each in a set time and without using the CPU.
#[derive(Debug)]
pub struct SimulatedGpu {
    per_batch: Duration,
    per_evaluation: Duration,
    /// The time at which its last job ends, and the total duration of all its jobs.
    schedule: Mutex<(Instant, Duration)>,
}

impl SimulatedGpu {
    pub fn new(per_batch: Duration, per_evaluation: Duration) -> Self {
        Self { per_batch, per_evaluation, schedule: Mutex::new((Instant::now(), Duration::ZERO)) }
    }

    /// Queues a batch that costs as much as this number of `evaluations`, and returns when it will end.
    pub fn launch(&self, evaluations: usize) -> Instant {
        let cost = self.per_batch + self.per_evaluation * evaluations as u32;
        let (free_at, total) = &mut *self.schedule.lock().unwrap_or_else(PoisonError::into_inner);
        *free_at = Instant::now().max(*free_at) + cost;
        *total += cost;
        *free_at
    }

    /// The time that it has worked so far.
    pub fn busy(&self) -> Duration {
        let (free_at, total) = *self.schedule.lock().unwrap_or_else(PoisonError::into_inner);
        total.saturating_sub(free_at.saturating_duration_since(Instant::now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_run_in_turn_and_count_only_once_they_have_run() {
        let hour = Duration::from_secs(3600);
        let gpu = SimulatedGpu::new(hour, hour / 10);
        let ends = [10, 30].map(|evaluations| gpu.launch(evaluations));
        assert_eq!(ends[1] - ends[0], 4 * hour);
        assert!(gpu.busy() < hour);
    }
}
