//! Where a run works. None of this is part of what it learns.

use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_arena::EvaluatorFactory;
use sparring_checkpoints::{Architecture, Folded, Weights};
use sparring_games::{BadInput, Shape, refuse};
use sparring_model::{Calibration, Device, Inference, Precision, prepare_thread};
use sparring_search::{Batch, Evaluator};
use sparring_selfplay::{Layout, Pace};

use crate::Settings;
use crate::replay::BYTES_PER_POSITION;

const MAX_THREADS: usize = 1024;
/// A smaller shard would give batch norm too few positions.
const LEAST_SHARD: usize = 32;
/// A generation adds at most this share to the run's positions, but has at least so many moves.
const GENERATION_SHARE: f64 = 0.05;
const FEWEST_MOVES: f64 = 4.0;
/// The share of the layout's games that a new run plays at once.
const FIRST_GAMES_SHARE: f64 = 0.25;
/// About ten seconds of a core that has bf16, or of a GPU.
const CPU_GENERATION_OPERATIONS: f64 = 2.5e12;
const GPU_GENERATION_OPERATIONS: f64 = 6e13;

/// No input makes a thread panic, so the test of what then happens sets this variable.
const PANIC_DRILL: &str = "SPARRING_PANIC_DRILL";

struct Panicking;

impl Evaluator for Panicking {
    fn evaluate(&mut self, _batch: &mut Batch) -> Result<()> {
        panic!("{PANIC_DRILL} is set")
    }
}

/// Each runs a network several times as fast as the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hardware {
    Cpu,
    CpuWithBf16,
    Gpu,
}

/// Which part of a run a machine takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Both,
    Learner,
    Worker,
}

#[derive(Clone, Debug)]
pub struct Machine {
    /// Never empty. The first trains; with several, it does so while all of them play.
    devices: Vec<Device>,
    pub threads: usize,
}

