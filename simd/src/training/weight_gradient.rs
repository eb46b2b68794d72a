//! The gradient of a convolution's weights. At each of Winograd's points it is one matrix product: the
//! output's gradient, transposed, times the input.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use crate::matmul::panels;
use crate::tensor::{Aligned, LANES, Tensor, add_scaled};
use crate::tiling::Tiling;

/// More tiles would load and store the sums less often, but push them out of the second-level cache.
const TILES_AT_ONCE: usize = 32;

/// Computes the gradient as `[outputs, kernel, kernel, inputs]`.
pub struct WeightGradient<'a> {
    pub board: &'a Tensor,
    /// The gradient of the convolution's output.
    pub gradient: &'a Tensor,
    pub kernel: usize,
    pub tiling: Tiling,
    pub scratch: &'a mut Aligned,
}

impl SimdOp for WeightGradient<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Vec<f32> {
        let Self { board, gradient, kernel, tiling, .. } = self;
        let width = board.width();
        let size = board.width() * gradient.width();
        let shares = tiling.shares(kernel);
        let mut points = Aligned::zeros(shares.len() * size);
        if kernel == 3 {
            self.add_by_winograd(isa, &mut points);
        } else {
            for at in 0..board.positions {
                add_product(isa, gradient.position(at), board.position(at), width, &mut points);
            }
        }
        let mut taps = Aligned::zeros(kernel * kernel * size);
        for (point, shares) in points.chunks(size).zip(&shares) {
            for (tap, &share) in taps.chunks_mut(size).zip(shares) {
                if share != 0.0 {
                    add_scaled(tap, share, point);
                }
            }
        }
        let mut weights = Vec::with_capacity(taps.len());
        for output in 0..gradient.channels {
            for tap in taps.chunks(size) {
                weights.extend_from_slice(&tap[output * width..][..board.channels]);
            }
        }
        weights
    }
}

impl WeightGradient<'_> {
    /// `points` are `[points, padded outputs, padded inputs]`.
    #[inline(always)]
    fn add_by_winograd(self, isa: impl Isa, points: &mut [f32]) {
        let Self { board, gradient, tiling, scratch, .. } = self;
        let inputs = board.width();
        let outputs = gradient.width();
        let at_once = TILES_AT_ONCE.div_ceil(tiling.tiles());
        let (mut transform, slots) =
            tiling.transform(scratch, [2 * tiling.points(), at_once, inputs.max(outputs)]);
        let slot = transform.slot;
        let (of_inputs, of_outputs) = slots.split_at_mut(tiling.points() * slot);
        for first in (0..board.positions).step_by(at_once) {
            let positions = first..board.positions.min(first + at_once);
            let tiles = positions.len() * tiling.tiles();
            for (place, position) in positions.enumerate() {
                transform.fill_slots::<false>(isa, board.position(position), (of_inputs, place));
                transform.fill_slots::<true>(isa, gradient.position(position), (of_outputs, place));
            }
            for (point, sums) in points.chunks_mut(inputs * outputs).enumerate() {
                let left = &of_outputs[point * slot..][..tiles * outputs];
                add_product(isa, left, &of_inputs[point * slot..][..tiles * inputs], inputs, sums);
            }
        }
    }
}

/// Computes `sums += leftᵀ · right`. All are row-major, and `right` and `sums` are `columns` wide.
#[inline(always)]
fn add_product(isa: impl Isa, left: &[f32], right: &[f32], columns: usize, sums: &mut [f32]) {
    let mut product = Product { left, right, columns, sums };
    for panel in panels(columns) {
        // The widest vectors come with 32 registers, and others may have 16.
        match (isa.f32().len() == LANES, panel.len() / LANES) {
            (true, 3) => product.add::<8, 3>(isa, panel),
            (true, 2) => product.add::<8, 2>(isa, panel),
            (true, _) => product.add::<8, 1>(isa, panel),
            (false, 3) => product.add::<4, 3>(isa, panel),
            (false, _) => product.add::<4, 2>(isa, panel),
        }
    }
}

struct Product<'a> {
    left: &'a [f32],
    right: &'a [f32],
    columns: usize,
    sums: &'a mut [f32],
}

impl Product<'_> {
    /// Does a `panel` of the sums, in blocks of `ROWS` by `VECTORS` that stay in registers.
    #[inline(always)]
    fn add<const ROWS: usize, const VECTORS: usize>(
        &mut self,
        isa: impl Isa,
        panel: std::ops::Range<usize>,
    ) {
        let Self { left, right, columns, .. } = *self;
        let ops = isa.f32();
        let rows = self.sums.len() / columns;
        for column in panel.step_by(VECTORS * ops.len()) {
            for (index, block) in self.sums.chunks_mut(ROWS * columns).enumerate() {
                let mut sums = [[ops.zero(); VECTORS]; ROWS];
                for (row, sums) in sums.iter_mut().enumerate() {
                    *sums = ops.load_many(&block[row * columns + column..]);
                }
                for (left, right) in left.chunks_exact(rows).zip(right.chunks_exact(columns)) {
                    let vectors = ops.load_many::<VECTORS>(&right[column..]);
                    for (sums, &factor) in sums.iter_mut().zip(&left[index * ROWS..][..ROWS]) {
                        for (sum, &vector) in sums.iter_mut().zip(&vectors) {
                            *sum = ops.mul_add(ops.splat(factor), vector, *sum);
                        }
                    }
                }
                for (row, sums) in sums.iter().enumerate() {
                    let block = &mut block[row * columns + column..][..VECTORS * ops.len()];
                    for (vector, &sum) in sums.iter().enumerate() {
                        ops.store(sum, &mut block[vector * ops.len()..]);
                    }
                }
            }
        }
    }
}
