//! The passes through one strip of the accumulator and its part of the first layer.
//!
//! These are nearly all of the work. Strips share no weights, so each runs on its own thread.

use bytemuck::Zeroable;
use rten_simd::Isa;

use super::adam::{Adam, Step};
use super::batch::Batch;
use super::vectors::Vectors;
use crate::student::{ACTIVATION_SCALE, FIRST, Row, STRIP, Strip, WEIGHT_LIMIT, WEIGHT_SCALE};
use crate::{Variant, factors, features};

/// The optimiser's state for a strip, and its buffers.
pub struct StripTrainer {
    variant: Variant,
    adam: Adam,
    pub gradient: Vec<Row>,
    /// For each feature of one king's block, its weights on the way forward and their gradient on the way back.
    block: Vec<Row>,
    /// The clipped accumulator of each view of the batch.
    activations: Vec<Row>,
    /// For each sample, what this strip adds to the sums of the first layer.
    pub first_sums: Vec<[f32; FIRST]>,
}

impl StripTrainer {
    pub fn new(variant: Variant) -> Self {
        let rows = Strip::row_count(variant);
        Self {
            variant,
            adam: Adam::new(rows * STRIP),
            gradient: vec![Row::zeroed(); rows],
            block: vec![Row::zeroed(); features::block_size(variant)],
            activations: Vec::new(),
            first_sums: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn forward(&mut self, vectors: Vectors<impl Isa>, strip: &Strip, batch: &Batch) {
        let by_channel = first_layer(vectors, strip).map(|rows| transposed(&rows));
        let bias = strip.bias();
        self.activations.clear();
        self.first_sums.clear();
        self.first_sums.resize(batch.samples.len(), [0.0; FIRST]);
        for views in batch.by_king() {
            for (feature, weights) in self.block.iter_mut().enumerate() {
                let mut sum = Row::zeroed();
                for row in factors::rows(self.variant, views[0].king.into(), feature) {
                    vectors.add(&mut sum.0, &strip.rows[row].0);
                }
                vectors.round(&mut sum.0, ACTIVATION_SCALE);
                *weights = sum;
            }
            for view in views {
                let mut accumulator = bias;
                for &feature in batch.features(view) {
                    vectors.add(&mut accumulator.0, &self.block[usize::from(feature)].0);
                }
                vectors.clipped_relu(&mut accumulator.0);
                self.activations.push(accumulator);
            }
        }
        for (view, activations) in batch.views.iter().zip(&self.activations) {
            let weights = &by_channel[usize::from(view.side)];
            // Two sums are kept, so that an addition need not wait for the one before it.
            let mut even = self.first_sums[view.sample as usize];
            let mut odd = [0.0; FIRST];
            for channel in (0..STRIP).step_by(2) {
                vectors.add_scaled(&mut even, activations.0[channel], &weights[channel]);
                vectors.add_scaled(&mut odd, activations.0[channel + 1], &weights[channel + 1]);
            }
            vectors.add(&mut even, &odd);
            self.first_sums[view.sample as usize] = even;
        }
    }

    /// Adds to the gradient, given that of each sample's sums in the first layer.
    #[inline(always)]
    pub fn backward(
        &mut self,
        vectors: Vectors<impl Isa>,
        strip: &Strip,
        batch: &Batch,
        first_gradients: &[[f32; FIRST]],
    ) {
        let weights = first_layer(vectors, strip);
        let mut weight_gradients = [[Row::zeroed(); FIRST]; 2];
        let mut bias_gradient = Row::zeroed();
        let mut activations = self.activations.iter();
        for views in batch.by_king() {
            self.block.fill(Row::zeroed());
            for (view, activations) in views.iter().zip(&mut activations) {
                let side = usize::from(view.side);
                let outputs = &first_gradients[view.sample as usize];
                let mut gradient = Row::zeroed();
                for output in 0..FIRST {
                    vectors.add_scaled(&mut gradient.0, outputs[output], &weights[side][output].0);
                    vectors.add_scaled(
                        &mut weight_gradients[side][output].0,
                        outputs[output],
                        &activations.0,
                    );
                }
                vectors.pass_unclipped(&mut gradient.0, &activations.0);
                vectors.add(&mut bias_gradient.0, &gradient.0);
                for &feature in batch.features(view) {
                    vectors.add(&mut self.block[usize::from(feature)].0, &gradient.0);
                }
            }
            for (feature, gradient) in self.block.iter().enumerate() {
                for row in factors::rows(self.variant, views[0].king.into(), feature) {
                    vectors.add(&mut self.gradient[row].0, &gradient.0);
                }
            }
        }
        self.gradient[strip.bias_row()] = bias_gradient;
        self.gradient[strip.first_layer_row(0, 0)..]
            .copy_from_slice(weight_gradients.as_flattened());
    }

    #[inline(always)]
    pub fn update(&mut self, strip: &mut Strip, step: Step) {
        let weights = bytemuck::cast_slice_mut(&mut strip.rows);
        self.adam.update(weights, bytemuck::cast_slice_mut(&mut self.gradient), step, WEIGHT_LIMIT);
    }
}

/// Returns the rounded weights of the first layer, by side and output.
#[inline(always)]
fn first_layer(vectors: Vectors<impl Isa>, strip: &Strip) -> [[Row; FIRST]; 2] {
    let mut weights = [[Row::zeroed(); FIRST]; 2];
    let rows = weights.as_flattened_mut();
    rows.copy_from_slice(&strip.rows[strip.first_layer_row(0, 0)..]);
    for row in rows {
        vectors.round(&mut row.0, WEIGHT_SCALE);
    }
    weights
}

fn transposed(rows: &[Row; FIRST]) -> [[f32; FIRST]; STRIP] {
    std::array::from_fn(|channel| rows.map(|row| row.0[channel]))
}
