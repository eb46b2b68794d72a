//! Why a GPU goes unused, and what to do about it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use sparring_backend::{Device, first_line};

use super::libtorch;

const NO_GPU: &str = "this machine has no NVIDIA GPU";
const GET_A_FITTING_TORCH: &str =
    "unset LIBTORCH and build with SPARRING_TORCH=newest, which installs one that fits";

/// The likeliest reason why this program can use no GPU, with the fix.
pub fn why_no_cuda() -> &'static str {
    static REASON: OnceLock<String> = OnceLock::new();
    REASON.get_or_init(|| {
        let seen = (libtorch::gpus() > 0).then(|| fault_of_gpu(0)).flatten();
        seen.unwrap_or_else(|| Facts::gather(0, None).explain())
    })
}

/// Returns [`why_no_cuda`], or `None` if this machine has no NVIDIA GPU at all.
pub fn why_gpu_is_unused() -> Option<&'static str> {
    Some(why_no_cuda()).filter(|&reason| reason != NO_GPU)
}

/// Why a GPU that libtorch lists cannot run a kernel, if it cannot.
pub fn fault_of_gpu(index: usize) -> Option<String> {
    let error = libtorch::driver()?.try_device(Device::Gpu(index)).err()?;
    Some(Facts::gather(index, Some(first_line(&error))).explain())
}

#[derive(Clone, Debug, Default)]
struct Facts {
    has_card: bool,
    has_driver: bool,
    lacks_libtorch: bool,
    /// The driver's major version and the card's compute capability, from `nvidia-smi`.
    card: Option<(u32, f32)>,
    /// What `nvidia-smi` printed, if it did not give those two numbers.
    complaint: Option<String>,
    /// The major version of CUDA that libtorch was built for.
    cuda: Option<u32>,
    is_hidden: bool,
    kernel_error: Option<String>,
}

impl Facts {
    fn gather(index: usize, kernel_error: Option<String>) -> Self {
        const NVIDIA: &str = "0x10de";
        let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
        let mut cards = std::fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten();
        let query = ["--query-gpu=driver_version,compute_cap", "--format=csv,noheader"];
        let answer = Command::new("nvidia-smi").args(query).stdin(Stdio::null()).output();
        let answer = answer.map(|output| output.stdout).unwrap_or_default();
        let answer = String::from_utf8_lossy(&answer);
        let line = answer.lines().nth(index).or(answer.lines().next());
        let card = line.and_then(|line| line.split_once(',')).and_then(|(driver, capability)| {
            Some((leading_number(driver)?, capability.trim().parse().ok()?))
        });
        let driver_files = ["/proc/driver/nvidia/version", "/dev/dxg"];
        let libraries = read(Path::new("/proc/self/maps"));
        let runtime =
            libraries.split_once("libcudart").and_then(|(_, rest)| rest.split_once(".so."));
        Self {
            has_card: cards.any(|card| read(&card.path().join("vendor")).trim() == NVIDIA),
            has_driver: card.is_some() || driver_files.iter().any(|at| Path::new(at).exists()),
            lacks_libtorch: libtorch::driver().is_none(),
            card,
            complaint: line.filter(|_| card.is_none()).map(String::from),
            cuda: runtime.and_then(|(_, version)| leading_number(version)),
            is_hidden: std::env::var_os("CUDA_VISIBLE_DEVICES").is_some(),
            kernel_error,
        }
    }

    fn explain(&self) -> String {
        if !self.has_driver && self.kernel_error.is_none() {
            let no_driver =
                "there is an NVIDIA GPU, but its driver is not loaded; install the driver";
            return if self.has_card { no_driver } else { NO_GPU }.into();
        }
        if self.lacks_libtorch {
            return libtorch::MISSING.into();
        }
        let Some(cuda) = self.cuda else {
            return format!(
                "this PyTorch is a CPU-only build; install one with CUDA, or {GET_A_FITTING_TORCH}"
            );
        };
        match (self.card.and_then(|card| self.misfit(cuda, card)), &self.kernel_error) {
            (Some(misfit), _) => misfit,
            (None, Some(error)) => format!("the GPU cannot run a kernel: {error}; see nvidia-smi"),
            _ => match &self.complaint {
                Some(complaint) => format!(
                    "the driver does not work: nvidia-smi says '{complaint}'; reboot, or reinstall it"
                ),
                None if self.is_hidden => "CUDA_VISIBLE_DEVICES hides the GPU; unset it".into(),
                None => "CUDA does not start; this user may not be allowed to open /dev/nvidia*, \
                    or the driver is too old"
                    .into(),
            },
        }
    }

    /// Explains why the card or driver does not suit this CUDA. The card comes first: no driver would help it.
    fn misfit(&self, cuda: u32, (driver, capability): (u32, f32)) -> Option<String> {
        const CUDA_12_DRIVER: u32 = 525;
        let (least_driver, least_card) =
            if cuda >= 13 { (580, 7.5) } else { (CUDA_12_DRIVER, 5.0) };
        let lacks_kernels =
            self.kernel_error.as_ref().is_some_and(|e| e.contains("no kernel image"));
        if capability < least_card || lacks_kernels {
            let (age, fix) = match capability {
                ..5.0 => ("old", "no PyTorch from 2.9 up supports it"),
                ..7.0 => ("old", "install PyTorch's build for CUDA 12.6"),
                ..7.5 => ("old", GET_A_FITTING_TORCH),
                _ => ("new", GET_A_FITTING_TORCH),
            };
            Some(format!(
                "the card (compute capability {capability:.1}) is too {age} for this PyTorch, \
                which is built for CUDA {cuda}; {fix}"
            ))
        } else if driver < least_driver {
            let other_fix =
                (driver >= CUDA_12_DRIVER).then(|| format!(", or {GET_A_FITTING_TORCH}"));
            Some(format!(
                "driver {driver} is too old for this PyTorch, which is built for CUDA {cuda}; \
                update the driver to {least_driver} or later{}",
                other_fix.unwrap_or_default()
            ))
        } else {
            None
        }
    }
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_is_told_from_the_others() {
        let with = |cuda, driver, capability| Facts {
            has_driver: true,
            card: Some((driver, capability)),
            cuda,
            ..Facts::default()
        };
        let failing = |error: &str, facts| Facts { kernel_error: Some(error.into()), ..facts };
        let fitting = with(Some(13), 580, 9.0);
        let no_image = "no kernel image is available";
        for (facts, cause) in [
            (Facts::default(), NO_GPU),
            (Facts { has_card: true, ..Facts::default() }, "driver is not loaded"),
            (with(None, 580, 9.0), "CPU-only"),
            (Facts { lacks_libtorch: true, ..with(None, 580, 9.0) }, "has no libtorch"),
            (with(Some(13), 550, 8.6), "driver to 580 or later, or unset"),
            (Facts { is_hidden: true, ..with(Some(12), 470, 8.6) }, "driver 470 is too old"),
            (with(Some(13), 550, 7.0), "(compute capability 7.0) is too old"),
            (failing(no_image, with(Some(12), 580, 6.1)), "build for CUDA 12.6"),
            (failing(no_image, with(Some(12), 580, 12.0)), "is too new"),
            (failing("out of memory", fitting.clone()), "out of memory"),
            (Facts { is_hidden: true, ..fitting.clone() }, "CUDA_VISIBLE_DEVICES"),
            (Facts { card: None, complaint: Some("mismatch".into()), ..fitting.clone() }, "reboot"),
            (fitting, "/dev/nvidia"),
        ] {
            assert!(facts.explain().contains(cause), "{facts:?}: {}", facts.explain());
        }
    }
}
