//! The backend on libtorch, which is how Sparring uses a GPU. [`Libtorch`] is the way in.

mod backend;
mod calibration;
mod check;
mod cuda;
mod device;
mod diagnosis;
mod fast_paths;
mod folded;
#[cfg(test)]
#[path = "../../tests/golden/pytorch.rs"]
mod golden;
mod inference;
mod layers;
mod network;
mod runtime;
mod server;
mod simulated;
mod training;
mod unpacker;

pub use backend::Libtorch;
pub use check::{DeviceCheck, bare_training_pass, check_device, check_fast_paths};
pub use device::{Device, libtorch_version};
pub use diagnosis::{fault_of_gpu, why_gpu_is_unused, why_no_cuda};
pub use fast_paths::first_line;
pub use inference::Inference;
pub use network::{Mode, Network};
pub use runtime::{prepare_thread, upload};
pub use server::{BATCHES_IN_FLIGHT, Client, Server, ServerOptions};
pub use simulated::SimulatedGpu;
