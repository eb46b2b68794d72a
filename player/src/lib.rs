//! A trained player without libtorch: its ONNX network, a UCI engine, and the web page's core.

mod engine;
mod layers;
mod network;
mod program;
mod protobuf;
#[doc(hidden)]
pub mod review;
pub mod uci;
#[cfg(target_arch = "wasm32")]
mod wasm;
pub mod web;

pub use network::{Network, NetworkEvaluator, OnnxNetwork};
pub use program::main;
#[doc(hidden)]
pub use program::main_with;

/// What an exported engine calls the network beside it.
pub const NETWORK_FILE: &str = "network.onnx";
