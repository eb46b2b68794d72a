//! What follows each convolution.

use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::tensor::Tensor;

/// `relu(scale · x + bias + skip)`, with a scale and a bias for each padded channel.
#[derive(Clone, Copy)]
pub struct Activation<'a> {
    pub scale: &'a [f32],
    pub bias: &'a [f32],
    /// The skip connection: a board, or a vector that is added at every square.
    pub skip: Option<&'a Tensor>,
}

impl Activation<'_> {
    /// Applies the activation in place to the `board` of one `position`, with each scale times `factor`.
    #[inline(always)]
    pub fn apply(self, isa: impl Isa, board: &mut [f32], position: usize, factor: f32) {
        let ops = isa.f32();
        let width = self.bias.len();
        let skip = self.skip.map(|skip| skip.position(position));
        for channel in (0..width).step_by(ops.len()) {
            let scale = ops.mul(ops.load(&self.scale[channel..]), ops.splat(factor));
            let mut bias = ops.load(&self.bias[channel..]);
            if let Some(vector) = skip.filter(|skip| skip.len() < board.len()) {
                bias = ops.add(bias, ops.load(&vector[channel..]));
            }
            let skip = skip.filter(|skip| skip.len() == board.len());
            let mut at = channel;
            while let Some(vector) = board.get_mut(at..at + ops.len()) {
                let mut sum = ops.mul_add(ops.load(vector), scale, bias);
                if let Some(skip) = skip {
                    sum = ops.add(sum, ops.load(&skip[at..at + ops.len()]));
                }
                // With its operands in this order `max` keeps a NaN, so that a diverged network is noticed.
                ops.store(ops.max(ops.zero(), sum), vector);
                at += width;
            }
        }
    }
}
