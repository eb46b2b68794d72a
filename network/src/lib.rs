//! The network, described once.
//!
//! `forward.rs` and `blocks/` write the forward pass against a few operations. Training and
//! inference, on libtorch and on the SIMD kernels, and the ONNX writer each implement those. Tracing the same
//! pass gives the tensors' names and shapes, and from them the initial weights, the optimiser's
//! groups, growing and the folding of batch norm.
//!
//! ```
//! use sparring_games::{Crazyhouse, Game};
//! use sparring_network::{Architecture, BlockType, Weights};
//!
//! let mut architecture = Architecture::new(&Crazyhouse.shape(), 4, 32);
//! architecture.block = BlockType::Bottleneck;
//! let weights = Weights::initial(architecture, 1);
//! assert_eq!(weights.values.len(), architecture.size());
//! ```

mod architecture;
mod blocks;
mod folded;
mod forward;
mod ops;
mod parameters;
mod trace;
mod weights;

pub use architecture::{Architecture, PolicyHead};
pub use blocks::BlockType;
pub use folded::{Folded, FoldedLayer, NORM_EPSILON};
pub use parameters::{Parameter, ParameterKind};
pub use weights::Weights;
// For Sparring's own crates. These may change in any release.
#[doc(hidden)]
pub use {
    folded::{NORM_MOMENTUM, transposed},
    forward::{Heads, wdl_and_margin},
    ops::{Conv, Linear, Ops},
    parameters::{Algorithm, ParameterGroup},
};
