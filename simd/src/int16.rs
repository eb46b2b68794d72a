//! Matrix products in int16, with dynamic quantisation. They leave enough bits for Winograd's method.
//!
//! Each row of the input and each column of the weights is scaled to a Euclidean norm of [`NORM`]. So
//! every number fits 16 bits, and by the Cauchy–Schwarz inequality every sum fits 32.

use std::array::from_fn;

use bytemuck::{Pod, cast};

use crate::matmul::packed_order;
use crate::tensor::{Aligned, LANES};

const NORM: f32 = 32_700.0;
/// Input channels c and c + `PAIRS` of each [`LANES`] share a 32-bit lane.
const PAIRS: usize = LANES / 2;
/// This many rows are summed at once, in registers.
const ROWS: usize = 4;
/// How far ahead of their use weights are fetched, in cache lines.
const PREFETCH_DISTANCE: usize = 64;

/// Matrices of one size, each of inputs by outputs.
pub struct Int16Matrices {
    /// Pairs of weights, as `[matrices, outputs / LANES, inputs / 2, LANES]`.
    pairs: Aligned,
    /// The quantisation scale of each column, as `[matrices, outputs]`.
    units: Aligned,
    inputs: usize,
    outputs: usize,
}

/// Whether this CPU multiplies faster in int16 than in f32, as far as that has been measured.
pub fn int16_is_fast() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && !is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_feature = "simd128")
}

impl Int16Matrices {
    /// `weights` are one [packed](packed_order) matrix after another.
    pub fn new(weights: &[f32], inputs: usize, outputs: usize) -> Self {
        let mut columns = vec![0.0; weights.len()];
        for (matrix, columns) in
            weights.chunks(inputs * outputs).zip(columns.chunks_mut(inputs * outputs))
        {
            let places = packed_order(inputs, outputs)
                .flat_map(|(input, run)| run.map(move |output| output * inputs + input));
            places.zip(matrix).for_each(|(place, &weight)| columns[place] = weight);
        }
        let mut quantised = Rows::default();
        let depth = inputs / 2;
        quantised.quantise(columns.as_chunks().0, inputs / LANES);
        let mut pairs = Aligned::zeros(weights.len() / 2);
        let lanes: &mut [u32] = bytemuck::cast_slice_mut(&mut pairs);
        for (index, column) in quantised.pairs.as_flattened().chunks(depth).enumerate() {
            for (step, &pair) in column.iter().enumerate() {
                lanes[(index / LANES * depth + step) * LANES + index % LANES] = pair;
            }
        }
        let units = Aligned::padded_copy(&quantised.units);
        Self { pairs, units, inputs, outputs }
    }

    /// Computes `output = input · matrix`, for as many rows as `output` has.
    pub fn multiply(&self, matrix: usize, input: &[f32], output: &mut [f32], rows: &mut Rows) {
        self.product(matrix, input, output, rows).compute();
    }

    fn product<'a>(
        &'a self,
        matrix: usize,
        input: &'a [f32],
        output: &'a mut [f32],
        rows: &'a mut Rows,
    ) -> Product<'a> {
        let Self { inputs, outputs, .. } = *self;
        let pairs = &self.pairs[matrix * inputs / 2 * outputs..][..inputs / 2 * outputs];
        Product {
            input: input[..output.len() / outputs * inputs].as_chunks().0,
            lines: inputs / LANES,
            weights: bytemuck::cast_slice(pairs),
            units: self.units[matrix * outputs..][..outputs].as_chunks().0,
            output: output.as_chunks_mut().0,
            rows,
        }
    }
}

/// Quantised rows, padded to a multiple of [`ROWS`].
#[derive(Default)]
pub struct Rows {
    pairs: Vec<[u32; PAIRS]>,
    /// The quantisation scale of each row. A NaN in the row spreads to its scale.
    units: Vec<f32>,
}

impl Rows {
    /// Quantises `numbers`, each row of which is `lines` vectors long. Separate loops keep the slow steps from
    /// waiting for each other.
    #[inline(always)]
    fn quantise(&mut self, numbers: &[[f32; LANES]], lines: usize) {
        /// Added to a small number, this leaves the nearest integer in the lowest bits.
        const ROUNDING: f32 = (3 << 22) as f32;
        let count = numbers.len() / lines;
        self.pairs.resize(count.next_multiple_of(ROWS) * lines, [0; PAIRS]);
        self.units.resize(count, 0.0);
        for (unit, row) in self.units.iter_mut().zip(numbers.chunks_exact(lines)) {
            let mut squares = [0.0; PAIRS];
            for line in row {
                for (lane, sum) in squares.iter_mut().enumerate() {
                    *sum += line[lane] * line[lane] + line[lane + PAIRS] * line[lane + PAIRS];
                }
            }
            *unit = squares.iter().sum();
        }
        self.units.iter_mut().for_each(|unit| *unit = (*unit + 1e-24).sqrt() * NORM.recip());
        let rows = self.pairs.chunks_exact_mut(lines).zip(numbers.chunks_exact(lines));
        for ((pairs, row), unit) in rows.zip(&self.units) {
            let factor = unit.recip();
            for (pairs, line) in pairs.iter_mut().zip(row) {
                let rounded = |lane: usize| (line[lane] * factor + ROUNDING).to_bits();
                *pairs = from_fn(|lane| rounded(lane) & 0xffff | rounded(lane + PAIRS) << 16);
            }
        }
    }
}

