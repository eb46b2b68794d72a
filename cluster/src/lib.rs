//! A run on many machines. One learner and any number of workers meet only in a [`Store`]: the
//! learner's [`Intake`] publishes weights and takes in games, and each [`WorkerClient`] does the
//! opposite. `docs/cluster.md` describes what the store holds.

mod accounts;
mod client;
mod intake;
mod notices;
mod store;
mod upload;

pub use accounts::{Account, Accounts};
pub use client::{Assignment, WorkerClient};
pub use intake::{Intake, Progress};
pub use notices::{Demand, LearnerStatus, RunConfig, StoreSettings};
pub use store::Store;
pub use upload::{BatchName, Upload};
