//! Where a run works. None of this is part of what it learns.

mod arithmetic;
mod evaluators;
mod memory;
mod pace;

use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_games::{BadInput, Shape, refuse};
use sparring_model::{BATCHES_IN_FLIGHT, Calibration, Device, SimulatedGpu, prepare_thread};
use sparring_selfplay::Parallelism;

pub(crate) use self::arithmetic::Arithmetic;
pub(crate) use self::evaluators::own_evaluators;
pub(crate) use self::memory::memory_limit;
pub(crate) use self::pace::pace_by_age;
use crate::Config;
use crate::replay::BYTES_PER_POSITION;

const MAX_THREADS: usize = 1024;
/// A smaller shard would give batch norm too few positions.
const LEAST_SHARD: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hardware {
    Cpu,
    Gpu,
}

/// Which part of a run a machine takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Standalone,
    Learner,
    Worker,
}

#[derive(Clone, Debug)]
pub struct Machine {
    /// Never empty. All of them play, since training alone would not fill one; the first also trains.
    pub(crate) devices: Vec<Device>,
    pub threads: usize,
    /// Takes the place of the devices' arithmetic.
    pub(crate) simulated: Option<Arc<SimulatedGpu>>,
    fast_paths: bool,
}

impl Machine {
    /// `devices` is as [`Device::parse_list`] reads it. Without `threads`, every core is used.
    pub fn new(devices: &str, threads: Option<usize>) -> Result<Self, BadInput> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let devices = Device::parse_list(devices)?;
        let machine =
            Self { devices, threads: cores.min(MAX_THREADS), simulated: None, fast_paths: true };
        match threads {
            Some(threads) => machine.with_threads(threads),
            None => Ok(machine),
        }
    }

    pub fn with_threads(self, threads: usize) -> Result<Self, BadInput> {
        if !(1..=MAX_THREADS).contains(&threads) {
            refuse!("a machine has 1 to {MAX_THREADS} threads, not {threads}");
        }
        Ok(Self { threads, ..self })
    }

    /// Whether a GPU tries fused convolutions, CUDA graphs and the like. It does by default.
    #[must_use]
    pub fn with_fast_paths(self, fast_paths: bool) -> Self {
        Self { fast_paths, ..self }
    }

    /// A machine that drives `device` as it would a GPU, whatever it is.
    pub(crate) fn pipelined_on(device: Device) -> Self {
        Self { devices: vec![device; 2], threads: 1, simulated: None, fast_paths: true }
    }

    /// This machine's threads, with one simulated GPU.
    pub(crate) fn with_simulated(&self, gpu: Arc<SimulatedGpu>) -> Self {
        Self { devices: vec![Device::CPU], simulated: Some(gpu), ..*self }
    }

    /// The device that trains.
    pub fn main_device(&self) -> Device {
        self.devices[0]
    }

    pub(crate) fn hardware(&self) -> Hardware {
        let is_gpu = self.main_device().is_gpu() || self.simulated.is_some();
        if is_gpu { Hardware::Gpu } else { Hardware::Cpu }
    }

    /// Whether self-play goes on beside training, through inference servers. Otherwise the two take
    /// turns, in lockstep, and each thread evaluates its own batches.
    pub(crate) fn is_pipelined(&self) -> bool {
        self.devices.len() > 1 || self.hardware() == Hardware::Gpu
    }

    pub(crate) fn tries_fast_paths(&self) -> bool {
        self.main_device().is_gpu() && self.fast_paths
    }

    /// The calibration that involves no timing.
    pub(crate) fn calibration_by_rule(&self) -> Calibration {
        let gpu = self.simulated.as_ref().map(|_| Device(tch::Device::Cuda(0)));
        Calibration::by_rule(gpu.unwrap_or(self.main_device()))
    }

    /// For self-play in lockstep.
    pub(crate) fn parallelism(&self, batch: usize) -> Parallelism {
        Parallelism::new(self.threads, batch)
    }

    /// The most that self-play plays at once.
    pub(crate) fn games_in_flight(&self, batch: usize) -> usize {
        if self.is_pipelined() {
            self.devices.len() * BATCHES_IN_FLIGHT * batch
        } else {
            self.parallelism(batch).games_in_flight()
        }
    }

    /// Into how many parts a training batch is split, each with a core of its own.
    pub(crate) fn shards(&self, batch: usize) -> usize {
        if self.is_pipelined() { 1 } else { self.threads.min(batch / LEAST_SHARD).max(1) }
    }

    pub fn describe(&self) -> String {
        let devices: Vec<_> = self.devices.iter().map(Device::to_string).collect();
        let plural = if self.threads == 1 { "" } else { "s" };
        format!("{} with {} thread{plural}", devices.join(" and "), self.threads)
    }

    /// Refuses settings whose main memory, roughly estimated, is more than the machine has.
    pub(crate) fn check_memory(
        &self,
        settings: &Config,
        shape: &Shape,
        node: Node,
    ) -> Result<(), BadInput> {
        let Some(memory) = memory_limit() else { return Ok(()) };
        let Config { network, selfplay, training, replay, run, .. } = settings;
        let batch = if run.batch > 0 { run.batch } else { self.calibration_by_rule().batch };
        let games = self.games_in_flight(batch) as f64;
        let activations = (shape.squares() * network.channels * (network.blocks + 1)) as f64;
        let on_host = if self.hardware() == Hardware::Gpu { 0.0 } else { 24.0 };
        let [plays, learns] = [node != Node::Learner, node != Node::Worker].map(f64::from);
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

pub fn thread_pool(threads: usize) -> Result<Arc<ThreadPool>> {
    let builder = ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| prepare_thread());
    prepare_thread();
    Ok(Arc::new(builder.build().context("cannot start the worker threads")?))
}
