//! The product of activations with a matrix of weights.

use std::ops::Range;

use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::tensor::LANES;

/// How far ahead of their use weights are fetched, in numbers. A network's weights fit no cache
/// near the core.
const PREFETCH_DISTANCE: usize = 1024;

/// Splits the columns into panels, each as wide as the registers can sum at once.
pub fn panels(columns: usize) -> impl Iterator<Item = Range<usize>> {
    let panel_from = move |start: usize| {
        let lines = match (columns - start) / LANES {
            4 => 2,
            left => left.min(3),
        };
        (lines > 0).then_some(start..start + lines * LANES)
    };
    std::iter::successors(panel_from(0), move |last| panel_from(last.end))
}

/// Yields the row and columns of each run of a matrix that is packed for [`multiply`]: panel by panel, each in
/// row-major order. Both dimensions must be multiples of [`LANES`].
pub fn packed_order(rows: usize, columns: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    panels(columns).flat_map(move |panel| (0..rows).map(move |row| (row, panel.clone())))
}

/// Computes `output = input · weights`. The `weights` are [packed](packed_order), and the others row-major.
#[inline(always)]
pub fn multiply(isa: impl Isa, input: &[f32], weights: &[f32], columns: usize, output: &mut [f32]) {
    let depth = weights.len() / columns;
    for panel in panels(columns) {
        let weights = &weights[panel.start * depth..panel.end * depth];
        let output = &mut output[panel.start..];
        match (panel.len() / LANES, isa.f32().len() == LANES) {
            (1, true) => multiply_panel::<LANES, 1>(isa, input, weights, columns, output),
            (1, false) => multiply_panel::<LANES, 2>(isa, input, weights, columns, output),
            (2, _) => multiply_panel::<{ 2 * LANES }, 2>(isa, input, weights, columns, output),
            _ => multiply_panel::<{ 3 * LANES }, 3>(isa, input, weights, columns, output),
        }
    }
}

/// `VECTORS` of the panel's `WIDTH` columns are summed at once. The output's rows are `stride` apart.
#[inline(always)]
fn multiply_panel<const WIDTH: usize, const VECTORS: usize>(
    isa: impl Isa,
    input: &[f32],
    weights: &[f32],
    stride: usize,
    output: &mut [f32],
) {
    let input = input.as_chunks().0;
    let weights = weights.as_chunks::<WIDTH>().0.as_chunks().0;
    let rows = output.len().div_ceil(stride);
    let lanes = isa.f32().len();
    for column in (0..WIDTH).step_by(VECTORS * lanes) {
        let mut row = 0;
        while row < rows {
            let input = &input[row * weights.len()..];
            let output = &mut output[row * stride..];
            let block = Block::<WIDTH, VECTORS> { input, weights, column, stride, output };
            row += match rows - row {
                // The widest vectors come with 32 registers, and others may have 16.
                8.. if lanes == LANES => block.compute::<8>(isa),
                4.. => block.compute::<4>(isa),
                _ => block.compute::<1>(isa),
            };
        }
    }
}

/// A part of the output that is summed in registers. Arrays of fixed size leave the inner loop
/// without bounds checks.
struct Block<'a, const WIDTH: usize, const VECTORS: usize> {
    input: &'a [[f32; LANES]],
    weights: &'a [[[f32; WIDTH]; LANES]],
    column: usize,
    stride: usize,
    output: &'a mut [f32],
}

impl<const WIDTH: usize, const VECTORS: usize> Block<'_, WIDTH, VECTORS> {
    /// Does the first `ROWS` rows, and returns that number.
    #[inline(always)]
    fn compute<const ROWS: usize>(self, isa: impl Isa) -> usize {
        let Self { input, weights, column, stride, output } = self;
        let ops = isa.f32();
        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        for (line, weights_of_line) in weights.iter().enumerate() {
            // In one array, the factors share one register for their address.
            let mut factors = [[0.0; LANES]; ROWS];
            for (row, factors) in factors.iter_mut().enumerate() {
                *factors = input[row * weights.len() + line];
            }
            for (inner, weights) in weights_of_line.iter().enumerate() {
                for ahead in (0..WIDTH).step_by(LANES) {
                    ops.prefetch(weights.as_ptr().wrapping_add(PREFETCH_DISTANCE + ahead));
                }
                let weights = ops.load_many::<VECTORS>(&weights[column..]);
                for (factors, sums) in factors.iter().zip(&mut sums) {
                    let factor = ops.splat(factors[inner]);
                    for (sum, &weight) in sums.iter_mut().zip(&weights) {
                        *sum = ops.mul_add(factor, weight, *sum);
                    }
                }
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            let output = &mut output[row * stride + column..][..VECTORS * ops.len()];
            for (vector, &sum) in sums.iter().enumerate() {
                ops.store(sum, &mut output[vector * ops.len()..]);
            }
        }
        ROWS
    }
}
