use std::fmt;

use sparring_backend::Precision;
use sparring_errors::{BadInput, refuse};
use tch::Kind;

use crate::cuda;
use crate::diagnosis::{fault_of_gpu, why_no_cuda};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(pub tch::Device);

pub(crate) fn kind(precision: Precision) -> Kind {
    match precision {
        Precision::F32 => Kind::Float,
        Precision::Bf16 => Kind::BFloat16,
        Precision::F16 => Kind::Half,
    }
}

impl Device {
    pub const CPU: Self = Self(tch::Device::Cpu);
    pub const FIRST_GPU: Self = Self(tch::Device::Cuda(0));

    /// Reads `auto`, `cpu`, `cuda` or `cuda:0,1`. `cpu:0,1` makes stand-ins for several GPUs.
    /// `auto` and `cuda` take the first GPU, `auto` the first that works. The result is never empty.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, BadInput> {
        let typed = text.trim().to_lowercase();
        let (kind, list) = typed.split_once(':').unwrap_or((&typed, "0"));
        let index = |index: &str| index.trim().trim_start_matches("cuda:").parse::<usize>().ok();
        let indices: Option<Vec<_>> = list.split(',').map(index).collect();
        let gpus = if kind == "cpu" { 0 } else { tch::Cuda::device_count().max(0) as usize };
        match (kind, indices) {
            ("auto", _) if typed == "auto" => {
                let working = (0..gpus).find(|&index| fault_of_gpu(index).is_none());
                Ok(vec![working.map_or(Self::CPU, |index| Self(tch::Device::Cuda(index)))])
            }
            (_, Some(indices))
                if (1..indices.len()).any(|i| indices[..i].contains(&indices[i])) =>
            {
                refuse!("'{text}' names a device twice")
            }
            ("cpu", Some(indices)) => Ok(vec![Self::CPU; indices.len()]),
            ("cuda", Some(_)) if gpus == 0 => {
                refuse!("cannot use {text}: CUDA is not available: {}", why_no_cuda())
            }
            ("cuda", Some(indices)) => {
                let usable = |index| {
                    if index >= gpus {
                        refuse!("there is no GPU {index}; they are 0 to {}", gpus - 1);
                    } else if let Some(fault) = fault_of_gpu(index) {
                        refuse!("cannot use {text}: {fault}");
                    }
                    Ok(Self(tch::Device::Cuda(index)))
                };
                indices.into_iter().map(usable).collect()
            }
            _ => refuse!("a device is auto, cpu, cuda or cuda:0,1, not '{text}'"),
        }
    }

    pub fn all() -> Vec<Self> {
        let gpus = (0..tch::Cuda::device_count() as usize).map(tch::Device::Cuda);
        [tch::Device::Cpu].into_iter().chain(gpus).map(Self).collect()
    }

    pub fn is_gpu(self) -> bool {
        self.0.is_cuda()
    }

    /// The precisions worth trying here, the likeliest first.
    pub fn precisions(self) -> &'static [Precision] {
        match (self.is_gpu(), self.has_bf16()) {
            (true, true) => &[Precision::Bf16, Precision::F16, Precision::F32],
            (true, false) => &[Precision::F16, Precision::F32],
            (false, true) => &[Precision::Bf16, Precision::F32],
            (false, false) => &[Precision::F32],
        }
    }

    pub(crate) fn has_bf16(self) -> bool {
        if self.is_gpu() { cuda::has_bf16(self) } else { cpu_has_bf16() }
    }

    /// Lets tensors take at most `bytes` here. Call it before any is made.
    pub fn limit_memory(self, bytes: usize) -> anyhow::Result<()> {
        Ok(cuda::limit_memory(self, bytes)?)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            tch::Device::Cuda(index) => write!(f, "cuda:{index}"),
            _ => f.write_str("cpu"),
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn cpu_has_bf16() -> bool {
    std::arch::is_x86_feature_detected!("avx512bf16")
}

#[cfg(not(target_arch = "x86_64"))]
fn cpu_has_bf16() -> bool {
    false
}

/// The version in the headers beside the library that this binary was linked with.
pub fn libtorch_version() -> &'static str {
    env!("SPARRING_LIBTORCH_VERSION")
}
