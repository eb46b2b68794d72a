//! The record of a game with its training targets: its type, its files, its import from people's games,
//! and its export as PGN and NumPy arrays.

mod arrays;
mod file;
mod import;
mod npz;
mod pgn;
mod position;
mod record;
mod stored;
mod td_lambda;
pub mod v1;

pub use arrays::{Array, arrays, planes};
pub use file::{GamesReader, GamesWriter};
pub use import::{ImportReport, import};
pub use npz::write_npz;
pub use pgn::{evaluation, write_pgn};
pub use position::{Position, positions};
pub use record::{MoveTarget, Record, Replayed, SearchInfo, TrainingTarget};
pub use stored::{StoredGames, Totals};
