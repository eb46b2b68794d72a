//! 3×3 convolution by Winograd's minimal filtering (Lavin and Gray, 2016), with the whole board as
//! one tile.
//!
//! A line of n squares and a kernel are polynomials, and their convolution is their product. That is
//! found by evaluating both at n + 2 points, multiplying, and interpolating. On 8×8 this takes 100
//! multiplications for each pair of channels instead of 484. Every step is a matrix product, so the
//! backward pass gains as much, and needs no code.

use std::f64::consts::PI;

use sparring_games::Shape;
use tch::{Kind, Tensor};

use crate::layers::Result;

/// Rounding errors grow exponentially with the length of a line.
const LONGEST_SIDE: usize = 10;
const KERNEL: usize = 3;

/// For f32 activations on a CPU that are laid out as one group.
pub struct Winograd {
    /// Each for the ranks, then for the files.
    evaluation: [Tensor; 2],
    interpolation: [Tensor; 2],
    /// Evaluates a kernel at every pair of points.
    kernel_evaluation: Tensor,
}

impl Winograd {
    /// `None` if the board is too large for it.
    pub fn new(shape: &Shape) -> Result<Option<Self>> {
        if shape.ranks.max(shape.files) > LONGEST_SIDE {
            return Ok(None);
        }
        let both = |matrix: fn(usize) -> Result<Tensor>| -> Result<[Tensor; 2]> {
            let single = |side| matrix(side)?.f_to_kind(Kind::Float)?.f_contiguous();
            Ok([single(shape.ranks)?, single(shape.files)?])
        };
        // A network's convolution is a correlation, so the kernel is reversed.
        let [by_rank, by_file] = both(|side| vandermonde(side + 2, KERNEL)?.f_flip(1))?;
        Ok(Some(Self {
            evaluation: both(|side| vandermonde(side + 2, side))?,
            // The product's first and last coefficients lie off the board.
            interpolation: both(|side| {
                vandermonde(side + 2, side + 2)?.f_inverse()?.f_narrow(0, 1, side as i64)
            })?,
            kernel_evaluation: by_rank.f_kron(&by_file)?,
        }))
    }

    /// `weight` is `[out, 3, 3, in]`.
    pub fn convolve(&self, input: &Tensor, weight: &Tensor) -> Result<Tensor> {
        let (_, ranks, files, positions, inputs) = input.size5()?;
        let outputs = weight.size()[0];
        let by_rank = self.evaluation[0].f_mm(&input.f_view([ranks, -1])?)?;
        let board = along_files(&self.evaluation[1], &by_rank.f_view([ranks + 2, files, -1])?)?;
        let taps = weight.f_permute([1, 2, 3, 0])?.f_reshape([-1, inputs * outputs])?;
        let kernel = self.kernel_evaluation.f_mm(&taps)?.f_view([-1, inputs, outputs])?;
        let product = board.f_view([-1, positions, inputs])?.f_bmm(&kernel)?;
        let by_file =
            along_files(&self.interpolation[1], &product.f_view([ranks + 2, files + 2, -1])?)?;
        let output = self.interpolation[0].f_mm(&by_file.f_view([ranks + 2, -1])?)?;
        output.f_view([1, ranks, files, positions, outputs])
    }
}

/// Multiplies each rank of `[ranks, files, rest]` by `matrix`.
fn along_files(matrix: &Tensor, board: &Tensor) -> Result<Tensor> {
    matrix.f_expand([board.size()[0], -1, -1], false)?.f_bmm(board)
}

/// Evaluates polynomials of so many `coefficients` at the points tan(π · k / points). Written with
/// sines and cosines, which scales each row and lets a point be infinite.
fn vandermonde(points: usize, coefficients: usize) -> Result<Tensor> {
    let row = |point: usize| {
        let (sine, cosine) = (PI * point as f64 / points as f64).sin_cos();
        let degree = coefficients as i32 - 1;
        (0..=degree).map(move |power| sine.powi(power) * cosine.powi(degree - power))
    };
    let entries: Vec<f64> = (0..points).flat_map(row).collect();
    Tensor::f_from_slice(&entries)?.f_view([points as i64, -1])
}

#[cfg(test)]
mod tests {
    use sparring_games::{Crazyhouse, Game};

    use super::*;
    use crate::layers;

    #[test]
    fn it_agrees_with_direct_convolution_in_both_passes() {
        let wave = |size: &[i64]| {
            let steps =
                Tensor::arange(size.iter().product::<i64>(), (Kind::Double, tch::Device::Cpu));
            steps.square().sin().to_kind(Kind::Float).view(size).set_requires_grad(true)
        };
        for (ranks, files) in [(1, 2), (6, 5), (8, 8), (LONGEST_SIDE, LONGEST_SIDE)] {
            let winograd = Winograd::new(&Shape { ranks, files, ..Crazyhouse.shape() }).unwrap();
            let (input, weight) =
                (wave(&[1, ranks as i64, files as i64, 3, 4]), wave(&[5, 3, 3, 4]));
            let direct = layers::convolve(&input, &weight, None);
            let [actual, expected] =
                [winograd.unwrap().convolve(&input, &weight), direct].map(|output| {
                    let output = output.unwrap();
                    let loss = (&output * wave(&output.size()).detach()).sum(None);
                    let mut results =
                        Tensor::run_backward(&[loss], &[&input, &weight], false, false);
                    results.push(output);
                    results
                });
            for (actual, expected) in actual.iter().zip(expected) {
                let error = ((actual - &expected).norm() / expected.norm()).double_value(&[]);
                assert!(error < 1e-3, "{files}x{ranks}: {error}");
            }
        }
    }
}
