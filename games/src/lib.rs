//! The rules of each game, its notation, its solver, and how a network sees it.
//!
//! ```
//! use sparring_games::{Game, GameSpec, perft, with_game};
//!
//! let spec: GameSpec = "clobber:5x6".parse()?;
//! assert_eq!(with_game!(spec, game => perft(&game, &game.start(), 1)), 49);
//! # Ok::<(), sparring_games::BadInput>(())
//! ```

mod canvas;
mod catalog;
mod clobber;
pub mod conformance;
mod connect_four;
mod crazyhouse;
mod diagram;
pub mod epd;
mod explain;
mod game;
pub mod grid;
mod line;
mod notation;
mod outcome;
mod packing;
mod perft;
pub mod random;
mod san_jego;
mod shape;
pub mod solver;
mod symmetry;
mod values;

pub use catalog::{GameSpec, Rules, parse_size, uci_variant};
pub use clobber::{BoardValue, Claim, Clobber, ClobberBoard, Step, Strategy, learned_ordering};
pub use connect_four::ConnectFour;
pub use crazyhouse::Crazyhouse;
pub use diagram::{Diagram, Piece};
pub use explain::Explain;
pub use game::Game;
pub use line::{GameLine, NumberedMove};
pub use outcome::{Outcome, Proof, Side, Solution};
pub use packing::{Field, Packing};
pub use perft::perft;
pub use san_jego::SanJego;
pub use shape::{PlaneKind, Shape};
// The methods of `Game` name this type, so whoever implements them needs it.
pub use sparring_errors::BadInput;
pub use symmetry::Symmetry;
