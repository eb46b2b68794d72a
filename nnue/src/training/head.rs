//! The passes through the small layers after the strips, and the loss.

use bytemuck::Zeroable;
use rten_simd::Isa;

use super::batch::{Batch, Sample};
use super::strip::StripTrainer;
use super::vectors::Vectors;
use crate::labels::expected_score;
use crate::student::{FIRST, Head, SECOND, dot, rounded};

/// The gradient of the head's weights over some samples, and the sum of their errors.
pub struct Totals {
    pub gradient: Head,
    /// An error is the absolute difference from the teacher's expected score.
    pub error: f32,
}

/// The head as one step computes with it.
pub struct HeadPass<'a> {
    head: Head,
    /// The second layer's weights, by output and then by input.
    transposed: [[f32; FIRST]; SECOND],
    batch: &'a Batch,
    strips: &'a [StripTrainer],
}

impl<'a> HeadPass<'a> {
    /// The `strips` must have made their forward pass over `batch`.
    pub fn new(head: &Head, batch: &'a Batch, strips: &'a [StripTrainer]) -> Self {
        let second_weights = head.second_weights.map(|weights| weights.map(rounded));
        let transposed = std::array::from_fn(|output| second_weights.map(|it| it[output]));
        Self { head: Head { second_weights, ..*head }, transposed, batch, strips }
    }

    /// Goes forward and back through the samples from `start` on, one for each of `first_gradients`. Those
    /// receive the gradient of the batch's mean loss by the sums of the first layer.
    #[inline(always)]
    pub fn run(
        &self,
        vectors: Vectors<impl Isa>,
        start: usize,
        first_gradients: &mut [[f32; FIRST]],
    ) -> Totals {
        let mut totals = Totals { gradient: Head::zeroed(), error: 0.0 };
        for (index, gradient) in (start..).zip(first_gradients) {
            *gradient = self.one_sample(vectors, index, &mut totals);
        }
        totals
    }

    #[inline(always)]
    fn one_sample(
        &self,
        vectors: Vectors<impl Isa>,
        index: usize,
        totals: &mut Totals,
    ) -> [f32; FIRST] {
        let Self { head, batch, .. } = self;
        let Sample { logit: label, scaling, views } = batch.samples[index];
        let features = views.map(|view| batch.features(&batch.views[view]));

        let mut first = head.first_bias;
        for strip in self.strips {
            vectors.add(&mut first, &strip.first_sums[index]);
        }
        vectors.clipped_relu(&mut first);
        let mut second = head.second_bias;
        for (&input, weights) in first.iter().zip(&head.second_weights) {
            vectors.add_scaled(&mut second, input, weights);
        }
        vectors.clipped_relu(&mut second);
        let layers = head.output_bias + dot(&second, &head.output_weights);
        let [own, opposing] = features
            .map(|features| features.iter().map(|&it| head.linear[usize::from(it)]).sum::<f32>());
        let logit = scaling.layers * layers + scaling.linear * (own - opposing) / 2.0;

        // The loss is the cross-entropy of the expected score, whose derivative by the logit is the miss.
        let miss = expected_score(logit) - expected_score(label);
        totals.error += miss.abs();
        let logit_gradient = miss / batch.samples.len() as f32;

        let gradient = &mut totals.gradient;
        for (features, sign) in features.into_iter().zip([1.0, -1.0]) {
            for &feature in features {
                gradient.linear[usize::from(feature)] +=
                    sign * logit_gradient * scaling.linear / 2.0;
            }
        }
        let output_gradient = logit_gradient * scaling.layers;
        gradient.output_bias += output_gradient;
        vectors.add_scaled(&mut gradient.output_weights, output_gradient, &second);
        let mut second_gradient = [0.0; SECOND];
        vectors.add_scaled(&mut second_gradient, output_gradient, &head.output_weights);
        vectors.pass_unclipped(&mut second_gradient, &second);
        vectors.add(&mut gradient.second_bias, &second_gradient);
        for (&input, weights) in first.iter().zip(&mut gradient.second_weights) {
            vectors.add_scaled(weights, input, &second_gradient);
        }
        let mut first_gradient = [0.0; FIRST];
        for (&output, weights) in second_gradient.iter().zip(&self.transposed) {
            vectors.add_scaled(&mut first_gradient, output, weights);
        }
        vectors.pass_unclipped(&mut first_gradient, &first);
        vectors.add(&mut gradient.first_bias, &first_gradient);
        first_gradient
    }
}
