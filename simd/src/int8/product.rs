//! The sums of an int8 convolution.

use std::ops::Range;

use bytemuck::{Pod, cast};

use crate::tensor::LANES;

/// The bytes of this many input channels are multiplied and summed in one 32-bit lane.
pub const GROUP: usize = 4;
/// At most this many squares are summed at once, in registers.
pub const BLOCK: usize = 8;

/// Where the inputs of [`BLOCK`] squares lie.
pub struct Block {
    /// The offset of each square's first run of inputs. Squares beyond the board may have any valid offset.
    pub starts: [usize; BLOCK],
    /// The kernel's ranks, less those that lie off the board for all of these squares.
    pub ranks: Range<usize>,
}

/// One position's convolution. Offsets and lengths in the inputs are in [`GROUP`]s of channels.
pub struct Product<'a> {
    /// The quantised inputs, as four unsigned bytes in each word.
    pub board: &'a [u32],
    pub blocks: &'a [Block],
    /// A square's inputs are a `run` in each of the kernel's `ranks`, `rank_len` apart.
    pub ranks: usize,
    pub rank_len: usize,
    pub run: usize,
    /// The weights are signed bytes, as `[width / LANES, ranks, run]` vectors of outputs.
    pub weights: &'a [[u32; LANES]],
    /// The padded outputs of a square.
    pub width: usize,
    pub output: &'a mut [f32],
}

