//! The network on libtorch: [`Network`] to train it, and [`Inference`] to play with it.

mod calibration;
mod device;
mod inference;
mod initial;
mod layers;
mod network;
mod runtime;

pub use calibration::{Calibration, calibrate, sample_batch};
pub use device::{Device, Precision, libtorch_version, why_no_cuda};
pub use inference::Inference;
pub use initial::{grown_from, initial_weights};
pub use network::{Mode, Network, Outputs};
pub use runtime::{is_out_of_memory, prepare_thread, upload};
