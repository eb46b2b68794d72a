//! Players, and the ways to measure them: puzzles, matches and ratings.

mod contest;
mod examine;
mod openings;
mod player;
pub mod rating;
mod seat;
mod spec;
pub mod stats;
mod tally;
mod uci;

pub use contest::{Ending, GameReport, Match};
pub use examine::{Answer, examine};
pub use openings::Openings;
pub use player::{Brain, EvaluatorFactory, Player};
pub use seat::{Forfeit, Reply, Seat, Turn};
pub use spec::{Engine, Limit, PlayerSpec, Source};
pub use tally::Tally;

/// Says when the user wants a command to end early.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);
