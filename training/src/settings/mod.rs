//! Everything that decides what a run learns. `docs/training.md` explains each key.

mod comments;
mod defaults;
mod growth;
mod inherited;
mod layers;
mod memory;
mod saved;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize, Serializer};
use sparring_backend::{Calibration, TrainingSettings};
use sparring_cluster::StoreSettings;
use sparring_errors::{BadInput, bad_input, refuse};
use sparring_network::Architecture;

pub use self::growth::GrowthSettings;
pub(crate) use self::growth::{WEIGHTS_OF_SEARCH, growth_costs_speed, next_size};
pub use self::layers::Overrides;
pub use self::memory::Node;
use crate::machine::{Arithmetic, Compute, Machine};

pub const VERSION: u32 = 2;

/// A run's `config.toml`. Start from [`Config::defaults`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    pub version: u32,
    pub game: String,
    pub seed: u64,
    /// `standard`, `random`, a FEN, or a file of positions.
    pub start: String,
    /// Imported games to learn from first; empty for none.
    pub data: String,
    #[serde(serialize_with = "write_network")]
    pub network: Architecture,
    pub selfplay: sparring_selfplay::SelfPlayConfig,
    pub training: TrainingSettings,
    pub replay: ReplaySettings,
    #[serde(default)]
    pub growth: GrowthSettings,
    pub run: RunSettings,
    pub store: StoreSettings,
    /// The dotted keys that the user has set. Nothing else changes those, and a run that starts from this
    /// one keeps them.
    #[serde(skip)]
    pub(crate) chosen: BTreeSet<String>,
}

/// Leaves out the sizes of the inputs and of the policy, which follow from the game.
fn write_network<S: Serializer>(network: &Architecture, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serde_json::json!(network);
    fields.as_object_mut().iter_mut().for_each(|it| it.retain(|key, _| !key.ends_with("planes")));
    fields.serialize(serializer)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplaySettings {
    pub min_window: usize,
    pub max_window: usize,
}

impl ReplaySettings {
    /// How many of the newest positions are learned from, once there have been `total`. It starts
    /// small, so that the first poor games are soon forgotten, and grows ever more slowly.
    pub fn window(&self, total: u64) -> usize {
        const EXPONENT: f64 = 0.75;
        const FIRST_SLOPE: f64 = 0.4;
        let least = self.min_window as f64;
        let growth =
            FIRST_SLOPE / EXPONENT * ((total as f64 / least).max(1.0).powf(EXPONENT) - 1.0);
        ((least * (1.0 + growth)) as usize).min(self.max_window).min(total as usize)
    }
}

/// How the run uses the machine; it does not change what is meant to be learned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSettings {
    /// Positions evaluated at a time; 0 to have it chosen.
    pub batch: usize,
    /// `auto`, `f32`, `bf16`, `f16`, `int16` or `int8`.
    pub precision: String,
    pub save_seconds: f64,
    pub rating_share: f64,
    /// A player to measure the run against as it goes; empty for none.
    #[serde(default)]
    pub opponent: String,
    /// A file of positions to score it on as it goes; empty for none.
    #[serde(default)]
    pub puzzles: String,
}

impl RunSettings {
    pub(crate) fn chosen_batch(&self) -> Option<usize> {
        Some(self.batch).filter(|&batch| batch > 0)
    }

    /// Sets `machine` up as these settings ask, and otherwise as it was `calibrated`.
    pub fn compute(&self, machine: &Machine, calibrated: Calibration) -> anyhow::Result<Compute> {
        machine.compute(calibrated, self.chosen_batch(), Arithmetic::parse(&self.precision)?)
    }
}

impl Config {
    /// Takes the layers of a network that may have been made for another game.
    pub(crate) fn adopt_layers(&mut self, layers: Architecture) {
        let Architecture { planes, move_planes, .. } = self.network;
        self.network = Architecture { planes, move_planes, ..layers };
    }

    pub(crate) fn check_ranges(&self) -> Result<(), BadInput> {
        let Self { network, selfplay, training, replay, run, store, .. } = self;
        within("network.blocks", network.blocks, 1..=Architecture::MAX_BLOCKS)?;
        within("network.channels", network.channels, 1..=Architecture::MAX_CHANNELS)?;
        if ![1, 3].contains(&network.stem_kernel) {
            refuse!("network.stem_kernel is {}; set it to 1 or 3", network.stem_kernel);
        }
        within("selfplay.simulations", selfplay.simulations, 2..=100_000)?;
        within("selfplay.root_moves", selfplay.root_moves, 2..=1024)?;
        within("selfplay.value_scale", selfplay.value_scale, 0.001..=10.0)?;
        selfplay.parameters.check().map_err(|error| bad_input!("selfplay.{error}"))?;
        within("selfplay.random_plies", selfplay.random_plies, 0..=400)?;
        within("selfplay.proved_share", selfplay.proved_share, 0.0..=1.0)?;
        within("selfplay.generation_moves", selfplay.generation_moves, 1..=1000)?;
        within("training.batch", training.batch, 8..=65_536)?;
        within("training.samples_per_position", training.samples_per_position, 0.01..=1000.0)?;
        within("training.learning_rate", training.learning_rate, 1e-7..=1.0)?;
        within("training.decay_steps", training.decay_steps, 1..=1 << 40)?;
        within("training.weight_decay", training.weight_decay, 0.0..=1.0)?;
        within("training.value_weight", training.value_weight, 0.0..=100.0)?;
        within("training.move_value_weight", training.move_value_weight, 0.0..=100.0)?;
        within("training.soft_policy_weight", training.soft_policy_weight, 0.0..=100.0)?;
        within("training.td_lambda", training.td_lambda, 0.0..=1.0)?;
        within("training.ema_steps", training.ema_steps, 1..=1_000_000)?;
        within("replay.min_window", replay.min_window, 1..=1_000_000_000)?;
        within("replay.max_window", replay.max_window, 1..=1_000_000_000)?;
        Arithmetic::parse(&run.precision)?;
        within("run.batch", run.batch, 0..=65_536)?;
        within("run.save_seconds", run.save_seconds, 0.0..=60.0)?;
        within("run.rating_share", run.rating_share, 0.0..=0.5)?;
        within("store.patience_seconds", store.patience_seconds, 0.1..=86_400.0)?;
        within("store.stale_seconds", store.stale_seconds, 0.0..=1e9)
    }
}

fn within<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), BadInput> {
    if !range.contains(&value) {
        refuse!("{key} is {value}; set it between {} and {}", range.start(), range.end());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_grows_ever_more_slowly_up_to_its_limit() {
        let settings = ReplaySettings { min_window: 1000, max_window: 50_000 };
        let windows = [10, 1000, 16_000, 10_000_000].map(|total| settings.window(total));
        assert_eq!(windows, [10, 1000, 4733, 50_000]);
    }
}
