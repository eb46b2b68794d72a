//! A convolution as matrix products, in f32 or in int16.

use rten_simd::{Isa, SimdOp};

use crate::activation::Activation;
use crate::int16::{Int16Matrices, Rows};
use crate::matmul::{multiply, packed_order};
use crate::tensor::{Aligned, Tensor, add_scaled, padded};
use crate::tiling::Tiling;
use crate::vectorised;

/// How many tiles go through the products together. More would use each weight for longer, but push
/// the weights out of the second-level cache.
const TILES_AT_ONCE: usize = 16;

pub struct Convolution {
    weights: Matrices,
    inputs: usize,
    outputs: usize,
    /// Only a 3×3 kernel uses Winograd's method, and so has a tiling.
    tiling: Option<Tiling>,
}

/// A matrix of padded inputs by padded outputs for each Winograd point.
enum Matrices {
    /// Each matrix is [packed](packed_order).
    F32(Aligned),
    Int16(Int16Matrices),
}

impl Convolution {
    /// `weights` are `[outputs, kernel, kernel, inputs]`.
    pub fn new(weights: &[f32], size @ [_, kernel, inputs]: [usize; 3], tiling: Tiling) -> Self {
        let taps = kernel * kernel;
        Self::of(size, tiling, |output, tap, input| weights[(output * taps + tap) * inputs + input])
    }

    /// Makes the transposed convolution, which maps the gradient of the output to that of the input.
    pub fn transposed(
        weights: &[f32],
        [outputs, kernel, inputs]: [usize; 3],
        tiling: Tiling,
    ) -> Self {
        let taps = kernel * kernel;
        Self::of([inputs, kernel, outputs], tiling, |input, tap, output| {
            weights[(output * taps + taps - 1 - tap) * inputs + input]
        })
    }

    /// `weight(output, tap, input)` gives one weight, where a tap is a place in the kernel.
    fn of(
        [outputs, kernel, inputs]: [usize; 3],
        tiling: Tiling,
        weight: impl Fn(usize, usize, usize) -> f32,
    ) -> Self {
        let size = padded(inputs) * padded(outputs);
        let mut taps = Vec::with_capacity(kernel * kernel * size);
        for tap in 0..kernel * kernel {
            for (input, run) in packed_order(padded(inputs), padded(outputs)) {
                let is_real = |output| input < inputs && output < outputs;
                taps.extend(run.map(|at| if is_real(at) { weight(at, tap, input) } else { 0.0 }));
            }
        }
        let shares = tiling.shares(kernel);
        let mut weights = Aligned::zeros(shares.len() * size);
        vectorised(
            #[inline(always)]
            || {
                for (point, shares) in weights.chunks_mut(size).zip(&shares) {
                    for (tap, &share) in taps.chunks(size).zip(shares) {
                        if share != 0.0 {
                            add_scaled(point, share, tap);
                        }
                    }
                }
            },
        );
        let tiling = (kernel == 3).then_some(tiling);
        Self { weights: Matrices::F32(weights), inputs, outputs, tiling }
    }

    /// Converts the matrix products to int16.
    pub fn quantised(mut self) -> Self {
        if let Matrices::F32(weights) = &self.weights {
            let quantised = Int16Matrices::new(weights, padded(self.inputs), padded(self.outputs));
            self.weights = Matrices::Int16(quantised);
        }
        self
    }

    pub fn apply(
        &self,
        board: &Tensor,
        activation: Option<Activation<'_>>,
        scratch: &mut Aligned,
    ) -> Tensor {
        let mut output = Tensor::recycled(board.positions, board.squares, self.outputs);
        Application { layer: self, board, activation, scratch, output: &mut output }.dispatch();
        output
    }

    /// Computes `output = input · matrix`, with the matrix of this Winograd `point`.
    #[inline(always)]
    fn multiply(
        &self,
        isa: impl Isa,
        point: usize,
        (input, output): (&[f32], &mut [f32]),
        rows: &mut Rows,
    ) {
        match &self.weights {
            Matrices::F32(weights) => {
                let size = padded(self.inputs) * padded(self.outputs);
                multiply(
                    isa,
                    input,
                    &weights[point * size..][..size],
                    padded(self.outputs),
                    output,
                );
            }
            Matrices::Int16(weights) => weights.multiply(point, input, output, rows),
        }
    }
}

struct Application<'a> {
    layer: &'a Convolution,
    board: &'a Tensor,
    activation: Option<Activation<'a>>,
    scratch: &'a mut Aligned,
    output: &'a mut Tensor,
}

impl SimdOp for Application<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        match self.layer.tiling {
            Some(tiling) => self.by_winograd(isa, tiling),
            None => self.pointwise(isa),
        }
    }
}

impl Application<'_> {
    #[inline(always)]
    fn pointwise(self, isa: impl Isa) {
        let Self { layer, board, activation, output, .. } = self;
        let rows = &mut Rows::default();
        for position in 0..board.positions {
            let output = output.position_mut(position);
            layer.multiply(isa, 0, (board.position(position), output), rows);
            if let Some(activation) = activation {
                activation.apply(isa, output, position, 1.0);
            }
        }
    }

    #[inline(always)]
    fn by_winograd(self, isa: impl Isa, tiling: Tiling) {
        let Self { layer, board, activation, scratch, output } = self;
        let inputs = board.width();
        let outputs = output.width();
        let at_once = TILES_AT_ONCE.div_ceil(tiling.tiles());
        let (mut transform, slots) =
            tiling.transform(scratch, [tiling.points() + 1, at_once, inputs.max(outputs)]);
        let slot = transform.slot;
        let rows = &mut Rows::default();
        for first in (0..board.positions).step_by(at_once) {
            let positions = first..board.positions.min(first + at_once);
            for (place, position) in positions.clone().enumerate() {
                let source = board.position(position);
                transform.fill_slots::<false>(isa, source, (&mut slots[slot..], place));
            }
            // Each product goes to the slot before its input, which has just become free.
            for point in 0..tiling.points() {
                let (product, input) = slots[point * slot..].split_at_mut(slot);
                let product = &mut product[..positions.len() * tiling.tiles() * outputs];
                layer.multiply(isa, point, (input, product), rows);
            }
            for (place, position) in positions.enumerate() {
                let target = output.position_mut(position);
                transform.fill_board(isa, (slots, place), target);
                if let Some(activation) = activation {
                    activation.apply(isa, target, position, 1.0);
                }
            }
        }
    }
}
