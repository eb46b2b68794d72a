//! What the learner tells its workers.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sparring_checkpoints::{Damaged, check_json_version};
use sparring_games::{BadInput, Game};
use sparring_selfplay::{SelfPlayConfig, Starts, v1};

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

/// What to play. It stays the same throughout one call of the learner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunConfig {
    /// Tells this run from any other that might be pointed at the store.
    pub run: String,
    pub game: String,
    pub selfplay: SelfPlayConfig,
    /// The learner's. A worker needs it only to upload in version 1.
    pub td_lambda: f64,
    pub store: StoreSettings,
    /// The user's choices for inference, which each worker otherwise calibrates.
    pub batch: Option<usize>,
    pub precision: Option<String>,
    pub random_starts: bool,
    /// As FEN; empty for the standard start.
    pub starts: Vec<String>,
    /// Whether it was read from a learner that knows only version 1 of the uploads.
    #[serde(default, skip_serializing)]
    pub(crate) is_version_1: bool,
}

impl RunConfig {
    /// `inference` is the `batch` and the `precision`.
    pub fn new<G: Game>(
        run: String,
        game: &G,
        selfplay: SelfPlayConfig,
        td_lambda: f64,
        store: StoreSettings,
        (batch, precision): (Option<usize>, Option<String>),
        starts: &Starts<G>,
    ) -> Self {
        let random_starts = matches!(starts, Starts::Random);
        let starts = match starts {
            Starts::Listed(positions) => positions.iter().map(|state| game.fen(state)).collect(),
            _ => Vec::new(),
        };
        Self {
            is_version_1: false,
            run,
            game: game.name(),
            selfplay,
            td_lambda,
            store,
            batch,
            precision,
            random_starts,
            starts,
        }
    }

    pub fn starts<G: Game>(&self, game: &G) -> Result<Starts<G>, BadInput> {
        Ok(match &self.starts[..] {
            [] if self.random_starts => Starts::Random,
            [] => Starts::Standard,
            fens => Starts::Listed(
                fens.iter().map(|fen| game.parse_fen(fen)).collect::<Result<_, _>>()?,
            ),
        })
    }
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
    /// New in each call of the learner, and so with each [`RunConfig`].
    pub call: String,
    pub demand: Demand,
    /// Of the published weights.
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

    /// Rewrites `fields`, of whatever version they name, as the current one.
    fn migrate(_fields: &mut Value) -> serde_json::Result<()> {
        Ok(())
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut fields = serde_json::to_value(self)?;
        fields["version"] = Self::VERSION.into();
        Ok(serde_json::to_vec(&fields)?)
    }

    fn read(store: &Store) -> Result<Option<Self>> {
        let Some(bytes) = store.get(Self::KEY)? else { return Ok(None) };
        let place = Path::new(store.url()).join(Self::KEY);
        let damaged = |error| Damaged::new(&place, error);
        let mut fields: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        check_json_version(&place, &fields, Self::VERSION)?;
        Self::migrate(&mut fields).map_err(damaged)?;
        Ok(Some(serde_json::from_value(fields).map_err(damaged)?))
    }
}

impl Notice for RunConfig {
    const KEY: &str = "brief.json";
    const VERSION: u32 = 2;

    fn migrate(fields: &mut Value) -> serde_json::Result<()> {
        if fields["version"] == 1 {
            let old: v1::Settings = serde_json::from_value(fields["selfplay"].take())?;
            fields["selfplay"] = serde_json::to_value(SelfPlayConfig::from(old))?;
            fields["td_lambda"] = old.result_weight.into();
            fields["is_version_1"] = true.into();
        }
        Ok(())
    }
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
