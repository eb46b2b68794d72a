use sparring_search::Counts;

/// How self-play is spread over a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parallelism {
    pub workers: usize,
    pub game_batches: usize,
    /// The number of games that each game batch can play at once.
    pub slots: usize,
}

/// Each game batch costs a separate copy to the device, so a batch is not split into smaller parts than this.
const LEAST_SLOTS: usize = 64;

impl Parallelism {
    /// Keeps this number of `batches` in flight on the devices. Whole game batches fill a batch without going
    /// over it, and every worker can have one.
    pub fn pipelined(workers: usize, batch: usize, batches: usize) -> Self {
        let per_batch = workers.min(batch / LEAST_SLOTS).max(1);
        Self { workers, game_batches: batches * per_batch, slots: batch / per_batch }
    }

    /// There are more game batches than workers, which lets a fast core do more than a slow one.
    pub fn lockstep(workers: usize, batch: usize) -> Self {
        Self { workers, game_batches: workers + (workers - 1).div_ceil(4), slots: batch }
    }

    pub fn games_in_flight(self) -> usize {
        self.game_batches * self.slots
    }

    /// The share of the slots that had a position to evaluate.
    pub fn batch_fill(self, counts: Counts) -> f64 {
        counts.evaluations as f64 / (counts.batches.max(1) * self.slots as u64) as f64
    }
}
