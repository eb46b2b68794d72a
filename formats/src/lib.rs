//! The file formats of positions and games: PGN, lists of openings, opening books, puzzle tables and SVG diagrams.

pub mod book;
pub mod openings;
pub mod pgn;
pub mod puzzles;
pub mod svg;
pub mod text;
// A browser reads no files, and cannot link zstd's C.
#[cfg(not(target_arch = "wasm32"))]
pub mod unpack;
