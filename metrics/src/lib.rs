//! The record of a run: `metrics.jsonl`, mirrored as TensorBoard events.

mod log;
mod meter;
mod row;
mod tensorboard;

pub use log::{Log, read};
pub use meter::{Activity, Meter};
pub use row::{Phase, Row, moment_of};
