//! A linear layer, of which any one output can be had alone.

use rten_simd::ops::NumOps;
use rten_simd::{Isa, SimdOp};
use sparring_network::FoldedLayer;

use crate::tensor::{Aligned, padded};

pub struct LinearLayer {
    /// `[outputs, padded(inputs)]`.
    weights: Aligned,
    bias: Vec<f32>,
}

impl LinearLayer {
    pub fn new(layer: &FoldedLayer) -> Self {
        let inputs = layer.weight.len() / layer.bias.len();
        let mut weights = Aligned::zeros(layer.bias.len() * padded(inputs));
        for (row, given) in weights.chunks_mut(padded(inputs)).zip(layer.weight.chunks(inputs)) {
            row[..inputs].copy_from_slice(given);
        }
        Self { weights, bias: layer.bias.clone() }
    }

    /// Fills `results` with what is `wanted`: each is a padded input, and the number of an output.
    pub fn apply<'a>(&self, wanted: impl Iterator<Item = (&'a [f32], usize)>, results: &mut [f32]) {
        Application { layer: self, wanted, results }.dispatch();
    }
}

struct Application<'a, W> {
    layer: &'a LinearLayer,
    wanted: W,
    results: &'a mut [f32],
}

impl<'a, W: Iterator<Item = (&'a [f32], usize)>> SimdOp for Application<'_, W> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let ops = isa.f32();
        for (result, (input, output)) in self.results.iter_mut().zip(self.wanted) {
            let weights = &self.layer.weights[output * input.len()..][..input.len()];
            let mut sum = ops.zero();
            for (x, w) in input.chunks_exact(ops.len()).zip(weights.chunks_exact(ops.len())) {
                sum = ops.mul_add(ops.load(x), ops.load(w), sum);
            }
            *result = ops.sum(sum) + self.layer.bias[output];
        }
    }
}
