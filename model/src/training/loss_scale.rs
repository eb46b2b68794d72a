//! Dynamic loss scaling (Micikevicius et al., 2018), which keeps small gradients from vanishing in f16.
//!
//! The loss is multiplied by a scale before the backward pass, and the gradient divided by it afterwards. The
//! scale creeps up until a gradient overflows, and is then halved. All of it happens on the device, without
//! a branch, so that it can be part of a CUDA graph.

use tch::{Device, Tensor};

use crate::layers::Result;
use crate::upload;

const FIRST: f32 = 1024.0;
const MOST: f64 = 65_536.0;
/// The scale doubles over this many steps without an overflow, so at most one step in as many is lost.
const STEPS_TO_DOUBLE: f64 = 1000.0;

pub struct LossScale(Tensor);

impl LossScale {
    pub fn new(device: Device) -> Result<Self> {
        Ok(Self(upload(&[FIRST], device)?.f_squeeze()?))
    }

    /// Returns the gradient of `loss`, which `differentiate` works out. It is zero if it has overflowed.
    pub fn gradient(
        &self,
        loss: &Tensor,
        differentiate: impl FnOnce(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let mut gradient = differentiate(&loss.f_mul(&self.0)?)?.f_div_(&self.0)?;
        // An infinity or a NaN anywhere spoils the sum.
        let has_overflowed = gradient.f_sum(None)?.f_isfinite()?.f_logical_not()?;
        let growth = self.0.f_full_like(2f64.powf(1.0 / STEPS_TO_DOUBLE))?;
        let factor = growth.f_masked_fill(&has_overflowed, 0.5)?;
        drop(self.0.shallow_clone().f_mul_(&factor)?.f_clamp_max_(MOST)?);
        gradient.f_masked_fill_(&has_overflowed, 0.0)
    }
}

#[cfg(test)]
mod tests {
    use tch::Kind;

    use super::*;

    /// The gradient of `slope · x`, where it passes through f16.
    fn gradient(scale: &LossScale, slope: f64) -> f64 {
        let x = Tensor::from_slice(&[1f32]).set_requires_grad(true);
        let loss = x.to_kind(Kind::Half).to_kind(Kind::Float).sum(None) * slope;
        let differentiate =
            |loss: &Tensor| Ok(Tensor::f_run_backward(&[loss], &[&x], false, false)?.remove(0));
        scale.gradient(&loss, differentiate).unwrap().double_value(&[0])
    }

    #[test]
    fn a_gradient_that_is_too_small_for_f16_survives() {
        let found = gradient(&LossScale::new(Device::Cpu).unwrap(), 1e-8);
        assert!((found / 1e-8 - 1.0).abs() < 0.01, "{found}");
    }

    #[test]
    fn an_overflow_gives_zero_and_halves_the_scale_until_the_gradient_fits() {
        let scale = LossScale::new(Device::Cpu).unwrap();
        assert_eq!([(); 3].map(|()| gradient(&scale, 200.0)), [0.0, 0.0, 200.0]);
        assert!(scale.0.double_value(&[]) > 256.0);
    }
}
