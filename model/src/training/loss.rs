//! The loss of [`sparring_backend::loss`], for libtorch to differentiate.

use sparring_backend::TrainingSettings;
use sparring_backend::loss::{
    MARGIN_HUBER_DELTA, MARGIN_WEIGHT, MOVE_VALUE_FACTOR, MOVE_VALUE_HUBER_DELTA,
    SOFT_POLICY_TEMPERATURE,
};
use sparring_network::Heads;
use tch::{Kind, Tensor};

use super::targets::{NO_UTILITY, PADDING, Targets, UNTRIED};
use crate::layers::Result;

/// This logit is low enough to vanish in a softmax, and finite so that no gradient becomes NaN.
const MASKED: f64 = -1e4;

impl Targets {
    fn rows(&self) -> i64 {
        self.value.size()[0]
    }

    /// From `heads` with an output for every action, takes those of the targets' columns, in f32.
    pub fn of_legal_moves(&self, heads: Heads<Tensor>) -> Result<Heads<Tensor>> {
        let gather = |head: &Tensor| head.f_gather(1, &self.actions, false)?.f_to_kind(Kind::Float);
        heads.try_map_moves(gather, |value| Ok(value.shallow_clone()))
    }

    /// Returns the total loss, and the four detached terms that are reported. The `heads` must come from
    /// [`Self::of_legal_moves`].
    pub fn loss(
        &self,
        heads: &Heads<Tensor>,
        settings: &TrainingSettings,
    ) -> Result<(Tensor, Tensor)> {
        let terms = self.terms(heads)?;
        let [policy, value, margin, move_values] = &terms;
        let values = value.f_add(&margin.f_mul_scalar(MARGIN_WEIGHT)?)?;
        let mut total = policy
            .f_add(&values.f_mul_scalar(settings.value_weight)?)?
            .f_add(&move_values.f_mul_scalar(settings.move_value_weight)?)?;
        if let Some(logits) = &heads.soft_policy {
            let soft_policy = self.soft_policy_loss(logits)?;
            total = total.f_add(&soft_policy.f_mul_scalar(settings.soft_policy_weight)?)?;
        }
        Ok((total, Tensor::f_stack(&terms, 0)?.f_detach()?))
    }

    /// The mean policy, value, margin and move value losses.
    fn terms(&self, outputs: &Heads<Tensor>) -> Result<[Tensor; 4]> {
        let chances = self.value.f_narrow(1, 0, 3)?;
        let margin = self.value.f_select(1, 3)?;
        let log_chances = outputs.value.f_narrow(1, 0, 3)?.f_log_softmax(1, None)?;
        let rows = self.rows() as f64;
        let move_values = match &outputs.move_values {
            Some(head) => self.move_value_loss(head)?.f_div_scalar(rows)?,
            None => Tensor::f_zeros([0; 0], (Kind::Float, self.value.device()))?,
        };
        Ok([
            self.log_likelihood(&outputs.policy, &self.shares()?)?.f_div_scalar(-rows)?,
            log_chances.f_mul(&chances)?.f_sum(None)?.f_div_scalar(-rows)?,
            outputs.value.f_select(1, 3)?.f_huber_loss(
                &margin,
                tch::Reduction::Mean,
                MARGIN_HUBER_DELTA,
            )?,
            move_values,
        ])
    }

    fn move_value_loss(&self, move_values: &Tensor) -> Result<Tensor> {
        let errors = move_values.f_huber_loss(
            &self.utilities,
            tch::Reduction::None,
            MOVE_VALUE_HUBER_DELTA,
        )?;
        let known = self.utilities.f_gt(f64::from(NO_UTILITY))?;
        let moves = known.f_sum_dim_intlist(1, true, Kind::Float)?.f_clamp_min(1.0)?;
        errors.f_mul(&known)?.f_div(&moves)?.f_sum(None)?.f_mul_scalar(MOVE_VALUE_FACTOR)
    }

    fn soft_policy_loss(&self, logits: &Tensor) -> Result<Tensor> {
        let flattened = self.shares()?.f_pow_tensor_scalar(1.0 / SOFT_POLICY_TEMPERATURE)?;
        let total = flattened.f_sum_dim_intlist(1, true, None)?.f_clamp_min(1.0)?;
        let rows = self.rows() as f64;
        self.log_likelihood(logits, &flattened.f_div(&total)?)?.f_div_scalar(-rows)
    }

    /// Returns the policy target: a column for each legal move, and a last one for all untried moves together.
    fn shares(&self) -> Result<Tensor> {
        let shares = self.policy.f_clamp_min(0.0)?;
        let rest = shares.f_sum_dim_intlist(1, true, None)?.f_neg()?.f_add_scalar(1.0)?;
        let has_untried = self.policy.f_eq(f64::from(UNTRIED))?.f_any_dim(1, true)?;
        Tensor::f_cat(&[shares, rest.f_clamp_min(0.0)?.f_mul(&has_untried)?], 1)
    }

    fn log_likelihood(&self, logits: &Tensor, shares: &Tensor) -> Result<Tensor> {
        let log_policy = logits.f_masked_fill(&self.policy.f_eq(f64::from(PADDING))?, MASKED)?;
        let log_policy = log_policy.f_log_softmax(1, None)?;
        let is_other = self.policy.f_ne(f64::from(UNTRIED))?;
        let log_rest = log_policy.f_masked_fill(&is_other, MASKED)?.f_logsumexp(1, true)?;
        Tensor::f_cat(&[log_policy, log_rest], 1)?.f_mul(shares)?.f_sum(None)
    }
}

