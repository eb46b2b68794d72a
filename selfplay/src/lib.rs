//! Self-play: Rayon workers advance batches of games, whose leaves are evaluated together.
//!
//! [`Lockstep`] does so repeatably, a generation at a time, and [`Pipeline`] without a pause. Both drive
//! [`GameBatch`]es, which hide the game's type from them.

mod config;
mod game_batch;
mod lockstep;
mod pace;
mod parallelism;
mod pipeline;
mod slot;
mod starts;
mod teacher;
pub mod v1;

pub use config::{SearchRule, SelfPlayConfig};
pub use game_batch::{GameBatch, Played, game_batch};
pub use lockstep::{Generation, Lockstep};
pub use pace::Pace;
pub use parallelism::Parallelism;
pub use pipeline::Pipeline;
pub use slot::Unfinished;
pub use starts::Starts;
pub use teacher::teach;
