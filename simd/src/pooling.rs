//! Global pooling: each channel's mean over the board, then each one's maximum.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use crate::tensor::{Aligned, Tensor};

/// The board must not be negative.
pub struct Pooling<'a>(pub &'a Tensor);

impl SimdOp for Pooling<'_> {
    type Output = Tensor;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Tensor {
        let Self(board) = self;
        let ops = isa.f32();
        let Tensor { positions, squares, channels, .. } = *board;
        let mut pooled = Tensor::zeros(positions, 1, 2 * channels);
        let [mut means, mut maxima] = [channels; 2].map(Aligned::zeros);
        for position in 0..positions {
            for channel in (0..board.width()).step_by(ops.len()) {
                let mut sum = ops.zero();
                let mut highest = ops.zero();
                for square in board.position(position).chunks(board.width()) {
                    let x = ops.load(&square[channel..]);
                    sum = ops.add(sum, x);
                    highest = ops.max(highest, x);
                }
                ops.store(ops.mul(sum, ops.splat(1.0 / squares as f32)), &mut means[channel..]);
                ops.store(highest, &mut maxima[channel..]);
            }
            let vector = pooled.position_mut(position);
            vector[..channels].copy_from_slice(&means[..channels]);
            vector[channels..2 * channels].copy_from_slice(&maxima[..channels]);
        }
        pooled
    }
}
