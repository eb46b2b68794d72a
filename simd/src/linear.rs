//! A linear layer that can compute single outputs, so that only legal moves need a logit.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use crate::tensor::Tensor;

pub struct LinearLayer {
    /// A vector for each output.
    pub weights: Tensor,
    pub bias: Vec<f32>,
}

/// One output of the layer, at one square of one position. A vector has only square 0.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub position: usize,
    pub square: usize,
    pub output: usize,
}

impl Wanted {
    /// The logit of an `action`.
    #[inline(always)]
    pub fn action(position: usize, action: u16, move_planes: usize) -> Self {
        let square = action / move_planes as u16;
        let plane = action % move_planes as u16;
        Self { position, square: square.into(), output: plane.into() }
    }

    /// Yields every output of the vector of each position.
    #[inline(always)]
    pub fn all(positions: usize, outputs: usize) -> impl Iterator<Item = Self> {
        let of =
            move |position| (0..outputs).map(move |output| Self { position, square: 0, output });
        (0..positions).flat_map(of)
    }

    /// Where its input starts in `tensor`.
    #[inline(always)]
    pub fn start(self, tensor: &Tensor) -> usize {
        (self.position * tensor.squares + self.square) * tensor.width()
    }
}

impl LinearLayer {
    /// `weights` are `[outputs, inputs]`.
    pub fn new(weights: &[f32], bias: &[f32]) -> Self {
        Self { weights: Tensor::new(weights, 1, weights.len() / bias.len()), bias: bias.into() }
    }

    /// Appends the `wanted` outputs to `results`.
    pub fn apply(
        &self,
        input: &Tensor,
        wanted: impl Iterator<Item = Wanted>,
        results: &mut Vec<f32>,
    ) {
        Application { layer: self, input, wanted, results }.dispatch();
    }
}

struct Application<'a, W> {
    layer: &'a LinearLayer,
    input: &'a Tensor,
    wanted: W,
    results: &'a mut Vec<f32>,
}

impl<W: Iterator<Item = Wanted>> SimdOp for Application<'_, W> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        let width = self.input.width();
        let inputs = &self.input.values[..];
        let weights = &self.layer.weights.values[..];
        for wanted in self.wanted {
            let input = inputs[wanted.start(self.input)..][..width].chunks_exact(ops.len());
            let mut sum = ops.zero();
            for (x, w) in
                input.zip(weights[wanted.output * width..][..width].chunks_exact(ops.len()))
            {
                sum = ops.mul_add(ops.load(x), ops.load(w), sum);
            }
            self.results.push(ops.sum(sum) + self.layer.bias[wanted.output]);
        }
    }
}

/// Unlike `max`, this keeps a NaN.
pub fn relu(input: &mut Tensor) {
    input.values.iter_mut().for_each(|x| *x = if *x < 0.0 { 0.0 } else { *x });
}
