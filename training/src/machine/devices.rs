//! The devices that a user names.

use std::io::Write;
use std::sync::Once;

use sparring_backend::Device;
use sparring_errors::{BadInput, refuse};

use super::diagnosis::{fault_of_gpu, why_gpu_is_unused, why_no_cuda};
use super::libtorch;

/// Reads `auto`, `cpu`, `cuda` or `cuda:0,1`. `cpu:0,1` makes stand-ins for several GPUs. The result is never
/// empty.
pub fn parse(text: &str) -> Result<Vec<Device>, BadInput> {
    let typed = text.trim().to_lowercase();
    if typed == "auto" {
        return Ok(vec![automatic()]);
    }
    let (kind, list) = typed.split_once(':').unwrap_or((&typed, "0"));
    let index = |index: &str| index.trim().trim_start_matches("cuda:").parse::<usize>().ok();
    let indices: Option<Vec<_>> = list.split(',').map(index).collect();
    let Some(indices) = indices.filter(|_| ["cpu", "cuda"].contains(&kind)) else {
        refuse!("a device is auto, cpu, cuda or cuda:0,1, not '{text}'");
    };
    if (1..indices.len()).any(|at| indices[..at].contains(&indices[at])) {
        refuse!("'{text}' names a device twice");
    }
    if kind == "cuda" || indices.len() > 1 {
        libtorch::needed_for(text)?;
    }
    if kind == "cpu" {
        return Ok(vec![Device::Cpu; indices.len()]);
    }
    let gpus = libtorch::gpus();
    if gpus == 0 {
        refuse!("cannot use {text}: CUDA is not available: {}", why_no_cuda());
    }
    let usable = |index| {
        if index >= gpus {
            refuse!("there is no GPU {index}; they are 0 to {}", gpus - 1);
        } else if let Some(fault) = fault_of_gpu(index) {
            refuse!("cannot use {text}: {fault}");
        }
        Ok(Device::Gpu(index))
    };
    indices.into_iter().map(usable).collect()
}

/// Returns the first GPU that works, or else the CPU. The warning is given here, so that no program on a GPU
/// workstation trains on its CPU unnoticed.
fn automatic() -> Device {
    static WARNING: Once = Once::new();
    if let Some(index) = (0..libtorch::gpus()).find(|&index| fault_of_gpu(index).is_none()) {
        return Device::Gpu(index);
    }
    if let Some(reason) = why_gpu_is_unused() {
        let warn = || drop(writeln!(std::io::stderr(), "warning: the GPU is not used: {reason}"));
        WARNING.call_once(warn);
    }
    Device::Cpu
}
