//! A convolution with its bias, skip and ReLU.

use rten_simd::ops::NumOps;
use rten_simd::{Isa, SimdOp};
use sparring_network::FoldedLayer;

use crate::matmul::{multiply, pack};
use crate::tensor::{Aligned, LANES, Tensor, padded};
use crate::tiles::{Axis, Strides};
use crate::winograd::kernel_transform;

/// How many tiles go through the products together. More would use each weight for longer, but push
/// the weights out of the second-level cache.
const TILES_AT_ONCE: usize = 16;

pub struct Convolution {
    /// For each point a packed matrix of inputs by outputs, both padded. A 1×1 kernel has one point.
    weights: Aligned,
    bias: Aligned,
    outputs: usize,
    /// Of the ranks and the files, for a 3×3 kernel.
    axes: Option<[Axis; 2]>,
}

impl Convolution {
    pub fn new(layer: &FoldedLayer, [ranks, files]: [Axis; 2]) -> Self {
        let (outputs, kernel, inputs) = (layer.shape[0], layer.shape[1], layer.shape[3]);
        // For each point, the share of each of the kernel's taps.
        let mut shares = vec![vec![1.0]];
        if kernel == 3 {
            let by_file = kernel_transform(files.points);
            let outer = |rank: [f32; 3]| {
                by_file.iter().map(move |file| rank.map(|r| file.map(|f| r * f)).concat())
            };
            shares = kernel_transform(ranks.points).into_iter().flat_map(outer).collect();
        }
        let size = padded(inputs) * padded(outputs);
        let mut taps = vec![0.0; kernel * kernel * size];
        for (index, &weight) in layer.weight.iter().enumerate() {
            let (output, tap) =
                (index / inputs / (kernel * kernel), index / inputs % (kernel * kernel));
            taps[tap * size + index % inputs * padded(outputs) + output] = weight;
        }
        let taps: Vec<f32> =
            taps.chunks(size).flat_map(|tap| pack(tap, padded(outputs))).copied().collect();
        let mut weights = Aligned::zeros(shares.len() * size);
        for (point, shares) in weights.chunks_mut(size).zip(shares) {
            for (tap, share) in taps.chunks(size).zip(shares) {
                point.iter_mut().zip(tap).for_each(|(sum, weight)| *sum += share * weight);
            }
        }
        let mut bias = Aligned::zeros(outputs);
        bias[..outputs].copy_from_slice(&layer.bias);
        Self { weights, bias, outputs, axes: (kernel == 3).then_some([ranks, files]) }
    }

    /// `relu(convolve(board) + bias + skip)`. The `skip` is a board, or a vector for every square.
    pub fn apply(&self, board: &Tensor, skip: Option<&Tensor>, scratch: &mut Aligned) -> Tensor {
        let mut output = Tensor::zeros(board.positions, board.squares, self.outputs);
        Application { layer: self, board, skip, scratch, output: &mut output }.dispatch();
        output
    }
}

struct Application<'a> {
    layer: &'a Convolution,
    board: &'a Tensor,
    skip: Option<&'a Tensor>,
    scratch: &'a mut Aligned,
    output: &'a mut Tensor,
}

impl SimdOp for Application<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        match self.layer.axes {
            Some(axes) => self.by_winograd(isa, axes),
            None => self.pointwise(isa),
        }
    }
}