#[cfg(test)]
mod tests {
    use sparring_backend::{Encoding, MoveLabel, PolicyLabel, Samples, SyntheticSamples};
    use sparring_games::{Crazyhouse, random};
    use tch::Device;

    use super::*;
    use crate::golden;
    use crate::training::targets::Padded;

    const TRIED: fn(f32) -> PolicyLabel = PolicyLabel::Share;

    /// The four terms, from heads with an output for every action.
    fn terms(targets: &Targets, [policy, move_values, value]: [Tensor; 3]) -> [Tensor; 4] {
        let heads = Heads { policy, move_values: Some(move_values), soft_policy: None, value };
        targets.terms(&targets.of_legal_moves(heads).unwrap()).unwrap()
    }

    /// The policy and move value losses, when both heads say `outputs` and each tried move is worth 1.
    fn losses(outputs: [f32; 5], policy: [PolicyLabel; 4]) -> [f64; 2] {
        let label = |policy| MoveLabel {
            policy,
            utility: matches!(policy, PolicyLabel::Share(_)).then_some(1.0),
        };
        let mut samples = Samples { moves: policy.map(label).into(), ..Samples::default() };
        samples.batch.push_encoded(&[0], &[0, 1, 2, 3]);
        samples.values.push([1.0, 0.0, 0.0, 0.0]);
        let [policy, move_values] = [(); 2].map(|()| Tensor::from_slice(&outputs).view([1, 5]));
        let value = Tensor::zeros([1, 4], (Kind::Float, Device::Cpu));
        let targets = Padded::new(&[samples]).upload(Device::Cpu).unwrap();
        let losses = terms(&targets, [policy, move_values, value]);
        [0, 3].map(|index| losses[index].double_value(&[]))
    }

    #[test]
    fn wide_targets_that_are_loaded_again_and_again_give_each_batch_its_own_losses() {
        let game = Encoding::of(&Crazyhouse);
        let samples = SyntheticSamples::new(&game).unwrap();
        let random = &mut random::stream(0, "", &[]);
        let mut fixed = Padded::blank(7, game.shape.input_len(), 384).upload(Device::Cpu).unwrap();
        let wave =
            |width| Tensor::arange(7 * width, (Kind::Float, Device::Cpu)).sin().view([7, width]);
        let actions = game.shape.actions() as i64;
        let mut widths = Vec::new();
        for _ in 0..6 {
            let padded = Padded::new(&[samples.draw(3, random), samples.draw(4, random)]);
            let plain = padded.upload(Device::Cpu).unwrap();
            fixed.load(&plain).unwrap();
            let [actual, expected] = [&fixed, &plain]
                .map(|targets| Tensor::stack(&terms(targets, [actions, actions, 4].map(wave)), 0));
            assert!(actual.allclose(&expected, 1e-5, 0.0, false) && fixed.inputs == plain.inputs);
            widths.push(padded.columns);
        }
        assert!(!widths.is_sorted(), "no batch was narrower than the one before");
    }

    #[test]
    fn the_losses_and_their_gradients_agree_with_pytorch() {
        let (samples, settings) = golden::loss_problem();
        let rows = samples.values.len() as i64;
        let heads =
            ["policy_head", "move_value_head", "soft_policy_head", "value_head"].map(|name| {
                Tensor::from_slice(&golden::loss(name)).view([rows, -1]).set_requires_grad(true)
            });
        let [policy, move_values, soft_policy, value] = heads.each_ref().map(Tensor::shallow_clone);
        let targets = Padded::new(&[samples]).upload(Device::Cpu).unwrap();
        let all =
            Heads { policy, move_values: Some(move_values), soft_policy: Some(soft_policy), value };
        let (loss, losses) =
            targets.loss(&targets.of_legal_moves(all).unwrap(), &settings).unwrap();
        let gradients = Tensor::run_backward(&[loss], &heads, false, false);
        let gradients: Vec<_> = gradients.iter().map(|gradient| gradient.view([-1])).collect();
        for (name, actual) in [("losses", losses), ("gradients", Tensor::cat(&gradients, 0))] {
            let expected = Tensor::from_slice(&golden::loss(name));
            assert!(actual.allclose(&expected, 1e-5, 1e-6, false), "{name}: {actual}");
        }
    }

    #[test]
    fn the_move_value_loss_does_not_depend_on_how_many_moves_were_tried() {
        use PolicyLabel::{Ignored, Untried};
        for policy in [[TRIED(1.0), Untried, Untried, Ignored], [TRIED(0.25); 4]] {
            assert_eq!(losses([0.0; 5], policy)[1], MOVE_VALUE_FACTOR * 0.5);
        }
    }

    #[test]
    fn illegal_moves_cost_nothing_and_untried_ones_are_one_class() {
        use PolicyLabel::{Ignored, Untried};
        let third = (1.0f64 / 3.0).ln();
        let two_thirds = (2.0f64 / 3.0).ln();
        for (policy, expected) in [
            ([TRIED(1.0), TRIED(0.0), TRIED(0.0), Ignored], -third),
            ([TRIED(0.5), Untried, Untried, Ignored], -0.5 * (third + two_thirds)),
            ([TRIED(0.0), Untried, Untried, Ignored], -two_thirds),
            ([TRIED(0.0), Ignored, Ignored, Ignored], 0.0),
        ] {
            let [actual, _] = losses([0.0, 0.0, 0.0, 50.0, 50.0], policy);
            assert!((actual - expected).abs() < 1e-5, "{policy:?}: {actual}");
        }
    }
}
