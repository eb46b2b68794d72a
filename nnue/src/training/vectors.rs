//! Arithmetic on short arrays, in the vectors of a CPU. The compiler does not find these reliably by itself.

use rten_simd::Isa;
use rten_simd::ops::{BitOps, FloatOps, NumOps};

/// The length of every array must be a multiple of 16, which is the widest vector.
#[derive(Clone, Copy)]
pub struct Vectors<I>(pub I);

impl<I: Isa> Vectors<I> {
    #[inline(always)]
    pub fn add<const N: usize>(self, sum: &mut [f32; N], values: &[f32; N]) {
        let ops = self.0.f32();
        for at in (0..N).step_by(ops.len()) {
            ops.store(ops.add(ops.load(&sum[at..]), ops.load(&values[at..])), &mut sum[at..]);
        }
    }

    #[inline(always)]
    pub fn add_scaled<const N: usize>(self, sum: &mut [f32; N], factor: f32, values: &[f32; N]) {
        let ops = self.0.f32();
        for at in (0..N).step_by(ops.len()) {
            let result =
                ops.mul_add(ops.splat(factor), ops.load(&values[at..]), ops.load(&sum[at..]));
            ops.store(result, &mut sum[at..]);
        }
    }

    /// Rounds each value to the nearest multiple of one over `scale`.
    #[inline(always)]
    pub fn round<const N: usize>(self, values: &mut [f32; N], scale: f32) {
        let ops = self.0.f32();
        for at in (0..N).step_by(ops.len()) {
            let steps = ops.round_ties_even(ops.mul(ops.load(&values[at..]), ops.splat(scale)));
            ops.store(ops.mul(steps, ops.splat(scale.recip())), &mut values[at..]);
        }
    }

    #[inline(always)]
    pub fn clipped_relu<const N: usize>(self, values: &mut [f32; N]) {
        let ops = self.0.f32();
        for at in (0..N).step_by(ops.len()) {
            ops.store(ops.clamp(ops.load(&values[at..]), ops.zero(), ops.one()), &mut values[at..]);
        }
    }

    /// The derivative of the clipped ReLU: no gradient passes an activation that was clipped.
    #[inline(always)]
    pub fn pass_unclipped<const N: usize>(self, gradient: &mut [f32; N], activations: &[f32; N]) {
        let ops = self.0.f32();
        for at in (0..N).step_by(ops.len()) {
            let activation = ops.load(&activations[at..]);
            let passed =
                ops.select(ops.load(&gradient[at..]), ops.zero(), ops.gt(activation, ops.zero()));
            let passed = ops.select(passed, ops.zero(), ops.lt(activation, ops.one()));
            ops.store(passed, &mut gradient[at..]);
        }
    }
}
