//! The update rules. Both ignore the gradient's scale and bound their steps, so gradients are
//! neither averaged nor clipped.

use tch::{Kind, TchError, Tensor};

const MOMENTUM: f64 = 0.9;
const SQUARES_DECAY: f64 = 0.99;
/// The quintic of Jordan et al. (2024), which drives singular values towards 1.
const NEWTON_SCHULZ: [f64; 3] = [3.4445, -4.7750, 2.0315];
const NEWTON_SCHULZ_STEPS: usize = 5;
/// About the size of Adam's updates, so that both share one learning rate.
const MUON_UPDATE_RMS: f64 = 0.2;

#[derive(Clone, Copy)]
pub enum Rule {
    Adam,
    /// For whole 3×3 convolutions of this width.
    Muon {
        channels: i64,
        kind: Kind,
    },
}

/// One step for one stretch of the flat tensors, which it changes in place.
pub struct Update {
    pub(super) gradients: Vec<Tensor>,
    pub(super) weights: Tensor,
    pub(super) average: Tensor,
    pub(super) momentum: Tensor,
    pub(super) squares: Tensor,
    pub(super) rule: Rule,
    /// From 1.
    pub(super) step: f64,
    pub(super) rate: f64,
    pub(super) decay: f64,
    pub(super) horizon: f64,
}

impl Update {
    pub fn apply(mut self) -> Result<(), TchError> {
        let first = self.gradients[0].shallow_clone();
        let gradient =
            self.gradients[1..].iter().try_fold(first, |mut sum, part| sum.f_add_(part))?;
        self.momentum = self.momentum.f_lerp_(&gradient, 1.0 - MOMENTUM)?;
        let change = match self.rule {
            Rule::Adam => self.adam(&gradient)?,
            Rule::Muon { channels, kind } => self.muon(&gradient, channels, kind)?,
        };
        let weights = self.weights.f_mul_scalar_(1.0 - self.rate * self.decay)?.f_sub_(&change)?;
        self.average.f_lerp_(&weights, 1.0 / self.horizon).map(drop)
    }

    fn adam(&mut self, gradient: &Tensor) -> Result<Tensor, TchError> {
        let unbias = |decay: f64| 1.0 - decay.powf(self.step);
        let (spread_scale, scale) = (unbias(SQUARES_DECAY), self.rate / unbias(MOMENTUM));
        let squares = self.squares.f_lerp_(&gradient.f_mul(gradient)?, 1.0 - SQUARES_DECAY)?;
        let spread = squares.f_div_scalar(spread_scale)?.f_sqrt_()?.f_add_scalar_(1e-8)?;
        self.momentum.f_div(&spread)?.f_mul_scalar_(scale)
    }

    fn muon(&self, gradient: &Tensor, channels: i64, kind: Kind) -> Result<Tensor, TchError> {
        let nesterov =
            gradient.f_lerp(&self.momentum, MOMENTUM)?.f_view([-1, 9 * channels * channels])?;
        let norms = nesterov.f_norm_scalaropt_dim(2.0, [1], true)?.f_add_scalar_(1e-12)?;
        let mut update =
            nesterov.f_div(&norms)?.f_to_kind(kind)?.f_view([-1, channels, 9 * channels])?;
        let [a, b, c] = NEWTON_SCHULZ;
        for _ in 0..NEWTON_SCHULZ_STEPS {
            let gram = update.f_bmm(&update.f_transpose(1, 2)?)?;
            update = update.f_baddbmm(&gram.f_baddbmm(&gram, &gram, b, c)?, &update, a, 1.0)?;
        }
        let scale = self.rate * MUON_UPDATE_RMS * (9.0 * channels as f64).sqrt();
        update.f_view([-1])?.f_to_kind(Kind::Float)?.f_mul_scalar_(scale)
    }
}
