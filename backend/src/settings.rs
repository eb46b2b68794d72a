use serde::{Deserialize, Serialize};

/// A smaller shard would give batch norm too few positions.
const LEAST_SHARD: usize = 32;

/// The `[training]` table of a run's settings; `docs/training.md` explains each key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingSettings {
    pub batch: usize,
    pub samples_per_position: f64,
    pub learning_rate: f64,
    pub decay_steps: u64,
    pub weight_decay: f64,
    pub value_weight: f64,
    pub move_value_weight: f64,
    pub soft_policy_weight: f64,
    pub td_lambda: f64,
    pub ema_steps: u64,
    pub muon: bool,
    pub symmetries: bool,
}

/// The defaults suit a small board on a CPU.
impl Default for TrainingSettings {
    fn default() -> Self {
        Self {
            batch: 128,
            samples_per_position: 3.0,
            learning_rate: 0.01,
            decay_steps: 1000,
            weight_decay: 0.05,
            value_weight: 2.0,
            move_value_weight: 2.0,
            soft_policy_weight: 3.0,
            td_lambda: 0.9,
            ema_steps: 1000,
            muon: true,
            symmetries: true,
        }
    }
}

impl TrainingSettings {
    /// Returns the number of shards that a CPU with `threads` splits a batch into. Each gets one thread.
    pub fn shards(&self, threads: usize) -> usize {
        threads.min(self.batch / LEAST_SHARD).max(1)
    }
}
