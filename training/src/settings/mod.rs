//! Everything that decides what a run learns. `docs/training.md` explains each key.

mod comments;
mod defaults;
mod growth;
mod inherited;
mod layers;
mod saved;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use sparring_cluster::StoreSettings;
use sparring_games::{BadInput, Shape, bad_input, refuse};
use sparring_model::{Calibration, Precision};
use sparring_network::{Architecture, BlockType, PolicyHead};
use sparring_simd::Quantisation;

pub(crate) use self::defaults::SOFT_POLICY_WEIGHT;
pub use self::growth::GrowthSettings;
pub use self::layers::Overrides;

pub const VERSION: u32 = 2;

/// A run's `config.toml`. Start from [`Config::defaults`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Config {
    pub version: u32,
    pub game: String,
    pub seed: u64,
    /// `standard`, `random`, a FEN, or a file of positions.
    pub start: String,
    /// Imported games to learn from first; empty for none.
    pub data: String,
    pub network: NetworkSettings,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NetworkSettings {
    pub blocks: usize,
    pub channels: usize,
    #[serde(default = "three")]
    pub stem_kernel: usize,
    #[serde(default)]
    pub block: BlockType,
    #[serde(default)]
    pub policy_head: PolicyHead,
    #[serde(default = "yes")]
    pub move_value_head: bool,
    #[serde(default)]
    pub soft_policy_head: bool,
}

fn three() -> usize {
    3
}

fn yes() -> bool {
    true
}

impl From<Architecture> for NetworkSettings {
    fn from(architecture: Architecture) -> Self {
        let Architecture {
            blocks,
            channels,
            stem_kernel,
            block,
            policy_head,
            move_value_head,
            soft_policy_head,
            ..
        } = architecture;
        Self {
            blocks,
            channels,
            stem_kernel,
            block,
            policy_head,
            move_value_head,
            soft_policy_head,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplaySettings {
    pub min_window: usize,
    pub max_window: usize,
}

/// How the run uses the machine; it does not change what is meant to be learned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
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
    /// What was calibrated, except where the user has chosen.
    pub fn overrule(&self, calibrated: Calibration) -> Result<Calibration, BadInput> {
        Ok(Calibration {
            batch: if self.batch > 0 { self.batch } else { calibrated.batch },
            precision: self.chosen_precision()?.unwrap_or(calibrated.precision),
        })
    }

    pub(crate) fn chosen_quantisation(&self) -> Option<Quantisation> {
        let known = [Quantisation::Int16, Quantisation::Int8];
        known.into_iter().find(|known| self.precision.eq_ignore_ascii_case(&known.to_string()))
    }

    /// The floating-point precision. An integer type leaves that of training open.
    pub(crate) fn chosen_precision(&self) -> Result<Option<Precision>, BadInput> {
        let text = self.precision.to_lowercase();
        let known = [Precision::F32, Precision::Bf16, Precision::F16];
        match known.into_iter().find(|precision| precision.to_string() == text) {
            None if text != "auto" && self.chosen_quantisation().is_none() => {
                refuse!("run.precision is auto, f32, bf16, f16, int16 or int8, not '{text}'")
            }
            precision => Ok(precision),
        }
    }
}

impl Config {
    pub fn architecture(&self, shape: &Shape) -> Architecture {
        let NetworkSettings {
            blocks,
            channels,
            stem_kernel,
            block,
            policy_head,
            move_value_head,
            soft_policy_head,
        } = self.network;
        let mut architecture = Architecture::new(shape, blocks, channels);
        (architecture.block, architecture.policy_head) = (block, policy_head);
        (architecture.move_value_head, architecture.soft_policy_head) =
            (move_value_head, soft_policy_head);
        architecture.stem_kernel = stem_kernel;
        architecture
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
        run.chosen_precision()?;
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
