//! Positions and games in the files that people hand over.

pub mod book;
pub mod epd;
pub mod pgn;
pub mod puzzles;
pub mod text;
