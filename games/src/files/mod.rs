//! Positions and games in the files that people hand over.

pub mod book;
pub mod epd;
mod opening;
pub mod pgn;
pub mod puzzles;
pub mod text;
// A browser reads no files, and cannot link zstd's C.
#[cfg(not(target_arch = "wasm32"))]
mod unpack;
