//! All that the other crates ask of libtorch. They do not depend on it, so a program can do without.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use sparring_games::Shape;
use sparring_network::{BlockType, Folded, Weights};
use sparring_search::Batch;

use crate::{Backend, Calibration, Device, Encoding, Precision, SimulatedGpu};

/// Does some arithmetic on positions that stay on a device, and waits for it to end.
pub type BarePass<'a> = Box<dyn Fn() -> Result<()> + 'a>;

pub trait Driver: Sync {
    fn version(&self) -> &'static str;

    /// Returns the number of GPUs that CUDA lists, whether they work or not.
    fn gpus(&self) -> usize;

    /// Runs a trivial kernel on `device`.
    fn try_device(&self, device: Device) -> Result<()>;

    /// Returns the precisions worth trying on `device`, the likeliest first.
    fn precisions(&self, device: Device) -> &'static [Precision];

    /// Lets tensors take at most `bytes` on `device`. Call it before any is made.
    fn limit_memory(&self, device: Device, bytes: usize) -> Result<()>;

    /// Call this on each thread before it uses a backend of this driver.
    fn prepare_thread(&self);

    fn backend(&self, placement: Placement) -> Box<dyn Backend>;

    /// The pass evaluates `positions` this many `times`, without fast paths.
    fn bare_inference<'a>(
        &self,
        network: &Folded,
        shape: Shape,
        positions: &'a Batch,
        times: usize,
        device: Device,
        precision: Precision,
    ) -> Result<BarePass<'a>>;

    /// The pass goes forward and back, with no loss and no optimiser, so no plain training can be faster.
    fn bare_training(
        &self,
        weights: &Weights,
        shape: Shape,
        positions: &Batch,
        device: Device,
        precision: Precision,
    ) -> Result<BarePass<'static>>;

    /// Compares a small network of these `blocks` on `device` with the same on the CPU.
    fn check_device(
        &self,
        game: &Encoding,
        blocks: BlockType,
        device: Device,
        precision: Precision,
    ) -> Result<DeviceCheck>;
}

/// Where and how a driver's backend computes.
#[derive(Clone, Debug)]
pub struct Placement {
    /// There is at least one device. All of them evaluate, and the first also trains.
    pub devices: Vec<Device>,
    /// Whether each device has an inference server, as a GPU must. Otherwise each thread has a network.
    pub is_pipelined: bool,
    pub calibration: Calibration,
    /// If this is `None`, training is in f32, unless a fast path proves half precision better.
    pub training_precision: Option<Precision>,
    /// Whether fused convolutions, CUDA graphs and the like are tried. Most of them fail on a CPU.
    pub fast_paths: bool,
    /// A simulated GPU takes the place of the devices' arithmetic, for measuring the host's side.
    pub simulated: Option<Arc<SimulatedGpu>>,
}

impl Placement {
    /// Drives `device` as it would a GPU, whatever it is, but without fast paths.
    pub fn plain(device: Device, precision: Precision) -> Self {
        Self {
            devices: vec![device],
            is_pipelined: true,
            calibration: device.calibration_by_rule(precision),
            training_precision: Some(precision),
            fast_paths: false,
            simulated: None,
        }
    }
}

/// How far both passes on a device are from a reference in f32, relative to the size of that.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DeviceCheck {
    pub precision: Precision,
    /// The error of the playing network, with batch norm folded in.
    pub forward_error: f64,
    /// The error of the real loss's gradient.
    pub backward_error: f64,
    pub passed: bool,
}
