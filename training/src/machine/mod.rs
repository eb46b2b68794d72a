//! Where a run works, and so which backend does its arithmetic. None of this is part of what it learns.

mod arithmetic;
mod calibration;
mod devices;
pub mod diagnosis;
pub mod libtorch;
mod memory;

use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_backend::{
    BATCHES_IN_FLIGHT, Backend, Calibration, Device, Driver, Encoding, Placement, Precision,
    SimulatedGpu,
};
use sparring_errors::{BadInput, refuse};
use sparring_network::Weights;
use sparring_selfplay::Parallelism;
use sparring_simd::{Quantisation, Simd};

pub(crate) use self::arithmetic::Arithmetic;
pub(crate) use self::memory::memory_limit;

const MAX_THREADS: usize = 1024;

#[derive(Clone, Debug)]
pub struct Machine {
    /// There is at least one device. All run self-play, and the first also trains, which alone would not fill
    /// it.
    pub devices: Vec<Device>,
    pub threads: usize,
    /// A simulated GPU, which `bench` uses in place of the devices.
    simulated: Option<Arc<SimulatedGpu>>,
    fast_paths: bool,
}

/// A machine, as it is set up for one run.
#[derive(Clone)]
pub struct Compute {
    pub backend: Arc<dyn Backend>,
    /// The backend for occasional small evaluations, which should not disturb a GPU's pipeline.
    pub cpu: Arc<dyn Backend>,
    pub calibration: Calibration,
    /// The name of the number type that self-play evaluates in.
    pub arithmetic: String,
    pub is_pipelined: bool,
    pub parallelism: Parallelism,
    pub pool: Arc<ThreadPool>,
}

impl Machine {
    /// `devices` is `auto`, `cpu`, `cuda` or `cuda:0,1`. Without `threads`, every core is used.
    pub fn new(devices: &str, threads: Option<usize>) -> Result<Self, BadInput> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let devices = devices::parse(devices)?;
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

    /// This machine's threads, with one simulated GPU.
    pub fn with_simulated(&self, gpu: Arc<SimulatedGpu>) -> Self {
        Self { devices: vec![Device::Cpu], simulated: Some(gpu), ..*self }
    }

    /// The device that trains.
    pub fn main_device(&self) -> Device {
        self.devices[0]
    }

    pub(crate) fn is_simulated(&self) -> bool {
        self.simulated.is_some()
    }

    /// A simulated GPU counts as one.
    pub fn has_gpu(&self) -> bool {
        self.main_device().is_gpu() || self.is_simulated()
    }

    /// Whether self-play goes on beside training, through inference servers. Otherwise the two take
    /// turns, in lockstep, and each thread evaluates its own batches.
    pub fn is_pipelined(&self) -> bool {
        self.devices.len() > 1 || self.has_gpu()
    }

    pub fn describe(&self) -> String {
        let devices: Vec<_> = self.devices.iter().map(Device::to_string).collect();
        let plural = if self.threads == 1 { "" } else { "s" };
        format!("{} with {} thread{plural}", devices.join(" and "), self.threads)
    }

    /// How self-play is spread when it evaluates `batch` positions at a time.
    pub(crate) fn parallelism(&self, batch: usize) -> Parallelism {
        if self.is_pipelined() {
            Parallelism::pipelined(self.threads, batch, self.devices.len() * BATCHES_IN_FLIGHT)
        } else {
            Parallelism::lockstep(self.threads, batch)
        }
    }

    /// Chooses the backend: the SIMD kernels on one CPU, and libtorch for a pipeline or for 16-bit floats.
    /// What was `calibrated` for libtorch holds unless the user has chosen a `batch` or an `arithmetic`.
    pub(crate) fn compute(
        &self,
        calibrated: Calibration,
        batch: Option<usize>,
        arithmetic: Option<Arithmetic>,
    ) -> Result<Compute> {
        let is_pipelined = self.is_pipelined();
        let precision = arithmetic.and_then(Arithmetic::precision);
        let simd = match arithmetic {
            Some(chosen @ Arithmetic::Integer(_)) if is_pipelined => {
                refuse!("run.precision={chosen} is for one CPU, not for {}", self.describe())
            }
            _ if is_pipelined => None,
            Some(Arithmetic::Float(precision)) => {
                (precision == Precision::F32).then_some(Simd::Float)
            }
            Some(Arithmetic::Integer(chosen)) => Some(Simd::Quantised(chosen)),
            None => Some(Quantisation::fastest().map_or(Simd::Float, Simd::QuantisedWhereAccurate)),
        };
        let calibration = Calibration {
            batch: batch.or(simd.map(|_| Simd::BATCH)).unwrap_or(calibrated.batch),
            precision: precision.unwrap_or(calibrated.precision),
        };
        let used = match simd {
            Some(Simd::Quantised(integers) | Simd::QuantisedWhereAccurate(integers)) => {
                Arithmetic::Integer(integers)
            }
            Some(Simd::Float) => Arithmetic::Float(Precision::F32),
            None => Arithmetic::Float(calibration.precision),
        };
        Ok(Compute {
            backend: match simd {
                Some(simd) => Arc::new(simd),
                None => self.libtorch(calibration, precision)?.into(),
            },
            cpu: Arc::new(Simd::Float),
            calibration,
            arithmetic: used.to_string(),
            is_pipelined,
            parallelism: self.parallelism(calibration.batch),
            pool: thread_pool(self.threads)?,
        })
    }

    /// Sets the machine up to evaluate `weights` as fast as it can, outside any run.
    pub fn compute_for(&self, encoding: &Encoding, weights: &Weights) -> Result<Compute> {
        self.compute(self.calibrate(encoding, weights)?, None, None)
    }

    /// Returns the backend for players' networks, or `None` where they use the SIMD kernels.
    pub fn backend_for_players(&self) -> Result<Option<Box<dyn Backend>>, BadInput> {
        // Every GPU is fast in f16; older ones are not in bf16.
        let precision = if self.main_device().is_gpu() { Precision::F16 } else { Precision::F32 };
        let calibration = Calibration { precision, ..self.calibration_by_rule() };
        self.is_pipelined().then(|| self.libtorch(calibration, None)).transpose()
    }

    fn libtorch(
        &self,
        calibration: Calibration,
        training_precision: Option<Precision>,
    ) -> Result<Box<dyn Backend>, BadInput> {
        // Any other reason to want libtorch was refused with the devices.
        let driver = libtorch::needed_for(format!("run.precision={}", calibration.precision))?;
        Ok(driver.backend(Placement {
            devices: self.devices.clone(),
            is_pipelined: self.is_pipelined(),
            calibration,
            training_precision,
            fast_paths: self.fast_paths && self.main_device().is_gpu(),
            simulated: self.simulated.clone(),
        }))
    }
}

pub fn thread_pool(threads: usize) -> Result<Arc<ThreadPool>> {
    let prepare_thread = || libtorch::driver().into_iter().for_each(Driver::prepare_thread);
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).start_handler(move |_| prepare_thread());
    prepare_thread();
    Ok(Arc::new(builder.build().context("cannot start the worker threads")?))
}

pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into()
}
