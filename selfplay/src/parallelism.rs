use sparring_search::Counts;

/// How self-play is spread over a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parallelism {
    pub workers: usize,
    pub game_batches: usize,
    /// The number of games that each game batch can play at once.
    pub slots: usize,
}

/// Each turn of a game batch takes a few locks and wakes a thread, so it is to have at least this many leaves.
const LEAST_SLOTS: usize = 16;

impl Parallelism {
    /// Keeps this number of `batches` in flight on the devices. Whole game batches fill a batch without going
    /// over it, and every worker can search one while the devices have the other batches.
    pub fn pipelined(workers: usize, batch: usize, batches: usize) -> Self {
        let per_batch = workers.min(batch / LEAST_SLOTS).max(1);
        let game_batches = (batches - 1) * per_batch + workers;
        Self { workers, game_batches, slots: batch / per_batch }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_worker_has_a_game_batch_while_the_device_has_two_full_batches() {
        for workers in [1, 16, 48, 64, 192] {
            let Parallelism { game_batches, slots, .. } = Parallelism::pipelined(workers, 1024, 3);
            assert_eq!(game_batches - workers, 2 * (1024 / slots), "{workers}");
        }
        assert_eq!(Parallelism::pipelined(64, 1024, 3).games_in_flight(), 3 * 1024);
    }
}
