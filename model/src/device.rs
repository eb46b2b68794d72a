//! Sparring's devices and precisions, in libtorch's terms.

use std::time::Instant;

use sparring_backend::{Device, Precision};
use tch::Kind;

use crate::cuda::{self, Event};
use crate::layers::Result;

pub fn kind(precision: Precision) -> Kind {
    match precision {
        Precision::F32 => Kind::Float,
        Precision::Bf16 => Kind::BFloat16,
        Precision::F16 => Kind::Half,
    }
}

pub fn torch_device(device: Device) -> tch::Device {
    match device {
        Device::Cpu => tch::Device::Cpu,
        Device::Gpu(index) => tch::Device::Cuda(index),
    }
}

pub fn has_bf16(device: Device) -> bool {
    if device.is_gpu() { cuda::has_bf16(device) } else { cpu_has_bf16() }
}

#[cfg(target_arch = "x86_64")]
fn cpu_has_bf16() -> bool {
    std::arch::is_x86_feature_detected!("avx512bf16")
}

#[cfg(not(target_arch = "x86_64"))]
fn cpu_has_bf16() -> bool {
    false
}

/// Work that a device has been given.
pub enum Launched {
    Real(Event),
    /// Simulated work ends at this time.
    Simulated(Instant),
}

impl Launched {
    pub fn wait(self) -> Result<()> {
        match self {
            Self::Real(event) => event.wait(),
            Self::Simulated(end) => {
                std::thread::sleep(end.saturating_duration_since(Instant::now()));
                Ok(())
            }
        }
    }
}
