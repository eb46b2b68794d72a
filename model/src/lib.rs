//! The backend on libtorch, which is how Sparring uses a GPU. [`Libtorch`] is the way in.

mod backend;
mod check;
mod cuda;
mod device;
mod driver;
mod fast_paths;
mod folded;
#[cfg(test)]
#[path = "../../tests/golden/pytorch.rs"]
mod golden;
mod inference;
mod layers;
mod memory;
mod network;
mod runtime;
mod server;
mod training;
mod unpacker;

pub use driver::Libtorch;
pub use inference::Inference;
pub use network::{Mode, Network};
pub use runtime::upload;
pub use server::{Client, Server, ServerOptions};
