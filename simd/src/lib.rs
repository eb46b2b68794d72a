//! The backend for a CPU: the network on its vector units, without libtorch.
//!
//! General libraries convolve small boards directly, and pass over memory once for each operation.
//! This does less instead: 3×3 convolutions go by Winograd's method in f32 or int16, or directly in
//! int8. Each is fused with what follows it, and only legal moves get a logit.

mod activation;
mod backend;
mod check;
mod convolution;
#[cfg(test)]
#[path = "../../tests/golden/pytorch.rs"]
mod golden;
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

pub use backend::{Simd, evaluators};
pub use check::check_kernels;
pub use network::SimdNetwork;
pub use quantisation::Quantisation;
pub use training::{Gradient, Layout};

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
