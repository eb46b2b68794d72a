use ndarray::Array2;
use sparring_model::{Outputs, upload};
use tch::kind::Element;
use tch::{Device, Kind, TchError, Tensor};

use crate::samples::{PADDING, Samples, UNTRIED};

/// Low enough to vanish in a softmax, and finite so that no gradient becomes NaN.
const MASKED: f64 = -1e4;
/// Margins further off than this, in the network's unit, count linearly.
const MARGIN_KNEE: f64 = 0.5;
const MARGIN_WEIGHT: f64 = 2.0;

/// [`Samples`] on a device.
pub struct Targets {
    pub inputs: Tensor,
    actions: Tensor,
    policy: Tensor,
    value: Tensor,
}

impl Targets {
    pub fn upload(samples: &Samples, device: Device) -> Result<Self, TchError> {
        Ok(Self {
            inputs: upload(&samples.inputs, device)?,
            actions: upload_matrix(&samples.actions, device)?,
            policy: upload_matrix(&samples.policy, device)?,
            value: upload_matrix(&samples.value, device)?,
        })
    }

    /// The mean policy, value and margin losses.
    pub fn losses(&self, outputs: &Outputs) -> Result<[Tensor; 3], TchError> {
        let (chances, margin) = (self.value.f_narrow(1, 0, 3)?, self.value.f_select(1, 3)?);
        let log_chances = outputs.value.f_narrow(1, 0, 3)?.f_log_softmax(1, None)?;
        let rows = self.value.size()[0] as f64;
        Ok([
            self.policy_loss(&outputs.policy)?.f_div_scalar(-rows)?,
            log_chances.f_mul(&chances)?.f_sum(None)?.f_div_scalar(-rows)?,
            outputs.value.f_select(1, 3)?.f_huber_loss(
                &margin,
                tch::Reduction::Mean,
                MARGIN_KNEE,
            )?,
        ])
    }

    /// The summed log-likelihood over legal moves. The untried moves count as one class: search
    /// says how much they deserve together, and nothing about how to share it.
    fn policy_loss(&self, logits: &Tensor) -> Result<Tensor, TchError> {
        let legal = logits.f_gather(1, &self.actions, false)?.f_to_kind(Kind::Float)?;
        let log_policy = legal.f_masked_fill(&self.policy.f_eq(f64::from(PADDING))?, MASKED)?;
        let log_policy = log_policy.f_log_softmax(1, None)?;
        let shares = self.policy.f_clamp_min(0.0)?;
        let untried = self.policy.f_eq(f64::from(UNTRIED))?;
        let rest = shares
            .f_sum_dim_intlist(1, false, None)?
            .f_neg()?
            .f_add_scalar(1.0)?
            .f_clamp_min(0.0)?;
        let rest = rest.f_mul(&untried.f_any_dim(1, false)?)?;
        let log_rest =
            log_policy.f_masked_fill(&untried.f_logical_not()?, MASKED)?.f_logsumexp(1, false)?;
        log_policy.f_mul(&shares)?.f_sum(None)?.f_add(&log_rest.f_mul(&rest)?.f_sum(None)?)
    }
}

/// What training minimises.
pub fn total([policy, value, margin]: &[Tensor; 3], value_weight: f64) -> Result<Tensor, TchError> {
    policy.f_add(&value.f_add(&margin.f_mul_scalar(MARGIN_WEIGHT)?)?.f_mul_scalar(value_weight)?)
}

fn upload_matrix<T: Element>(matrix: &Array2<T>, device: Device) -> Result<Tensor, TchError> {
    upload(matrix.as_slice().unwrap_or_default(), device)?.f_view([matrix.nrows() as i64, -1])
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn policy_loss(logits: [f32; 5], policy: [f32; 4]) -> f64 {
        let (actions, value) = (array![[0, 1, 2, 3]], array![[1.0, 0.0, 0.0, 0.0]]);
        let samples =
            Samples { inputs: vec![0], actions, policy: Array2::from(vec![policy]), value };
        let value = Tensor::zeros([1, 4], (Kind::Float, Device::Cpu));
        let outputs = Outputs { policy: Tensor::from_slice(&logits).view([1, 5]), value };
        Targets::upload(&samples, Device::Cpu).unwrap().losses(&outputs).unwrap()[0]
            .double_value(&[])
    }

    #[test]
    fn illegal_moves_cost_nothing_and_untried_ones_are_one_class() {
        let logits = [0.0, 0.0, 0.0, 50.0, 50.0];
        let third = (1.0f64 / 3.0).ln();
        assert!((policy_loss(logits, [1.0, 0.0, 0.0, PADDING]) + third).abs() < 1e-5);
        let shared = policy_loss(logits, [0.5, UNTRIED, UNTRIED, PADDING]);
        assert!((shared + 0.5 * third + 0.5 * (2.0f64 / 3.0).ln()).abs() < 1e-5);
        assert!(policy_loss(logits, [UNTRIED, UNTRIED, UNTRIED, PADDING]).abs() < 1e-5);
    }
}
