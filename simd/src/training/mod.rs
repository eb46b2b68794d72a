//! Training: each thread takes a shard of the batch through `gradient.rs` and `loss.rs`, and
//! `optimiser.rs` updates the weights by the sum.

mod backward;
mod batch_norm;
mod forward;
mod gradient;
mod loss;
mod muon;
mod optimiser;
mod tape;
mod weight_gradient;

pub use gradient::Gradient;
pub use optimiser::SimdOptimiser;
pub use tape::Layout;
