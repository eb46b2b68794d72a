//! The optimiser's step: Muon for the matrices, and AdamW for the scales and biases.
//!
//! With a gradient `g`, the moments are `m ← β₁·m + (1 − β₁)·g` and `v ← β₂·v + (1 − β₂)·g²`, and each weight becomes
//! `retained · w − rate · u`.
//!
//! - AdamW (Loshchilov and Hutter, 2019) has `u = m̂ / (√v̂ + ε)`.
//! - Muon (Jordan et al., 2024) starts from a matrix's Nesterov momentum. As in Muon² (Liu et al., 2026), that is
//!   first scaled as Adam would: `X = (β₁·m + (1 − β₁)·g) / (√v̂ + ε)`. It takes `X` at a norm of 1, and makes it nearly
//!   orthogonal by steps of `X ← a·X + (b·G + c·G²)·X`, where `G = X·Xᵀ`. Then `u = muon_scale · X`.
//!
//! Both ignore the gradient's scale and bound their steps, so the shards' gradients are summed, and
//! neither averaged nor clipped.

use std::ops::Range;

use sparring_network::{Algorithm, Architecture, ParameterGroup};

/// The decay of the first moment, β₁.
pub const MOMENTUM: f64 = 0.9;
/// The decay of the second moment, β₂.
pub const SQUARES_DECAY: f64 = 0.99;
pub const ADAM_EPSILON: f64 = 1e-8;
/// Keeps Muon from dividing by a norm of zero.
pub const MUON_EPSILON: f64 = 1e-12;
/// The coefficients a, b and c of the quintic Newton–Schulz step, which drives singular values towards 1.
pub const NEWTON_SCHULZ: [f64; 3] = [3.4445, -4.7750, 2.0315];
pub const NEWTON_SCHULZ_STEPS: usize = 5;

/// Gives an orthogonal matrix a root mean square of 0.2, which is about that of Adam's updates. So both
/// share one learning rate.
pub fn muon_scale(rows: usize, columns: usize) -> f64 {
    0.2 * (rows.max(columns) as f64).sqrt()
}

/// The factors that change from step to step.
#[derive(Clone, Copy, Debug)]
pub struct Rates<T = f32> {
    pub rate: T,
    /// What weight decay leaves of a weight: `1 − rate · weight_decay`.
    pub retained: T,
    /// Adam's bias correction at step t: `m̂ = m / (1 − β₁ᵗ)`. This is the divisor.
    pub momentum_bias: T,
    /// The divisor in `v̂ = v / (1 − β₂ᵗ)`.
    pub squares_bias: T,
    /// The newest weights' share in the EMA.
    pub ema_share: T,
}

impl Rates {
    /// Computes the factors of the moments' `step`th update, counting from 1, with an EMA over `horizon` steps.
    pub fn new(rate: f64, weight_decay: f64, step: u64, horizon: f64) -> Self {
        let bias = |decay: f64| (1.0 - decay.powf(step as f64)) as f32;
        Self {
            rate: rate as f32,
            retained: (1.0 - rate * weight_decay) as f32,
            momentum_bias: bias(MOMENTUM),
            squares_bias: bias(SQUARES_DECAY),
            ema_share: (1.0 / horizon) as f32,
        }
    }
}

/// Splits the trainable weights into consecutive groups that can be updated in parallel. The matrices of one
/// shape are divided among the `threads`. Without `muon`, AdamW updates them all.
pub fn groups(architecture: Architecture, muon: bool, threads: usize) -> Vec<ParameterGroup> {
    let mut parts = Vec::new();
    for ParameterGroup { range, algorithm, decays } in architecture.parameter_groups() {
        let length = match algorithm {
            Algorithm::Muon { rows, columns } => {
                (range.len() / (rows * columns)).div_ceil(threads) * rows * columns
            }
            Algorithm::Adam => range.len(),
        };
        let algorithm = if muon { algorithm } else { Algorithm::Adam };
        for start in range.clone().step_by(length) {
            let range = Range { start, end: range.end.min(start + length) };
            parts.push(ParameterGroup { range, algorithm, decays });
        }
    }
    parts
}
