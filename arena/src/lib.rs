//! Players, and the ways to measure them: puzzles, matches and ratings.

mod agent;
#[doc(hidden)]
pub mod analysis;
mod compat;
mod duration;
mod examine;
mod matches;
mod openings;
mod player;
pub mod rating;
mod spec;
pub mod stats;
mod tally;
mod uci;

pub use agent::{Agent, Forfeit, Reply, Turn};
#[allow(deprecated)]
pub use compat::{Engine, Seat};
pub use duration::parse_duration;
pub use examine::{Answer, examine};
pub use matches::{Ending, GameReport, Match};
pub use openings::Openings;
pub use player::{Brain, EvaluatorFactory, Player, TunedPlayer};
pub use rating::load_checkpoint;
pub use spec::{ExternalEngine, Limit, PlayerSpec, Source};
pub use tally::Tally;
// For Sparring's own crates. These may change in any release.
#[doc(hidden)]
pub use {
    openings::random_layout, player::simd_evaluators, sparring_simd::Quantisation,
    spec::time_control, uci::Declared, uci::read_info,
};

/// Says when the user wants a command to end early.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);
