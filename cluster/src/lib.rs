//! A run on many machines. One learner and any number of workers meet only in a [`Store`]: the
//! learner's [`Intake`] publishes weights and takes in games, and each worker's [`Uplink`] does the
//! opposite. `docs/cluster.md` describes what the store holds.

mod accounts;
mod batch;
mod intake;
mod notices;
mod store;
mod uplink;

pub use accounts::{Account, Accounts};
pub use batch::{BatchName, GameBatch};
pub use intake::{Intake, Standing};
pub use notices::{Brief, Bulletin, Demand, StoreSettings};
pub use store::Store;
pub use uplink::{Orders, Uplink};