impl Application<'_> {
    #[inline(always)]
    fn pointwise(self, isa: impl Isa) {
        let Self { layer, board, skip, output, .. } = self;
        for position in 0..board.positions {
            let output = output.position_mut(position);
            multiply(isa, board.position(position), &layer.weights, layer.bias.len(), output);
            activate(isa, output, &layer.bias, skip.map(|skip| skip.position(position)));
        }
    }

    #[inline(always)]
    fn by_winograd(self, isa: impl Isa, [ranks, files]: [Axis; 2]) {
        let Self { layer, board, skip, scratch, output } = self;
        let (inputs, outputs) = (board.width(), output.width());
        let (tiles, points) = (ranks.tiles * files.tiles, ranks.points * files.points);
        let (at_once, widest) = (TILES_AT_ONCE.div_ceil(tiles), inputs.max(outputs));
        // A slot is one point's matrix of `[positions, tiles, channels]`. The extra line keeps the slots
        // from competing for the same sets of the cache.
        let slot = at_once * tiles * widest + LANES;
        // One position, with squares along the ranks and points along the files.
        let halfway_len = ranks.squares * files.all_points() * widest;
        let needed = inputs + halfway_len + (points + 1) * slot;
        if scratch.len() < needed {
            *scratch = Aligned::zeros(needed);
        }
        let (zeros, rest) = scratch.split_at_mut(inputs);
        let (halfway, slots) = rest.split_at_mut(halfway_len);
        zeros.fill(0.0);
        let layout = |width| Layout { ranks, files, slot, width };

        for first in (0..board.positions).step_by(at_once) {
            let count = at_once.min(board.positions - first);
            for place in 0..count {
                let (source, at) = (board.position(first + place), layout(inputs));
                for rank in 0..ranks.squares {
                    let [squares, points] = at.along_files(rank);
                    files.to_points(isa, (source, squares), (halfway, points), zeros);
                }
                for file in at.file_points() {
                    let [squares, points] = at.along_ranks(place, file);
                    ranks.to_points(isa, (halfway, squares), (&mut slots[slot..], points), zeros);
                }
            }
            // Each product goes to the slot before its input, which has just become free.
            for (point, weights) in layer.weights.chunks_exact(inputs * outputs).enumerate() {
                let (product, input) = slots[point * slot..].split_at_mut(slot);
                multiply(isa, input, weights, outputs, &mut product[..count * tiles * outputs]);
            }
            for place in 0..count {
                let (target, at) = (output.position_mut(first + place), layout(outputs));
                for file in at.file_points() {
                    let [squares, points] = at.along_ranks(place, file);
                    ranks.to_squares(isa, (slots, points), (halfway, squares), outputs);
                }
                for rank in 0..ranks.squares {
                    let [squares, points] = at.along_files(rank);
                    files.to_squares(isa, (halfway, points), (target, squares), outputs);
                }
                activate(isa, target, &layer.bias, skip.map(|skip| skip.position(first + place)));
            }
        }
    }
}

/// Where the lines of a board lie, as squares and as points.
#[derive(Clone, Copy)]
struct Layout {
    ranks: Axis,
    files: Axis,
    slot: usize,
    width: usize,
}

impl Layout {
    /// One rank in a position, and halfway.
    #[inline(always)]
    fn along_files(self, rank: usize) -> [Strides; 2] {
        let Self { files, width, .. } = self;
        let start = rank * files.all_points() * width;
        [
            Strides::squares(rank * files.squares * width, width),
            Strides { start, entry: width, tile: files.points * width },
        ]
    }

    /// Each tile along the files, with each of its points.
    #[inline(always)]
    fn file_points(self) -> impl Iterator<Item = (usize, usize)> {
        let Axis { tiles, points, .. } = self.files;
        (0..tiles).flat_map(move |tile| (0..points).map(move |point| (tile, point)))
    }

    /// One of the [`Self::file_points`] halfway, and in the slots for the position at `place`.
    #[inline(always)]
    fn along_ranks(self, place: usize, (tile, point): (usize, usize)) -> [Strides; 2] {
        let Self { ranks, files, slot, width } = self;
        let start = point * slot + (place * ranks.tiles * files.tiles + tile) * width;
        [
            Strides::squares((tile * files.points + point) * width, files.all_points() * width),
            Strides { start, entry: files.points * slot, tile: files.tiles * width },
        ]
    }
}

/// Adds `bias` and `skip` to each square of one position, and applies ReLU.
#[inline(always)]
fn activate(isa: impl Isa, board: &mut [f32], bias: &[f32], skip: Option<&[f32]>) {
    let (ops, width) = (isa.f32(), bias.len());
    let skip_stride = if skip.is_some_and(|skip| skip.len() > width) { width } else { 0 };
    for (index, square) in board.chunks_exact_mut(width).enumerate() {
        let added = &skip.unwrap_or(bias)[index * skip_stride..][..width];
        let terms = bias.chunks_exact(ops.len()).zip(added.chunks_exact(ops.len()));
        for (vector, (bias, added)) in square.chunks_exact_mut(ops.len()).zip(terms) {
            let mut sum = ops.add(ops.load(vector), ops.load(bias));
            if skip.is_some() {
                sum = ops.add(sum, ops.load(added));
            }
            // In this order a NaN stays one, so that a diverged network is noticed.
            ops.store(ops.max(ops.zero(), sum), vector);
        }
    }
}
