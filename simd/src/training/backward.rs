use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use sparring_network::Conv;

use super::batch_norm::NormaliseBackward;
use super::tape::{Id, Operation, PLANES, Step, Tape};
use super::weight_gradient::WeightGradient;
use crate::convolution::Convolution;
use crate::linear::{LinearLayer, Wanted};
use crate::tensor::{Tensor, add_scaled};
use crate::vectorised;

/// The gradient of each value so far, by its [`Id`].
struct Gradients(Vec<Option<Tensor>>);

impl Gradients {
    fn of(&mut self, id: Id, value: &Tensor) -> &mut Tensor {
        self.0[id].get_or_insert_with(|| value.zeros_like())
    }

    /// A vector that was added at every square gets the sum over the squares.
    fn add(&mut self, id: Id, value: &Tensor, term: Tensor) {
        if self.0[id].is_none() && value.squares == term.squares {
            self.0[id] = Some(term);
            return;
        }
        let sum = self.of(id, value);
        vectorised(
            #[inline(always)]
            || {
                for position in 0..sum.positions {
                    let sum = sum.position_mut(position);
                    for part in term.position(position).chunks(sum.len()) {
                        add_scaled(sum, 1.0, part);
                    }
                }
            },
        );
    }
}

impl Tape<'_> {
    /// Backpropagates from the gradient of each of the `heads`, and returns the finished [`Tape::result`].
    pub(super) fn backward(mut self, heads: impl Iterator<Item = (Id, Vec<f32>)>) -> Vec<f32> {
        let mut gradients = Gradients(self.values.iter().map(|_| None).collect());
        for (head, gradient) in heads {
            gradients.0[head] = Some(Tensor::new(&gradient, 1, self.values[head].channels));
        }
        while let Some((step, output)) = self.steps.pop().zip(self.values.pop()) {
            if let Some(gradient) = gradients.0.pop().flatten() {
                self.step_back(step, &output, gradient, &mut gradients);
            }
        }
        self.result
    }

    fn step_back(
        &mut self,
        Step { input, operation }: Step,
        output: &Tensor,
        mut gradient: Tensor,
        gradients: &mut Gradients,
    ) {
        let value = &self.values[input];
        match operation {
            Operation::ConvRelu { layer, skip, mut convolved, statistics } => {
                let backward = NormaliseBackward {
                    output,
                    gradient: &mut gradient,
                    convolved: &mut convolved,
                    statistics: &statistics,
                    gamma: self.tensor(&layer.name, "scale"),
                };
                let [gamma, beta] = backward.dispatch();
                self.write(&layer.name, "scale", &gamma);
                self.write(&layer.name, "bias", &beta);
                if let Some(skip) = skip {
                    gradients.add(skip, &self.values[skip], gradient);
                }
                self.convolve_back(&layer, input, &convolved, gradients);
            }
            Operation::Linear(layer) => {
                let backward = LinearBackward {
                    layer: &self.linear_layer(&layer),
                    input: value,
                    wanted: &self.wanted(&layer, value.positions),
                    gradient: &gradient.unpadded(),
                    input_gradient: gradients.of(input, value),
                };
                let LinearLayer { weights, bias } = backward.dispatch();
                self.write(&layer.name, "weight", &weights.unpadded());
                self.write(&layer.name, "bias", &bias);
            }
            Operation::Relu => {
                for (slope, &output) in gradient.values.iter_mut().zip(&*output.values) {
                    *slope = if output > 0.0 { *slope } else { 0.0 };
                }
                gradients.add(input, value, gradient);
            }
            Operation::GlobalPool => pool_back(value, output, gradient, gradients.of(input, value)),
        }
    }

    fn convolve_back(
        &mut self,
        layer: &Conv,
        input: Id,
        gradient: &Tensor,
        gradients: &mut Gradients,
    ) {
        let Conv { name, kernel, outputs, .. } = layer;
        let tiling = self.network.tiling;
        let board = &self.values[input];
        let kernel = *kernel;
        if input != PLANES {
            let weights = self.tensor(name, "weight");
            let size = [*outputs, kernel, board.channels];
            let transposed = Convolution::transposed(weights, size, tiling);
            gradients.add(input, board, transposed.apply(gradient, None, &mut self.scratch));
        }
        let weights =
            WeightGradient { board, gradient, kernel, tiling, scratch: &mut self.scratch }
                .dispatch();
        self.write(name, "weight", &weights);
    }
}

/// A mean's gradient is shared among the squares. A maximum's goes to the first square that has it.
fn pool_back(board: &Tensor, pooled: &Tensor, mut gradient: Tensor, board_gradient: &mut Tensor) {
    let channels = board.channels;
    let width = board.width();
    let share = 1.0 / board.squares as f32;
    vectorised(
        #[inline(always)]
        || {
            for position in 0..board.positions {
                let maxima = &pooled.position(position)[channels..][..channels];
                let (of_means, rest) = gradient.position_mut(position).split_at_mut(channels);
                let of_maxima = &mut rest[..channels];
                let slopes = board_gradient.position_mut(position).chunks_mut(width);
                for (square, slopes) in board.position(position).chunks(width).zip(slopes) {
                    let square = &square[..channels];
                    let slopes = &mut slopes[..channels];
                    for at in 0..channels {
                        let taken =
                            if square[at] == maxima[at] { 1.0 } else { 0.0 } * of_maxima[at];
                        of_maxima[at] -= taken;
                        slopes[at] += share * of_means[at] + taken;
                    }
                }
            }
        },
    );
}

/// Adds to the `input_gradient`, and returns the gradient of the layer's weights and bias.
struct LinearBackward<'a> {
    layer: &'a LinearLayer,
    input: &'a Tensor,
    wanted: &'a [Wanted],
    /// The gradient of each `wanted` output.
    gradient: &'a [f32],
    input_gradient: &'a mut Tensor,
}

impl SimdOp for LinearBackward<'_> {
    type Output = LinearLayer;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> LinearLayer {
        let Self { layer, input, wanted, gradient, input_gradient } = self;
        let ops = isa.f32();
        let mut weights = layer.weights.zeros_like();
        let mut bias = vec![0.0; layer.bias.len()];
        for (&wanted, &slope) in wanted.iter().zip(gradient) {
            if slope == 0.0 {
                continue;
            }
            let start = wanted.start(input);
            let output = wanted.output;
            bias[output] += slope;
            for (sums, factors) in [
                (weights.position_mut(output), &input.values[start..]),
                (&mut input_gradient.values[start..], layer.weights.position(output)),
            ] {
                for (sum, x) in
                    sums.chunks_exact_mut(ops.len()).zip(factors.chunks_exact(ops.len()))
                {
                    ops.store(ops.mul_add(ops.splat(slope), ops.load(x), ops.load(sum)), sum);
                }
            }
        }
        LinearLayer { weights, bias }
    }
}
