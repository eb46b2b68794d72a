//! The training loop: self-play fills a replay buffer, which trains the network that plays.
//!
//! [`TrainingJob`] is the way in, and `trainer/mod.rs` has the loop. It takes its games from a
//! [`GameSource`](sources::GameSource) and its arithmetic from a backend, and knows the game as an
//! [`Environment`].

mod environment;
mod event;
mod held_out;
mod imported;
mod job;
mod lineage;
mod machine;
mod parent;
mod replay;
mod saves;
mod settings;
pub mod sources;
mod state;
mod trainer;
mod worker;

pub use environment::Environment;
pub use event::TrainingEvent;
pub use job::TrainingJob;
pub use lineage::{Change, Lineage};
pub use machine::{Compute, Machine, diagnosis, host_name, libtorch, thread_pool};
pub use parent::Parent;
pub use replay::Replay;
pub use settings::{Config, GrowthSettings, Node, Overrides, ReplaySettings, RunSettings};
pub use sparring_backend::TrainingSettings;
pub use state::saved_accounts;
pub use trainer::{LONGEST_OVERTIME, TimedRun, time_run};
pub use worker::run_worker;
