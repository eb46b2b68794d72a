//! The rules of each game, its notation, and how a network sees it.
//!
//! ```
//! use sparring_games::{Game, GameSpec, perft, with_game};
//!
//! let spec: GameSpec = "clobber:5x6".parse()?;
//! assert_eq!(with_game!(spec, game => perft(&game, &game.start(), 1)), 49);
//! # Ok::<(), sparring_games::BadInput>(())
//! ```

mod catalog;
mod clobber;
mod compat;
pub mod conformance;
mod crazyhouse;
mod diagram;
mod error;
pub mod files;
mod game;
pub mod grid;
mod notation;
mod outcome;
mod perft;
pub mod random;
mod san_jego;
mod shape;
#[doc(hidden)]
pub mod solver;
mod symmetry;
mod values;

#[doc(hidden)]
pub use catalog::uci_variant;
pub use catalog::{GameSpec, Rules};
pub use clobber::Clobber;
#[allow(deprecated)]
pub use compat::Foresight;
pub use crazyhouse::Crazyhouse;
pub use diagram::{Diagram, Piece};
pub use error::{BadInput, suggestion};
pub use game::Game;
pub use outcome::{Outcome, Proof, Side, Solution};
pub use perft::perft;
pub use san_jego::SanJego;
pub use shape::{PlaneKind, Shape};
pub use symmetry::Symmetry;
