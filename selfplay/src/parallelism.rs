use sparring_search::Counts;

/// How much is played with one network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// About how many are played at once, in all game batches together.
    pub games: usize,
    /// On average.
    pub moves_each: usize,
}

/// How self-play in lockstep is spread over a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parallelism {
    pub workers: usize,
    pub game_batches: usize,
    /// The slots of each game batch.
    pub slots: usize,
}

impl Parallelism {
    /// There are more game batches than workers, which lets a fast core do more than a slow one.
    pub fn new(workers: usize, batch: usize) -> Self {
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
