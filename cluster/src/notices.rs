//! What the learner tells its workers.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sparring_errors::refuse;
use sparring_selfplay::{SelfPlayConfig, Starts};
use sparring_storage::{Damaged, check_version};

use crate::Store;

pub(crate) const WEIGHTS: &str = "weights.safetensors";

/// The `[store]` table of a run's settings; `docs/training.md` explains each key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoreSettings {
    pub patience_seconds: f64,
    pub stale_seconds: f64,
}

impl Default for StoreSettings {
    fn default() -> Self {
        Self { patience_seconds: 60.0, stale_seconds: 300.0 }
    }
}

/// What the workers are to play. It stays the same for as long as [`LearnerStatus::call`] does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunConfig {
    /// Tells this run from any other that might be pointed at the store.
    pub run: String,
    pub game: String,
    pub selfplay: SelfPlayConfig,
    pub store: StoreSettings,
    /// The user's choices for inference, which each worker otherwise calibrates.
    pub batch: Option<usize>,
    pub precision: Option<String>,
    pub random_starts: bool,
    /// The FENs that games start from. There are none for the standard start.
    pub starts: Vec<String>,
}

impl RunConfig {
    pub fn starts(&self) -> Starts {
        match &self.starts[..] {
            [] if self.random_starts => Starts::Random,
            [] => Starts::Standard,
            fens => Starts::Listed(fens.into()),
        }
    }
}

/// The part of a [`RunConfig`] that every version has, which tells whose the store is.
#[derive(Serialize, Deserialize)]
pub(crate) struct Claim {
    pub run: String,
    pub game: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Demand {
    Play,
    /// The learner is behind.
    Pause,
    /// The learner has saved and left.
    End,
}

/// How the run stands. It changes for as long as the learner lives, so no two clocks need agree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LearnerStatus {
    /// An identifier that is new in each call of the learner, and with each change of the [`RunConfig`].
    pub call: String,
    pub demand: Demand,
    /// The training step of the published weights.
    pub step: u64,
    /// The run's positions and training time so far.
    pub positions: u64,
    pub seconds: f64,
    pub workers: usize,
}

/// A JSON object with a fixed place in the store.
pub(crate) trait Notice: Serialize + DeserializeOwned {
    const KEY: &str;
    const VERSION: u32;
    /// The oldest version that a worker accepts. It cannot play for a learner that writes an earlier one.
    const OLDEST: u64 = 0;

    fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut fields = serde_json::to_value(self)?;
        fields["version"] = Self::VERSION.into();
        Ok(serde_json::to_vec(&fields)?)
    }

    fn read(store: &Store) -> Result<Option<Self>> {
        let Some(bytes) = store.get(Self::KEY)? else { return Ok(None) };
        let place = Path::new(store.url()).join(Self::KEY);
        let damaged = |error| Damaged::new(&place, error);
        let fields: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        let version = fields["version"].as_u64();
        check_version(&place, version.unwrap_or(0), Self::VERSION)?;
        if version.is_some_and(|version| version < Self::OLDEST) {
            refuse!("the learner of {} is an earlier Sparring; upgrade it", store.url());
        }
        Ok(Some(serde_json::from_value(fields).map_err(damaged)?))
    }
}

impl Notice for RunConfig {
    const KEY: &str = "brief.json";
    const VERSION: u32 = 3;
    const OLDEST: u64 = 2;
}

impl Notice for Claim {
    const KEY: &str = RunConfig::KEY;
    const VERSION: u32 = RunConfig::VERSION;
}

impl Notice for LearnerStatus {
    const KEY: &str = "bulletin.json";
    const VERSION: u32 = 1;
}

/// The learner writes each of its objects again and again, so a damaged one counts as not there yet.
pub(crate) fn unless_damaged<T>(read: Result<Option<T>>) -> Result<Option<T>> {
    match read {
        Err(error) if error.is::<Damaged>() => Ok(None),
        read => read,
    }
}

/// Twelve hexadecimal digits that nobody else has.
pub(crate) fn unique_name() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{:012x}", RandomState::new().hash_one(std::time::SystemTime::now()) >> 16)
}
