//! Solves a position with the game's own solver, on many threads and in bounded memory.
//!
//! ```
//! use sparring_games::{Clobber, Game, Side};
//! use sparring_solver::{Options, Solver};
//!
//! let game = Clobber::<1>::new("clobber:3x4".parse()?);
//! let mut solver = Solver::new(&game, &Options::default(), &|_nodes| false)?;
//! assert_eq!(solver.prove(&game.start())?.and_then(|proof| proof.winner), Some(Side::Black));
//! # anyhow::Ok(())
//! ```

mod certificate;
mod folder;
mod puzzles;
mod search;
mod solver;

pub use certificate::check_certifiable;
pub use folder::{Header, write_table};
pub use puzzles::{SolvedPosition, random_position};
pub use search::{LongSearch, Options};
pub use solver::Solver;
