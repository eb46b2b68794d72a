use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::BatchName;
use crate::notices::unique_name;

/// A worker counts as active for this long after its last batch, in seconds of training.
const ACTIVE_SECONDS: f64 = 120.0;
/// A worker is forgotten after this long. No request is in flight for so long, so no batch can come twice.
const FORGOTTEN_SECONDS: f64 = 86_400.0;

/// What the learner has had from one worker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// Its games below this number are taken in or set aside.
    pub games: u64,
    pub positions_per_second: f64,
    /// How old the weights behind its last batch were when that was taken in.
    pub weights_age_seconds: f64,
    /// The run's training time at that moment.
    pub heard_at: f64,
}

/// What the learner has had from the store. It is saved together with the games that it counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accounts {
    pub run: String,
    pub games_taken: u64,
    pub games_set_aside: u64,
    pub workers: BTreeMap<String, Account>,
}

impl Default for Accounts {
    /// Returns empty accounts with a new identity for the run.
    fn default() -> Self {
        Self { run: unique_name(), games_taken: 0, games_set_aside: 0, workers: BTreeMap::new() }
    }
}

impl Accounts {
    /// The number of the game that is due from a worker.
    pub(crate) fn next_game(&self, worker: &str) -> u64 {
        self.workers.get(worker).map_or(0, |account| account.games)
    }

    pub(crate) fn has_taken(&self, name: &BatchName) -> bool {
        name.games.start < self.next_game(&name.worker)
    }

    /// The workers heard from lately, when the run has trained for `seconds`.
    pub fn active(&self, seconds: f64) -> impl Iterator<Item = (&String, &Account)> {
        self.workers.iter().filter(move |(_, account)| seconds - account.heard_at < ACTIVE_SECONDS)
    }

    pub(crate) fn forget_the_long_gone(&mut self, seconds: f64) {
        self.workers.retain(|_, account| seconds - account.heard_at < FORGOTTEN_SECONDS);
    }
}
