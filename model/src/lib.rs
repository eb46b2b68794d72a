//! The network on libtorch: [`Network`] to train it, and [`Inference`] to play with it.

mod calibration;
mod compat;
mod cuda;
mod device;
mod diagnosis;
mod fast_paths;
mod folded;
mod inference;
mod layers;
mod network;
mod packing;
mod runtime;
mod server;
mod simulated;

pub use calibration::{Calibration, sample_batch};
#[allow(deprecated)]
pub use compat::{calibrate, grown_from, initial_weights};
pub use device::{Device, Precision, libtorch_version};
pub use diagnosis::why_no_cuda;
pub use inference::Inference;
pub use network::{Mode, Network, Outputs};
pub use runtime::{is_out_of_memory, prepare_thread, upload};
// For Sparring's own crates. These may change in any release.
#[doc(hidden)]
pub use {
    cuda::{Event, Graph, Stream, with_cudnn_benchmark},
    diagnosis::{fault_of_gpu, why_gpu_is_unused},
    fast_paths::{FastPath, Trial, Verdict, adopt_fast_paths, first_line, relative_error},
    packing::{Packing, Unpacker},
    server::{BATCHES_IN_FLIGHT, Client, Server, ServerOptions, Usage},
    simulated::{Launched, SimulatedGpu},
};
