//! Names and types of earlier releases, over their successors.

#![allow(deprecated)]

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_arena::{EvaluatorFactory, Stop};
use sparring_checkpoints::{Architecture, Checkpoint, Weights};
use sparring_cluster::{StoreSettings, Uplink};
use sparring_games::{Game, Shape};
use sparring_model::{Device, Precision};

use crate::metrics::Metrics;
use crate::settings::SOFT_POLICY_WEIGHT;
use crate::{
    Config, GrowthSettings, Machine, NetworkSettings, Overrides, ReplaySettings, RunSettings,
    TrainingEvent, TrainingJob, TrainingSettings,
};

#[deprecated = "use `TrainingJob`"]
#[derive(Clone, Debug)]
pub struct Job {
    pub folder: PathBuf,
    pub machine: Machine,
    pub overrides: Overrides,
    pub from: Option<Checkpoint>,
    pub store: Option<String>,
    pub time: Option<Duration>,
    pub games: Option<u64>,
}

#[deprecated = "use `TrainingEvent`"]
#[derive(Debug)]
pub enum Event<'a> {
    Note(String),
    Warning(String),
    Metrics(&'a Metrics),
}

#[deprecated = "use `TrainingJob::run`"]
pub fn train<G: Game>(
    game: &G,
    job: &Job,
    stop: Stop<'_>,
    tell: &mut dyn FnMut(Event<'_>),
) -> Result<()> {
    let Job { folder, machine, overrides, from, store, time, games } = job.clone();
    let from = from.as_ref().map(|from| crate::Parent::of_checkpoint(from.into()));
    TrainingJob { overrides, from, store, time, games, ..TrainingJob::new(folder, machine) }.run(
        game,
        stop,
        &mut |event| {
            tell(match event {
                TrainingEvent::Note(note) => Event::Note(note),
                TrainingEvent::Warning(warning) => Event::Warning(warning),
                TrainingEvent::Metrics(row) => Event::Metrics(row),
            });
        },
    )
}

#[deprecated = "use `run_worker`"]
pub fn work<G: Game>(
    game: &G,
    machine: &Machine,
    seed: u64,
    uplink: &mut Uplink<'_>,
    stop: Stop<'_>,
    say: &mut dyn FnMut(String),
) -> Result<()> {
    uplink.with_client(|client| crate::run_worker(game, machine, seed, client, stop, say))
}

#[deprecated = "use `Machine::evaluators`"]
pub fn evaluator_factory(
    weights: &Weights,
    device: Device,
    precision: Precision,
) -> EvaluatorFactory {
    crate::machine::own_evaluators(&weights.into(), device, precision)
}

#[deprecated = "use `Config`"]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub version: u32,
    pub game: String,
    pub seed: u64,
    pub start: String,
    pub data: String,
    pub network: NetworkSettings,
    pub selfplay: sparring_selfplay::Settings,
    pub training: Training,
    pub replay: ReplaySettings,
    pub run: RunSettings,
    pub store: StoreSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    pub batch: usize,
    pub samples_per_position: f64,
    pub learning_rate: f64,
    pub decay_steps: u64,
    pub weight_decay: f64,
    pub value_weight: f64,
    pub move_value_weight: f64,
    pub average_steps: u64,
    pub muon: bool,
    pub symmetries: bool,
}

/// Makes a `$to` of the fields that it shares with `$from`, and the others that are given.
macro_rules! convert_training {
    ($from:expr => $to:ident { $($others:tt)* }) => {
        $to {
            batch: $from.batch,
            samples_per_position: $from.samples_per_position,
            learning_rate: $from.learning_rate,
            decay_steps: $from.decay_steps,
            weight_decay: $from.weight_decay,
            value_weight: $from.value_weight,
            move_value_weight: $from.move_value_weight,
            muon: $from.muon,
            symmetries: $from.symmetries,
            $($others)*
        }
    };
}

impl Training {
    pub fn learning_rate_at(&self, step: u64) -> f64 {
        self.with_lambda(1.0).learning_rate_at(step)
    }

    fn with_lambda(self, td_lambda: f64) -> TrainingSettings {
        convert_training!(self => TrainingSettings { td_lambda, soft_policy_weight: SOFT_POLICY_WEIGHT, ema_steps: self.average_steps })
    }
}

impl From<Settings> for Config {
    fn from(old: Settings) -> Self {
        let Settings { version, game, seed, start, data, network, replay, run, store, .. } = old;
        let (selfplay, training) =
            (old.selfplay.into(), old.training.with_lambda(old.selfplay.result_weight));
        let growth = GrowthSettings::default();
        Self {
            version,
            game,
            seed,
            start,
            data,
            network,
            selfplay,
            training,
            replay,
            growth,
            run,
            store,
            chosen: Default::default(),
        }
    }
}

impl Settings {
    pub fn defaults<G: Game>(game: &G, machine: &Machine, seed: u64) -> Self {
        Self::of(Config::defaults(game, machine, seed))
    }

    pub fn architecture(&self, shape: &Shape) -> Architecture {
        Architecture::new(shape, self.network.blocks, self.network.channels)
    }

    fn of(new: Config) -> Self {
        let Config { game, seed, start, data, network, replay, run, store, .. } = new;
        let selfplay =
            sparring_selfplay::Settings::with_lambda(new.selfplay, new.training.td_lambda);
        let training =
            convert_training!(new.training => Training { average_steps: new.training.ema_steps });
        Self {
            version: 1,
            game,
            seed,
            start,
            data,
            network,
            selfplay,
            training,
            replay,
            run,
            store,
        }
    }
}
