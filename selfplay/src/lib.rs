//! Self-play: Rayon workers advance cohorts of games, whose leaves are evaluated in batches.

mod cohort;
mod generation;
mod layout;
mod record;
mod server;
mod settings;
mod simulated;
mod table;

pub use generation::{Generation, SelfPlay, catch_panic};
pub use layout::{Layout, Pace};
pub use record::{GameRecord, Lesson, MoveTarget, Replayed};
pub use settings::{SearchRule, Settings, Starts};
pub use simulated::SimulatedDevice;
pub use table::Unfinished;
