use std::fmt;

use crate::{Calibration, Precision};

/// A device never waits if its clients hold this many batches between them: one that runs, one
/// that is staged behind it, and one that is being searched.
pub const BATCHES_IN_FLIGHT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Cpu,
    /// An NVIDIA GPU, by CUDA's number for it.
    Gpu(usize),
}

impl Device {
    pub fn is_gpu(self) -> bool {
        self != Self::Cpu
    }

    /// Returns a good guess that involves no timing, and so is the same every time.
    pub fn calibration_by_rule(self, precision: Precision) -> Calibration {
        Calibration { batch: if self.is_gpu() { 1024 } else { 128 }, precision }
    }

    /// Returns the batch sizes that are worth timing here, in rising order.
    pub fn batch_sizes(self) -> &'static [usize] {
        if self.is_gpu() { &[256, 512, 1024, 2048, 4096] } else { &[64, 128, 256] }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Gpu(index) => write!(f, "cuda:{index}"),
        }
    }
}
