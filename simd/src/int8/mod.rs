//! A convolution in int8, with dynamic quantisation.
//!
//! Weights have a scale for each output channel. Each position's input gets a scale of its own, from
//! its largest number, so nothing is clipped and nothing needs calibrating. Outputs are f32 again.

mod product;

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};
use sparring_games::Shape;

pub use self::product::int8_is_fast;
use self::product::{BLOCK, Block, GROUP, Product};
use crate::activation::Activation;
use crate::tensor::{Aligned, LANES, Tensor, padded};

pub struct Int8Convolution {
    /// The bytes of [`Product::weights`].
    weights: Aligned,
    outputs: usize,
    /// The side of the convolution's kernel.
    side: usize,
    files: usize,
    blocks: Vec<Block>,
    /// The lengths, in [`GROUP`]s, of one rank and of the whole quantised board, with its border of zeros.
    rank_len: usize,
    board_len: usize,
}

impl Int8Convolution {
    /// `weights` are `[outputs, side, side, inputs]`. Writes each output's quantisation scale to `scales`.
    pub fn new(
        weights: &[f32],
        [outputs, side, inputs]: [usize; 3],
        shape: &Shape,
        scales: &mut [f32],
    ) -> Self {
        let groups = padded(inputs) / GROUP;
        let levels = f32::from(i8::MAX);
        let depth = side * side * groups;
        let mut packed = Aligned::zeros(depth * padded(outputs));
        let bytes: &mut [[i8; GROUP]] = bytemuck::cast_slice_mut(&mut packed);
        for (output, weights) in weights.chunks(side * side * inputs).enumerate() {
            let largest = weights.iter().fold(f32::MIN_POSITIVE, |most, w| most.max(w.abs()));
            scales[output] = largest / levels;
            for (tap, weights) in weights.chunks(inputs).enumerate() {
                for (input, weight) in weights.iter().enumerate() {
                    let row = output / LANES * depth + tap * groups + input / GROUP;
                    bytes[row * LANES + output % LANES][input % GROUP] =
                        (weight / largest * levels).round() as i8;
                }
            }
        }
        let files = shape.files;
        let rank_len = (shape.files + side - 1) * groups;
        let block = |first: usize| {
            let last = (first + BLOCK).min(shape.squares()) - 1;
            let border = side / 2;
            let start = |at: usize| at / files * rank_len + at % files * groups;
            Block {
                starts: std::array::from_fn(|index| start(last.min(first + index))),
                ranks: border.saturating_sub(last / files)
                    ..side.min(border + shape.ranks - first / files),
            }
        };
        let blocks = (0..shape.squares()).step_by(BLOCK).map(block).collect();
        let board_len = (shape.ranks + side - 1) * rank_len;
        Self { weights: packed, outputs, side, files, blocks, rank_len, board_len }
    }

    /// The `board` must not be negative.
    pub fn apply(&self, board: &Tensor, activation: Activation<'_>) -> Tensor {
        Application { layer: self, board, activation }.dispatch()
    }

    /// Writes one position inside the border of `quantised`, and returns its quantisation scale.
    #[inline(always)]
    fn quantise(&self, isa: impl Isa, board: &[f32], width: usize, quantised: &mut [u8]) -> f32 {
        /// Added to a small number, this leaves the nearest integer in the lowest bits.
        const ROUNDING: f32 = (1 << 23) as f32;
        let ops = isa.f32();
        let mut highest = [ops.zero(); 2];
        for line in board.as_chunks::<LANES>().0 {
            for vector in line.chunks_exact(ops.len()) {
                highest = [highest[1], ops.max(highest[0], ops.load(vector))];
            }
        }
        let highest = ops.max(highest[0], highest[1]).to_array().into_iter().fold(1e-6, f32::max);
        let factor = f32::from(u8::MAX) / highest;
        // An integer factor keeps the input planes exact, and rounding a large factor down loses little range.
        let factor = if factor > 8.0 { factor.floor() } else { factor };
        let rank_len = GROUP * self.rank_len;
        let border = self.side / 2;
        let inside = quantised[border * (rank_len + width)..].chunks_mut(rank_len);
        for (bytes, numbers) in inside.zip(board.chunks(self.files * width)) {
            for (byte, number) in bytes.iter_mut().zip(numbers) {
                *byte = (number * factor + ROUNDING).to_bits() as u8;
            }
        }
        factor.recip()
    }
}

struct Application<'a> {
    layer: &'a Int8Convolution,
    board: &'a Tensor,
    activation: Activation<'a>,
}

impl SimdOp for Application<'_> {
    type Output = Tensor;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Tensor {
        let Self { layer, board, activation } = self;
        let mut output = Tensor::recycled(board.positions, board.squares, layer.outputs);
        let mut quantised = Aligned::zeros(layer.board_len);
        for position in 0..board.positions {
            let bytes = bytemuck::cast_slice_mut(&mut quantised);
            let unit = layer.quantise(isa, board.position(position), board.width(), bytes);
            let product = Product {
                board: bytemuck::cast_slice(&quantised),
                blocks: &layer.blocks,
                ranks: layer.side,
                rank_len: layer.rank_len,
                run: layer.side * board.width() / GROUP,
                weights: bytemuck::cast_slice(&layer.weights),
                width: padded(layer.outputs),
                output: output.position_mut(position),
            };
            product.compute();
            activation.apply(isa, output.position_mut(position), position, unit);
        }
        output
    }
}