impl Machine {
    /// `devices` is as [`Device::parse_list`] reads it. Without `threads`, every core is used.
    pub fn new(devices: &str, threads: Option<usize>) -> Result<Self, BadInput> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.unwrap_or(cores);
        if !(1..=MAX_THREADS).contains(&threads) {
            refuse!("--threads is 1 to {MAX_THREADS}, not {threads}");
        }
        Ok(Self { devices: Device::parse_list(devices)?, threads })
    }

    /// The device that trains.
    pub fn main_device(&self) -> Device {
        self.devices[0]
    }

    pub(crate) fn hardware(&self) -> Hardware {
        match self.main_device() {
            device if device.is_gpu() => Hardware::Gpu,
            device if device.precisions()[0] == Precision::F32 => Hardware::Cpu,
            _ => Hardware::CpuWithBf16,
        }
    }

    /// Whether training goes on while games are played, instead of in turns with them.
    pub(crate) fn overlaps(&self) -> bool {
        self.devices.len() > 1
    }

    /// The device of a self-play lane. Every device plays: training alone would not fill one.
    pub(crate) fn playing_device(&self, lane: usize) -> Device {
        self.devices[lane % self.devices.len()]
    }

    /// Makes the network of each self-play lane.
    pub(crate) fn lanes(
        &self,
        weights: &Weights,
        shape: Shape,
        precision: Precision,
    ) -> impl Fn(usize) -> Result<Box<dyn Evaluator>> + Send + Sync + use<'_> {
        let network = Folded::new(weights);
        let is_drill = std::env::var_os(PANIC_DRILL).is_some();
        move |lane| {
            if is_drill {
                return Ok(Box::new(Panicking));
            }
            Ok(Box::new(Inference::new(&network, shape, self.playing_device(lane), precision)?))
        }
    }

    pub(crate) fn layout(&self, batch: usize) -> Layout {
        let served = self.overlaps() || self.main_device().is_gpu();
        Layout {
            workers: self.threads,
            batch,
            servers: if served { self.devices.len() } else { 0 },
        }
    }

    /// How much to play with one network, when the run has `positions`. A young run changes fast,
    /// so its generations are short, and its games are few so that they end soon. Nothing is saved
    /// during a generation, so its work is bounded too; by counting, because timing would make runs
    /// unrepeatable.
    pub(crate) fn pace(
        &self,
        selfplay: &sparring_selfplay::Settings,
        network: Architecture,
        shape: &Shape,
        layout: Layout,
        positions: u64,
    ) -> Pace {
        let operations = match self.hardware() {
            Hardware::Cpu => CPU_GENERATION_OPERATIONS / 3.0,
            Hardware::CpuWithBf16 => CPU_GENERATION_OPERATIONS,
            Hardware::Gpu => GPU_GENERATION_OPERATIONS,
        };
        let most = layout.games_in_flight() as f64;
        let games = (positions as f64 / shape.squares() as f64)
            .clamp(FIRST_GAMES_SHARE * most, most)
            .ceil();
        let per_evaluation = 2.0 * (network.size() * shape.squares()) as f64;
        let games_per_lane = games / layout.lanes() as f64;
        let per_move = per_evaluation * f64::from(selfplay.simulations) * games_per_lane;
        let by_age = (GENERATION_SHARE * positions as f64 / games).max(FEWEST_MOVES);
        let moves_each =
            (by_age.min(operations / per_move) as usize).clamp(1, selfplay.generation_moves);
        Pace { games: games as usize, moves_each }
    }

    /// Into how many parts a training batch is split, each with a core of its own.
    pub(crate) fn shards(&self, batch: usize) -> usize {
        if self.layout(batch).servers > 0 {
            1
        } else {
            self.threads.min(batch / LEAST_SHARD).max(1)
        }
    }

    pub fn describe(&self) -> String {
        let devices: Vec<_> = self.devices.iter().map(Device::to_string).collect();
        let plural = if self.threads == 1 { "" } else { "s" };
        format!("{} with {} thread{plural}", devices.join(" and "), self.threads)
    }

    /// Refuses settings whose main memory, roughly estimated, is more than the machine has.
    pub(crate) fn check_memory(
        &self,
        settings: &Settings,
        shape: &Shape,
        role: Role,
    ) -> Result<(), BadInput> {
        let Some(memory) = memory_limit() else { return Ok(()) };
        let Settings { network, selfplay, training, replay, run, .. } = settings;
        let batch =
            if run.batch > 0 { run.batch } else { Calibration::by_rule(self.main_device()).batch };
        let games = self.layout(batch).games_in_flight() as f64;
        let activations = (shape.squares() * network.channels * (network.blocks + 1)) as f64;
        let on_host = if self.main_device().is_gpu() { 0.0 } else { 24.0 };
        let [plays, learns] = [role != Role::Learner, role != Role::Worker].map(f64::from);
        let needs = [
            ("replay.max_window", learns * (replay.max_window * BYTES_PER_POSITION) as f64),
            (
                "selfplay.simulations or run.batch",
                plays * games * (2000.0 * f64::from(selfplay.simulations) + 2e5),
            ),
            (
                "training.batch or the network",
                learns * on_host * activations * training.batch as f64,
            ),
            ("the network", 60.0 * settings.architecture(shape).size() as f64),
        ];
        let total: f64 = needs.iter().map(|(_, bytes)| bytes).sum();
        if total > memory {
            let (largest, _) =
                needs.into_iter().fold(needs[0], |a, b| if b.1 > a.1 { b } else { a });
            let (total, memory) = (total / 1e9, memory / 1e9);
            refuse!(
                "these settings need about {total:.0} GB of memory, and there is {memory:.0} GB; reduce {largest}"
            );
        }
        Ok(())
    }
}

/// In bytes: the machine's memory, or its container's if that is less.
fn memory_limit() -> Option<f64> {
    let first_number = |path| {
        std::fs::read_to_string(path)
            .ok()?
            .split_whitespace()
            .find_map(|word| word.parse::<f64>().ok())
    };
    let physical = first_number("/proc/meminfo")? * 1024.0;
    Some(first_number("/sys/fs/cgroup/memory.max").map_or(physical, |limit| limit.min(physical)))
}

pub fn thread_pool(threads: usize) -> Result<Arc<ThreadPool>> {
    let builder = ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| prepare_thread());
    prepare_thread();
    Ok(Arc::new(builder.build().context("cannot start the worker threads")?))
}

/// Lets the arena play with `weights` through libtorch.
pub fn evaluator_factory(
    weights: &Weights,
    device: Device,
    precision: Precision,
) -> EvaluatorFactory {
    let network = Folded::new(weights);
    Arc::new(move |shape| Ok(Box::new(Inference::new(&network, shape, device, precision)?)))
}
