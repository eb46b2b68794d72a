//! Players, and the ways to measure them: puzzles, matches and ratings.

mod agent;
pub mod analysis;
mod book;
mod duration;
mod examine;
mod matches;
mod network;
mod openings;
mod player;
mod puzzles;
pub mod rating;
mod searching;
mod spec;
mod spsa;
pub mod stats;
mod tally;
mod uci;

pub use agent::{Agent, Forfeit, Reply, Turn, Watch};
pub use book::BookChoice;
pub use duration::parse_duration;
pub use examine::{Answer, examine};
pub use matches::{Ending, GameReport, Match};
pub use network::Network;
pub use openings::{Openings, random_layout};
pub use player::{Brain, Player, Role};
pub use puzzles::Puzzles;
pub use rating::load_checkpoint;
pub use spec::{ExternalEngine, Limit, PlayerSpec, Source, megabytes, time_control};
pub use spsa::Spsa;
pub use tally::Tally;
pub use uci::{Declared, read_info};
