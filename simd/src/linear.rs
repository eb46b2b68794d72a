//! A linear layer, of which any one output can be had alone.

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
        let (square, plane) = (action / move_planes as u16, action % move_planes as u16);
        Self { position, square: square.into(), output: plane.into() }
    }

    /// Every output of each of so many vectors.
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

    /// Appends what is `wanted` to `results`.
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
        let (ops, width) = (isa.f32(), self.input.width());
        let (inputs, weights) = (&self.input.values[..], &self.layer.weights.values[..]);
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
