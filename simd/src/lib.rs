//! The network on a CPU's vector units, in f32 and without libtorch.
//!
//! General libraries convolve small boards directly, already near the core's peak. This does less
//! arithmetic instead: 3×3 convolutions go by Winograd's method, and only legal moves get a logit.
//!
//! It is for Sparring's own crates, and may change in any release.

mod convolution;
mod linear;
mod matmul;
mod network;
mod tensor;
mod tiles;
mod winograd;

pub use network::SimdNetwork;