/// Whether this CPU has the instructions of AVX-512 VNNI. With narrower ones, int8 has not been seen to beat
/// Winograd's method.
pub fn int8_is_fast() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Product<'_> {
    pub fn compute(self) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512vnni") {
            // SAFETY: the CPU has just been found to have the function's target feature.
            return unsafe { self.with_avx512_vnni() };
        } else if is_x86_feature_detected!("avxvnni") {
            // SAFETY: the CPU has just been found to have the function's target feature.
            return unsafe { self.with_avx_vnni() };
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("i8mm") {
            // SAFETY: the CPU has just been found to have the function's target feature.
            return unsafe { self.with_neon() };
        }
        self.portably();
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512vnni")]
    fn with_avx512_vnni(mut self) {
        let dot =
            |sums, inputs, weights| std::arch::x86_64::_mm512_dpbusd_epi32(sums, inputs, weights);
        for panel in crate::matmul::panels(self.width) {
            match panel.len() / LANES {
                3 => self.panel::<_, BLOCK, 3>(dot, panel.start),
                2 => self.panel::<_, BLOCK, 2>(dot, panel.start),
                _ => self.panel::<_, BLOCK, 1>(dot, panel.start),
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avxvnni")]
    fn with_avx_vnni(self) {
        self.with_narrow_registers::<_, 2>(|sums, inputs, weights| {
            std::arch::x86_64::_mm256_dpbusd_avx_epi32(sums, inputs, weights)
        });
    }

    #[cfg(target_arch = "aarch64")]
    #[target_feature(enable = "i8mm")]
    fn with_neon(self) {
        self.with_narrow_registers::<std::arch::aarch64::int32x4_t, 4>(
            |mut sums, inputs, weights| {
                // SAFETY: the instruction belongs to this function's target feature, and touches only its registers.
                // Its intrinsic is not yet in stable Rust.
                unsafe {
                    std::arch::asm!(
                        "usdot {:v}.4s, {:v}.16b, {:v}.16b",
                        inout(vreg) sums,
                        in(vreg) inputs,
                        in(vreg) weights,
                        options(pure, nomem, nostack),
                    );
                }
                sums
            },
        );
    }

    fn portably(self) {
        #[inline(never)]
        fn dot(
            mut sums: [i32; LANES],
            inputs: [i32; LANES],
            weights: [i32; LANES],
        ) -> [i32; LANES] {
            let (inputs, weights): ([u8; 64], [i8; 64]) = (cast(inputs), cast(weights));
            for (index, (input, weight)) in inputs.into_iter().zip(weights).enumerate() {
                sums[index / GROUP] += i32::from(input) * i32::from(weight);
            }
            sums
        }
        self.with_narrow_registers::<_, 1>(dot);
    }

    /// A vector of [`LANES`] takes `PARTS` registers, so only half a block's sums fit into them.
    #[inline(always)]
    fn with_narrow_registers<R: Pod, const PARTS: usize>(mut self, dot: impl Fn(R, R, R) -> R) {
        for column in (0..self.width).step_by(LANES) {
            self.panel::<[R; PARTS], { BLOCK / 2 }, 1>(
                #[inline(always)]
                |mut sums, inputs, weights| {
                    for part in 0..PARTS {
                        sums[part] = dot(sums[part], inputs[part], weights[part]);
                    }
                    sums
                },
                column,
            );
        }
    }

    /// Writes `VECTORS` vectors of each square's outputs, from `column` on, for `SQUARES` squares at a time.
    /// `dot` adds the products of each lane's inputs and weights to its sum.
    #[inline(always)]
    fn panel<V: Pod, const SQUARES: usize, const VECTORS: usize>(
        &mut self,
        dot: impl Fn(V, V, V) -> V,
        column: usize,
    ) {
        let Self { board, ranks, rank_len, run, width, .. } = *self;
        for (index, output) in self.output.chunks_mut(SQUARES * width).enumerate() {
            let block = &self.blocks[index * SQUARES / BLOCK];
            let starts = &block.starts[index * SQUARES % BLOCK..][..SQUARES];
            let mut sums = [[V::zeroed(); VECTORS]; SQUARES];
            for rank in block.ranks.clone() {
                let mut inputs = [board; SQUARES];
                let mut weights = [self.weights; VECTORS];
                for (inputs, start) in inputs.iter_mut().zip(starts) {
                    *inputs = &board[start + rank * rank_len..][..run];
                }
                for (vector, weights) in weights.iter_mut().enumerate() {
                    *weights = &weights[((column / LANES + vector) * ranks + rank) * run..][..run];
                }
                for step in 0..run {
                    for (sums, inputs) in sums.iter_mut().zip(inputs) {
                        for (sum, weights) in sums.iter_mut().zip(weights) {
                            *sum = dot(*sum, cast([inputs[step]; LANES]), cast(weights[step]));
                        }
                    }
                }
            }
            for (square, sums) in sums.iter().enumerate() {
                let start = square * width + column;
                let Some(outputs) = output.get_mut(start..start + VECTORS * LANES) else {
                    continue;
                };
                for (outputs, &sum) in outputs.as_chunks_mut::<LANES>().0.iter_mut().zip(sums) {
                    for (output, sum) in outputs.iter_mut().zip(cast::<V, [i32; LANES]>(sum)) {
                        *output = sum as f32;
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_portable_sums_are_those_of_this_cpu() {
        let bytes = |index: u32| index.wrapping_mul(0x9e37_79b9);
        let board: Vec<_> = (0..40).map(bytes).collect();
        let weights: Vec<_> =
            (0..30).map(|row| std::array::from_fn(|at| bytes(99 * row + at as u32))).collect();
        let blocks = [Block { starts: [0, 3, 6, 9, 12, 15, 0, 0], ranks: 0..2 }];
        let sums = |kernel: fn(Product<'_>)| {
            let mut output = vec![0.0; 6 * 80];
            kernel(Product {
                board: &board,
                blocks: &blocks,
                ranks: 2,
                rank_len: 20,
                run: 3,
                weights: &weights,
                width: 80,
                output: &mut output,
            });
            output
        };
        let portable = sums(|product| product.portably());
        assert!(sums(|product| product.compute()) == portable && !portable.contains(&0.0));
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avxvnni") {
            // SAFETY: the CPU has just been found to have the function's target feature.
            assert_eq!(sums(|product| unsafe { product.with_avx_vnni() }), portable);
        }
    }
}
