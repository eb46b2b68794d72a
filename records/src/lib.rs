//! Stored games: their files, and their export as PGN and NumPy arrays.
//!
//! All of this is for Sparring's own crates, and may change in any release.

mod arrays;
mod file;
mod npz;
mod pgn;
mod position;
mod stored;

#[doc(hidden)]
pub use {
    arrays::{Array, arrays, planes},
    file::{GamesReader, GamesWriter},
    npz::write_npz,
    pgn::{evaluation, write_pgn},
    position::{Position, positions},
    stored::{StoredGames, Totals},
};
