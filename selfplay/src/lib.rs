//! Self-play: Rayon workers advance batches of games, whose leaves are evaluated together.
//! [`Lockstep`] does so repeatably, a generation at a time; the pipeline, without a pause.

mod compat;
mod config;
mod game_batch;
mod lockstep;
mod parallelism;
mod pipeline;
mod record;
mod slot;
mod td_lambda;
#[doc(hidden)]
pub mod v1;

#[allow(deprecated)]
pub use compat::{GameRecord, Generation, Layout, Lesson, SelfPlay, Settings, SimulatedDevice};
pub use config::{SearchRule, SelfPlayConfig, Starts};
pub use parallelism::Pace;
pub use record::{MoveTarget, Record, Replayed, SearchInfo, TrainingTarget};
pub use slot::Unfinished;
pub use sparring_search::catch_panic;
// For Sparring's own crates. These may change in any release.
#[doc(hidden)]
pub use {
    game_batch::Played,
    lockstep::{Evaluators, Lockstep},
    parallelism::Parallelism,
    pipeline::Pipeline,
    td_lambda::td_lambda,
};
