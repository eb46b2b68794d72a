//! A trained player without libtorch: a UCI engine, the web page's core, and the review of a game.

mod engine;
mod program;
pub mod review;
pub mod uci;
#[cfg(target_arch = "wasm32")]
mod wasm;
pub mod web;

pub use program::{main, main_with};

/// What an exported engine calls the network and the opening book beside it.
pub const NETWORK_FILE: &str = "network.onnx";
pub const BOOK_FILE: &str = "book.tsv";
