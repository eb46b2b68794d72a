//! The update rules. Both ignore the gradient's scale and bound their steps, so the shards'
//! gradients are neither averaged nor clipped.

use sparring_network::Algorithm;
use tch::{Kind, TchError, Tensor};

const MOMENTUM: f64 = 0.9;
const SQUARES_DECAY: f64 = 0.99;
/// The quintic of Jordan et al. (2024), which drives singular values towards 1.
const NEWTON_SCHULZ: [f64; 3] = [3.4445, -4.7750, 2.0315];
const NEWTON_SCHULZ_STEPS: usize = 5;
/// About the size of Adam's updates, so that both share one learning rate.
const MUON_UPDATE_RMS: f64 = 0.2;

/// The factors that change from step to step, each as a tensor of one number.
pub struct Factors {
    rate: Tensor,
    /// What weight decay leaves of a weight.
    retained: Tensor,
    /// Adam's bias corrections: its two moments are divided by these.
    momentum_bias: Tensor,
    squares_bias: Tensor,
    /// The newest weights' share in the EMA.
    pub ema_share: Tensor,
}

impl Factors {
    /// For the `step`th update of the moments, counting from 1, and an EMA over `horizon` steps.
    pub fn numbers(rate: f64, decay: f64, step: u64, horizon: f64) -> [f32; 5] {
        let bias = |decay: f64| 1.0 - decay.powf(step as f64);
        [rate, 1.0 - rate * decay, bias(MOMENTUM), bias(SQUARES_DECAY), 1.0 / horizon]
            .map(|number| number as f32)
    }

    /// Views of a tensor that holds [`Factors::numbers`].
    pub fn of(numbers: &Tensor) -> Result<Self, TchError> {
        Ok(Self {
            rate: numbers.f_get(0)?,
            retained: numbers.f_get(1)?,
            momentum_bias: numbers.f_get(2)?,
            squares_bias: numbers.f_get(3)?,
            ema_share: numbers.f_get(4)?,
        })
    }
}

/// One step for one stretch of the flat tensors, which it changes in place.
pub struct Update {
    pub(super) gradients: Vec<Tensor>,
    pub(super) weights: Tensor,
    pub(super) ema: Tensor,
    pub(super) momentum: Tensor,
    pub(super) squares: Tensor,
    pub(super) algorithm: Algorithm,
    /// The precision of Muon's matrix products.
    pub(super) kind: Kind,
    pub(super) decays: bool,
    pub(super) factors: Factors,
}

impl Update {
    pub fn apply(mut self) -> Result<(), TchError> {
        let first = self.gradients[0].shallow_clone();
        let gradient =
            self.gradients[1..].iter().try_fold(first, |mut sum, part| sum.f_add_(part))?;
        self.momentum = self.momentum.f_lerp_(&gradient, 1.0 - MOMENTUM)?;
        let change = match self.algorithm {
            Algorithm::Adam => self.adam(&gradient)?,
            Algorithm::Muon { rows, columns } => {
                self.muon(&gradient, rows as i64, columns as i64)?
            }
        };
        if self.decays {
            self.weights = self.weights.f_mul_(&self.factors.retained)?;
        }
        let weights = self.weights.f_sub_(&change)?;
        self.ema.f_lerp_tensor_(&weights, &self.factors.ema_share).map(drop)
    }

    /// AdamW (Loshchilov and Hutter, 2019): `rate · m̂ / (√v̂ + ε)`.
    fn adam(&mut self, gradient: &Tensor) -> Result<Tensor, TchError> {
        let Factors { rate, momentum_bias, squares_bias, .. } = &self.factors;
        let squares = self.squares.f_lerp_(&gradient.f_mul(gradient)?, 1.0 - SQUARES_DECAY)?;
        let spread = squares.f_div(squares_bias)?.f_sqrt_()?.f_add_scalar_(1e-8)?;
        self.momentum.f_div(&spread)?.f_mul_(&rate.f_div(momentum_bias)?)
    }

    /// Muon (Jordan et al., 2024): the Nesterov momentum of each matrix, made nearly orthogonal.
    fn muon(&self, gradient: &Tensor, rows: i64, columns: i64) -> Result<Tensor, TchError> {
        let nesterov = gradient.f_lerp(&self.momentum, MOMENTUM)?.f_view([-1, rows * columns])?;
        let norms = nesterov.f_norm_scalaropt_dim(2.0, [1], true)?.f_add_scalar_(1e-12)?;
        let mut update =
            nesterov.f_div(&norms)?.f_to_kind(self.kind)?.f_view([-1, rows, columns])?;
        let [a, b, c] = NEWTON_SCHULZ;
        for _ in 0..NEWTON_SCHULZ_STEPS {
            let gram = update.f_bmm(&update.f_transpose(1, 2)?)?;
            update = update.f_baddbmm(&gram.f_baddbmm(&gram, &gram, b, c)?, &update, a, 1.0)?;
        }
        let scale =
            self.factors.rate.f_mul_scalar(MUON_UPDATE_RMS * (rows.max(columns) as f64).sqrt())?;
        update.f_view([-1])?.f_to_kind(Kind::Float)?.f_mul_(&scale)
    }
}
