//! The network on a CPU's vector units, without libtorch.
//!
//! General libraries convolve small boards directly, and pass over memory once for each operation.
//! This does less instead: 3×3 convolutions go by Winograd's method, in f32 or int16, or directly in int8, each is fused with what
//! follows it, and only legal moves get a logit.
//!
//! It is for Sparring's own crates, and may change in any release.

mod activation;
mod convolution;
mod int16;
mod int8;
mod linear;
mod matmul;
mod network;
mod pooling;
mod quantisation;
mod tensor;
mod tiles;
mod tiling;
mod training;
mod winograd;

pub use network::SimdNetwork;
pub use quantisation::Quantisation;
pub use training::{Gradient, SimdBackprop};

use rten_simd::{Isa, SimdOp};

/// Runs `work` compiled for the widest vectors of this CPU. It must be `#[inline(always)]`.
fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    struct Work<F>(F);

    impl<R, F: FnOnce() -> R> SimdOp for Work<F> {
        type Output = R;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> R {
            self.0()
        }
    }
    Work(work).dispatch()
}