struct Product<'a> {
    input: &'a [[f32; LANES]],
    /// The length of an input row, in vectors of [`LANES`].
    lines: usize,
    weights: &'a [[u32; LANES]],
    units: &'a [[f32; LANES]],
    output: &'a mut [[f32; LANES]],
    rows: &'a mut Rows,
}

impl Product<'_> {
    fn compute(self) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has just been found to have the function's target feature.
            return unsafe { self.with_avx2() };
        }
        #[cfg(target_feature = "simd128")]
        return self.with_simd128();
        #[cfg(not(target_feature = "simd128"))]
        self.portably();
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn with_avx2(self) {
        use std::arch::x86_64::*;
        self.with(
            |sums: [__m256i; 2], pair, weights| {
                let (pair, weights): (_, [__m256i; 2]) =
                    (_mm256_set1_epi32(pair.cast_signed()), cast(*weights));
                from_fn(|i| _mm256_add_epi32(sums[i], _mm256_madd_epi16(pair, weights[i])))
            },
            |address| _mm_prefetch::<_MM_HINT_T0>(address.cast()),
        );
    }

    #[cfg(target_feature = "simd128")]
    fn with_simd128(self) {
        use std::arch::wasm32::*;
        self.with(
            |sums: [v128; 4], pair, weights| {
                let (pair, weights): (_, [v128; 4]) = (u32x4_splat(pair), cast(*weights));
                from_fn(|i| i32x4_add(sums[i], i32x4_dot_i16x8(pair, weights[i])))
            },
            |_| (),
        );
    }

    #[cfg(not(target_feature = "simd128"))]
    fn portably(self) {
        #[inline(never)]
        fn dot(sums: [i32; LANES], pair: u32, weights: &[u32; LANES]) -> [i32; LANES] {
            let halves = |pair: u32| cast::<u32, [i16; 2]>(pair).map(i32::from);
            from_fn(|lane| {
                let [a, b] = halves(pair);
                let [c, d] = halves(weights[lane]);
                sums[lane] + a * c + b * d
            })
        }
        self.with(dot, |_| ());
    }

    /// `dot` adds the products of a pair of inputs and each lane's pair of weights to the lane's sum.
    #[inline(always)]
    fn with<V: Pod>(
        self,
        dot: impl Fn(V, u32, &[u32; LANES]) -> V,
        prefetch: impl Fn(*const [u32; LANES]),
    ) {
        let Self { input, lines, weights, units, output, rows } = self;
        rows.quantise(input, lines);
        let depth = lines * PAIRS;
        for (panel, (weights, column_units)) in weights.chunks_exact(depth).zip(units).enumerate() {
            for (block, pairs) in rows.pairs.as_flattened().chunks_exact(ROWS * depth).enumerate() {
                let pairs: [_; ROWS] = from_fn(|row| &pairs[row * depth..][..depth]);
                let mut sums = [V::zeroed(); ROWS];
                // With a fixed length the compiler would reorder these sums, and run out of registers.
                for (step, weights) in weights.iter().enumerate() {
                    prefetch(std::ptr::from_ref(weights).wrapping_add(PREFETCH_DISTANCE));
                    for (sums, pairs) in sums.iter_mut().zip(pairs) {
                        *sums = dot(*sums, pairs[step], weights);
                    }
                }
                for (row, sums) in (block * ROWS..).zip(sums) {
                    let Some(unit) = rows.units.get(row) else { continue };
                    let sums: [i32; LANES] = cast(sums);
                    output[row * units.len() + panel] =
                        from_fn(|lane| sums[lane] as f32 * unit * column_units[lane]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every weight is `weight`, and every input of a row is that row's number.
    fn products(weight: f32, rows: &[f32], is_native: bool) -> Vec<f32> {
        let inputs = 512;
        let outputs = 2 * LANES;
        let matrices = Int16Matrices::new(&vec![weight; inputs * outputs], inputs, outputs);
        let input: Vec<_> = rows.iter().flat_map(|&number| vec![number; inputs]).collect();
        let mut output = vec![1.0; rows.len() * outputs];
        let mut room = Rows::default();
        let product = matrices.product(0, &input, &mut output, &mut room);
        if is_native {
            product.compute()
        } else {
            product.portably()
        }
        output.chunks(outputs).map(|row| row[outputs - 1] / inputs as f32).collect()
    }

    #[test]
    fn the_largest_sums_do_not_overflow_on_any_cpu() {
        let rows = [1e6, -1e6, 0.0, 1e-6, 3.0];
        let native = products(-2.0, &rows, true);
        assert_eq!(native, products(-2.0, &rows, false));
        for (product, number) in native.into_iter().zip(rows) {
            assert!((product + 2.0 * number).abs() <= 2e-3 * number.abs(), "{number}: {product}");
        }
    }

    #[test]
    fn a_nan_spoils_its_own_row_only() {
        let found = products(1.0, &[f32::NAN, 1.0], true);
        assert!(found[0].is_nan() && found[1].is_finite());
        assert!(products(f32::NAN, &[1.0], true)[0].is_nan());
    }
}
