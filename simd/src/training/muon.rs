//! Muon's Newton–Schulz iteration, as [`sparring_backend::update`] gives it.

use rten_simd::{Isa, SimdOp};
use sparring_backend::update::{MUON_EPSILON, NEWTON_SCHULZ, NEWTON_SCHULZ_STEPS};

use crate::matmul::{multiply, packed_order};
use crate::tensor::{Aligned, padded};

/// Makes a row-major `matrix` nearly orthogonal, in place.
pub struct Orthogonalise<'a> {
    pub matrix: &'a mut [f32],
    pub columns: usize,
}

impl SimdOp for Orthogonalise<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { matrix, columns } = self;
        let squares: f64 = matrix.iter().map(|&number| f64::from(number * number)).sum();
        let norm = (squares.sqrt() + MUON_EPSILON) as f32;
        // Rows and columns of zeros stay zero in every product.
        let height = padded(matrix.len() / columns);
        let width = padded(columns);
        let mut x = Aligned::zeros(height * width);
        for (to, from) in x.chunks_exact_mut(width).zip(matrix.chunks_exact(columns)) {
            to.iter_mut().zip(from).for_each(|(to, from)| *to = from / norm);
        }

        let [a, b, c] = NEWTON_SCHULZ.map(|factor| factor as f32);
        let [mut gram, mut polynomial] = [(); 2].map(|()| Aligned::zeros(height * height));
        let mut packed = Aligned::zeros(height * width.max(height));
        for _ in 0..NEWTON_SCHULZ_STEPS {
            multiply(isa, &x, pack_transposed(&x, width, &mut packed), height, &mut gram);
            multiply(isa, &gram, pack(&gram, height, &mut packed), height, &mut polynomial);
            polynomial.iter_mut().zip(&*gram).for_each(|(square, g)| *square = b * g + c * *square);
            polynomial.iter_mut().step_by(height + 1).for_each(|diagonal| *diagonal += a);
            multiply(isa, &polynomial, pack(&x, width, &mut packed), width, &mut x);
        }
        for (to, from) in matrix.chunks_exact_mut(columns).zip(x.chunks_exact(width)) {
            to.copy_from_slice(&from[..columns]);
        }
    }
}

/// Lays `matrix` out in `space` as the right-hand side of [`multiply`].
fn pack<'a>(matrix: &[f32], columns: usize, space: &'a mut [f32]) -> &'a [f32] {
    let mut end = 0;
    for (row, run) in packed_order(matrix.len() / columns, columns) {
        space[end..][..run.len()].copy_from_slice(&matrix[row * columns..][run.clone()]);
        end += run.len();
    }
    &space[..end]
}

/// Lays the transpose of `matrix` out in `space` as the right-hand side of [`multiply`].
fn pack_transposed<'a>(matrix: &[f32], columns: usize, space: &'a mut [f32]) -> &'a [f32] {
    let mut end = 0;
    for (column, rows) in packed_order(columns, matrix.len() / columns) {
        for (to, row) in space[end..].iter_mut().zip(rows.clone()) {
            *to = matrix[row * columns + column];
        }
        end += rows.len();
    }
    &space[..end]
}
