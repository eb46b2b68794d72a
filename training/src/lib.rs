//! The training loop: self-play fills a replay buffer, which trains the network that plays.
//! [`TrainingJob`] is the way in.

mod actors;
mod bench;
mod compat;
mod import;
mod imported;
mod learner;
mod loss;
mod machine;
pub mod metrics;
mod optimiser;
mod players;
mod replay;
mod samples;
mod settings;
mod state;
mod storage;
mod strength;
mod teacher;
mod trainer;
mod worker;

pub use bench::{Benchmark, DeviceCheck, Simulation, benchmark, check_device};
#[allow(deprecated)]
pub use compat::{Event, Job, Settings, evaluator_factory, train, work};
pub use import::{ImportReport, import};
pub use machine::{Machine, thread_pool};
pub use players::PlayerNetwork;
pub use settings::{
    Config, GrowthSettings, NetworkSettings, Overrides, ReplaySettings, RunSettings,
    TrainingSettings,
};
pub use state::{saved_accounts, saved_parent};
pub use trainer::{Parent, TrainingEvent, TrainingJob};
pub use worker::run_worker;
// For Sparring's own crates. These may change in any release.
#[doc(hidden)]
pub use bench::check_fast_paths;
