//! Training on libtorch. `step.rs` takes a batch through `targets.rs`, `loss.rs` and `update.rs`.

mod captured;
mod loss;
mod loss_scale;
mod step;
mod targets;
mod tuning;
mod update;

pub use step::Setup;
