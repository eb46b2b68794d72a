//! The network, described once.
//!
//! `forward.rs` and `blocks/` write the forward pass against the few operations of [`Ops`], which both backends
//! and the ONNX writer implement. Tracing the same pass gives the tensors' names and shapes, and from them the
//! initial weights, the optimiser's groups, growing and the folding of batch norm.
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
pub use folded::{Folded, FoldedLayer, NORM_EPSILON, NORM_MOMENTUM, transposed};
pub use forward::{Heads, wdl_and_margin};
pub use ops::{Conv, Linear, Ops};
pub use parameters::{Algorithm, Parameter, ParameterGroup, ParameterKind};
pub use weights::Weights;
