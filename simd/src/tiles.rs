//! Cuts a board into overlapping tiles, and takes them to Winograd's points and back, one axis at a
//! time.

use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::winograd::{MAX_POINTS, Matrix, gradient_transform, input_transform, output_transform};

/// How the ranks, or the files, are cut.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub squares: usize,
    pub tiles: usize,
    /// The Winograd points of a tile, n in F(n − 2, 3). A tile reads n squares and writes the inner n − 2.
    pub points: usize,
}

/// A line of entries in a buffer. Each entry is a run of channels.
#[derive(Clone, Copy)]
pub struct Strides {
    pub start: usize,
    /// The stride from one square to the next, or from one point to the next.
    pub entry: usize,
    /// The stride from one tile's points to the next one's. It is zero for a line of squares.
    pub tile: usize,
}

impl Strides {
    pub fn squares(start: usize, entry: usize) -> Self {
        Self { start, entry, tile: 0 }
    }
}

impl Axis {
    /// Chooses the tile size that needs the fewest points in all.
    pub fn new(squares: usize) -> Self {
        let with = |points| Self { squares, tiles: squares.div_ceil(points - 2), points };
        [with(7), with(8)].into_iter().fold(with(6), |best, axis| {
            if axis.all_points() < best.all_points() { axis } else { best }
        })
    }

    pub fn all_points(self) -> usize {
        self.tiles * self.points
    }

    /// Applies Bᵀ to each tile of a line, or A if it is a `GRADIENT`. `zeros` is an entry off the board.
    #[inline(always)]
    pub fn to_points<const GRADIENT: bool>(
        self,
        isa: impl Isa,
        from: (&[f32], Strides),
        to: (&mut [f32], Strides),
        zeros: &[f32],
    ) {
        match self.points {
            6 => self.to_points_of::<6, GRADIENT>(isa, from, to, zeros),
            7 => self.to_points_of::<7, GRADIENT>(isa, from, to, zeros),
            _ => self.to_points_of::<8, GRADIENT>(isa, from, to, zeros),
        }
    }

    /// Applies Aᵀ to each tile of a line whose entries have `width` channels.
    #[inline(always)]
    pub fn to_squares(
        self,
        isa: impl Isa,
        from: (&[f32], Strides),
        to: (&mut [f32], Strides),
        width: usize,
    ) {
        match self.points {
            6 => self.to_squares_of::<6>(isa, from, to, width),
            7 => self.to_squares_of::<7>(isa, from, to, width),
            _ => self.to_squares_of::<8>(isa, from, to, width),
        }
    }

    #[inline(always)]
    fn to_points_of<const N: usize, const GRADIENT: bool>(
        self,
        isa: impl Isa,
        (source, from): (&[f32], Strides),
        (target, to): (&mut [f32], Strides),
        zeros: &[f32],
    ) {
        for tile in 0..self.tiles {
            let mut entries = [zeros; N];
            for (index, entry) in entries.iter_mut().enumerate() {
                let square = (tile * (N - 2) + index).wrapping_sub(1);
                if square < self.squares {
                    *entry = &source[from.start + square * from.entry..][..zeros.len()];
                }
            }
            let target = &mut target[to.start + tile * to.tile..];
            let matrix =
                &const { if GRADIENT { gradient_transform(N) } else { input_transform(N) } };
            transform(isa, matrix, entries, N, target, to.entry);
        }
    }

    #[inline(always)]
    fn to_squares_of<const N: usize>(
        self,
        isa: impl Isa,
        (source, from): (&[f32], Strides),
        (target, to): (&mut [f32], Strides),
        width: usize,
    ) {
        for tile in 0..self.tiles {
            let mut entries = [&source[..width]; N];
            for (index, entry) in entries.iter_mut().enumerate() {
                *entry = &source[from.start + tile * from.tile + index * from.entry..][..width];
            }
            let first = tile * (N - 2);
            let target = &mut target[to.start + first * to.entry..];
            let rows = (self.squares - first).min(N - 2);
            transform(isa, &const { output_transform(N) }, entries, rows, target, to.entry);
        }
    }
}

/// Writes the first `rows` of `matrix · entries` to `target`, `stride` apart.
#[inline(always)]
fn transform<const N: usize>(
    isa: impl Isa,
    matrix: &Matrix,
    entries: [&[f32]; N],
    rows: usize,
    target: &mut [f32],
    stride: usize,
) {
    let ops = isa.f32();
    for vector in 0..entries[0].len() / ops.len() {
        let channel = vector * ops.len();
        let mut inputs = [ops.zero(); N];
        for (input, entry) in inputs.iter_mut().zip(entries) {
            *input = ops.load(&entry[channel..channel + ops.len()]);
        }
        // With the rows spelled out the compiler sees each factor, and drops the zeros.
        macro_rules! write_rows {
            ($($row:literal)*) => {$(
                if $row < N && $row < rows {
                    let at = $row * stride + channel;
                    ops.store(combine(ops, &matrix[$row], inputs), &mut target[at..at + ops.len()]);
                }
            )*};
        }
        const { assert!(MAX_POINTS == 8) };
        write_rows!(0 1 2 3 4 5 6 7);
    }
}

/// Returns `Σ factors[i] · inputs[i]`. It starts from the end, where the factor is often 1.
#[inline(always)]
fn combine<O: NumOps<f32>, const N: usize>(
    ops: O,
    factors: &[f32],
    inputs: [O::Simd; N],
) -> O::Simd {
    let mut sum = None;
    for index in (0..N).rev() {
        if factors[index] != 0.0 {
            let factor = ops.splat(factors[index]);
            sum = Some(match sum {
                None => ops.mul(factor, inputs[index]),
                Some(sum) => ops.mul_add(factor, inputs[index], sum),
            });
        }
    }
    sum.unwrap_or(ops.zero())
}
