//! Batch norm (Ioffe and Szegedy, 2015), fused with the skip and the ReLU after it:
//! `y = relu(γ · ẑ + β + skip)`, where `ẑ = (z − mean) / deviation` in each channel.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use sparring_network::NORM_EPSILON;

use crate::activation::Activation;
use crate::tensor::{Aligned, Tensor};

/// The statistics of each padded channel, over all squares of a batch.
pub struct Statistics {
    pub mean: Aligned,
    pub unbiased_variance: Aligned,
    inverse_deviation: Aligned,
}

fn per_channel(channels: usize, value: impl Fn(usize) -> f32) -> Aligned {
    Aligned::padded_copy(&(0..channels).map(value).collect::<Vec<_>>())
}

pub struct Measure<'a>(pub &'a Tensor);

impl SimdOp for Measure<'_> {
    type Output = Statistics;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Statistics {
        let Self(z) = self;
        let ops = isa.f32();
        let channels = z.channels;
        let count = (z.positions * z.squares) as f32;
        // The sums are of differences from the first square, since a large mean would cancel the variance away.
        let origin = &z.values[..z.width()];
        let [mut sums, mut squares] = [channels; 2].map(Aligned::zeros);
        for position in 0..z.positions {
            for channel in (0..z.width()).step_by(ops.len()) {
                let mut sum = ops.zero();
                let mut squared = ops.zero();
                for square in z.position(position).chunks(z.width()) {
                    let distance =
                        ops.sub(ops.load(&square[channel..]), ops.load(&origin[channel..]));
                    sum = ops.add(sum, distance);
                    squared = ops.mul_add(distance, distance, squared);
                }
                add_to(ops, &mut sums[channel..], sum);
                add_to(ops, &mut squares[channel..], squared);
            }
        }
        let variance = |at: usize| (squares[at] / count - (sums[at] / count).powi(2)).max(0.0);
        Statistics {
            mean: per_channel(channels, |at| origin[at] + sums[at] / count),
            unbiased_variance: per_channel(channels, |at| variance(at) * count / (count - 1.0)),
            inverse_deviation: per_channel(channels, |at| {
                (variance(at) + NORM_EPSILON).sqrt().recip()
            }),
        }
    }
}

#[inline(always)]
fn add_to<O: NumOps<f32>>(ops: O, sum: &mut [f32], term: O::Simd) {
    ops.store(ops.add(ops.load(sum), term), sum);
}

/// Computes `y` from the convolution's output `z`.
pub struct Normalise<'a> {
    pub convolved: &'a Tensor,
    pub statistics: &'a Statistics,
    pub gamma: &'a [f32],
    pub beta: &'a [f32],
    pub skip: Option<&'a Tensor>,
}

impl SimdOp for Normalise<'_> {
    type Output = Tensor;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Tensor {
        let Self { convolved: z, statistics, gamma, beta, skip } = self;
        let scale = &per_channel(z.channels, |at| gamma[at] * statistics.inverse_deviation[at]);
        let bias = &per_channel(z.channels, |at| beta[at] - scale[at] * statistics.mean[at]);
        let mut y = Tensor::recycled(z.positions, z.squares, z.channels);
        for position in 0..z.positions {
            let board = y.position_mut(position);
            board.copy_from_slice(z.position(position));
            Activation { scale, bias, skip }.apply(isa, board, position, 1.0);
        }
        y
    }
}

/// With `g` the gradient before the ReLU, gives the gradients of γ and β: `Σ g · ẑ` and `Σ g`.
pub struct NormaliseBackward<'a> {
    pub output: &'a Tensor,
    /// The gradient of `y`. It is overwritten with `g`, which is also the skip connection's gradient.
    pub gradient: &'a mut Tensor,
    /// This is `z`. It is overwritten with its gradient, `γ / deviation · (g − mean(g) − ẑ · mean(g · ẑ))`.
    pub convolved: &'a mut Tensor,
    pub statistics: &'a Statistics,
    pub gamma: &'a [f32],
}

impl SimdOp for NormaliseBackward<'_> {
    type Output = [Aligned; 2];

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> [Aligned; 2] {
        let Self { output: y, gradient, convolved, statistics, gamma } = self;
        let ops = isa.f32();
        let Statistics { mean, inverse_deviation, .. } = statistics;
        let channels = y.channels;
        let width = y.width();
        let count = (y.positions * y.squares) as f32;
        let [mut products, mut of_beta] = [channels; 2].map(Aligned::zeros);
        for position in 0..y.positions {
            let y = y.position(position);
            let z = convolved.position(position);
            let gradient = gradient.position_mut(position);
            for channel in (0..width).step_by(ops.len()) {
                let mut product = ops.zero();
                let mut sum = ops.zero();
                let mean = ops.load(&mean[channel..]);
                for at in (channel..y.len()).step_by(width) {
                    let is_active = ops.gt(ops.load(&y[at..]), ops.zero());
                    let g = ops.select(ops.load(&gradient[at..]), ops.zero(), is_active);
                    ops.store(g, &mut gradient[at..]);
                    sum = ops.add(sum, g);
                    product = ops.mul_add(g, ops.sub(ops.load(&z[at..]), mean), product);
                }
                add_to(ops, &mut products[channel..], product);
                add_to(ops, &mut of_beta[channel..], sum);
            }
        }
        let of_gamma = per_channel(channels, |at| products[at] * inverse_deviation[at]);

        // The gradient of z is by_g · g + by_z · z + offset.
        let by_g = per_channel(channels, |at| gamma[at] * inverse_deviation[at]);
        let by_z =
            per_channel(channels, |at| -by_g[at] * inverse_deviation[at] * of_gamma[at] / count);
        let offset =
            per_channel(channels, |at| -by_g[at] * of_beta[at] / count - by_z[at] * mean[at]);
        for position in 0..y.positions {
            let g = gradient.position(position);
            let z = convolved.position_mut(position);
            for channel in (0..width).step_by(ops.len()) {
                let by_g = ops.load(&by_g[channel..]);
                let by_z = ops.load(&by_z[channel..]);
                let offset = ops.load(&offset[channel..]);
                for at in (channel..g.len()).step_by(width) {
                    let from_z = ops.mul_add(by_z, ops.load(&z[at..]), offset);
                    ops.store(ops.mul_add(by_g, ops.load(&g[at..]), from_z), &mut z[at..]);
                }
            }
        }
        [of_gamma, of_beta]
    }
}
