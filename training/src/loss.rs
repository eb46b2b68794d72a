//! The loss, as a mean over the batch:
//!
//! `policy + value_weight · (value + 2 · margin) + move_value_weight · move values
//! + soft_policy_weight · soft policy`
//!
//! The policy and value terms are AlphaZero's cross-entropies (Silver et al., 2018), with the value as
//! win, draw and loss. The margin and the moves' values take Huber losses. The soft policy is
//! KataGo's auxiliary target, which makes the network tell apart the moves that are not the best.

use std::ops::Range;

use ndarray::{Array2, s};
use sparring_model::upload;
use sparring_network::Heads;
use sparring_selfplay::MoveTarget;
use tch::kind::Element;
use tch::{Device, Kind, TchError, Tensor};

use crate::samples::{PADDING, Samples, UNTRIED};
use crate::settings::TrainingSettings;

/// Low enough to vanish in a softmax, and finite so that no gradient becomes NaN.
const MASKED: f64 = -1e4;
/// Margins further off than this, in the network's unit, count linearly.
const MARGIN_HUBER_DELTA: f64 = 0.5;
const MARGIN_WEIGHT: f64 = 2.0;
/// The distance from a loss to a win; only margins can be further off.
const MOVE_VALUE_HUBER_DELTA: f64 = 2.0;
/// The mean over a position's moves counts as the sum over this many would.
const MOVE_VALUE_FACTOR: f64 = 8.0;
const SOFT_POLICY_TEMPERATURE: f64 = 4.0;

/// [`Samples`] on a device.
pub struct Targets {
    pub inputs: Tensor,
    actions: Tensor,
    policy: Tensor,
    utilities: Tensor,
    value: Tensor,
}

impl Targets {
    pub fn upload(samples: &Samples, device: Device) -> Result<Self, TchError> {
        Self::upload_rows(samples, 0..samples.value.nrows(), device)
    }

    pub fn upload_rows(
        samples: &Samples,
        rows: Range<usize>,
        device: Device,
    ) -> Result<Self, TchError> {
        let bytes = samples.inputs.len() / samples.value.nrows();
        Ok(Self {
            inputs: upload(&samples.inputs[rows.start * bytes..rows.end * bytes], device)?,
            actions: upload_matrix(&samples.actions, &rows, device)?,
            policy: upload_matrix(&samples.policy, &rows, device)?,
            utilities: upload_matrix(&samples.utilities, &rows, device)?,
            value: upload_matrix(&samples.value, &rows, device)?,
        })
    }

    /// Room for [`Targets::load`]: `rows` positions of `bytes` each, with up to `moves` legal moves.
    pub fn blank(
        rows: usize,
        bytes: usize,
        moves: usize,
        device: Device,
    ) -> Result<Self, TchError> {
        let samples = Samples {
            inputs: vec![0; rows * bytes],
            // A GPU would add up the zero gradients of equal actions one at a time.
            actions: Array2::from_shape_fn((rows, moves), |(_, column)| column as i64),
            policy: Array2::from_elem((rows, moves), PADDING),
            utilities: Array2::from_elem((rows, moves), MoveTarget::NO_UTILITY),
            value: Array2::zeros((rows, 4)),
        };
        Self::upload(&samples, device)
    }

    /// Takes the numbers of `other`, which has as many rows and may have fewer columns, without
    /// moving any tensor.
    pub fn load(&mut self, other: &Self) -> Result<(), TchError> {
        drop(self.policy.f_fill_(f64::from(PADDING))?);
        drop(self.utilities.f_fill_(f64::from(MoveTarget::NO_UTILITY))?);
        let copy = |to: &Tensor, from: &Tensor| to.f_narrow(1, 0, from.size()[1])?.f_copy_(from);
        copy(&self.actions, &other.actions)?;
        copy(&self.policy, &other.policy)?;
        copy(&self.utilities, &other.utilities)?;
        copy(&self.value, &other.value)?;
        self.inputs.f_copy_(&other.inputs)
    }

    pub fn rows(&self) -> i64 {
        self.value.size()[0]
    }

    /// The action of each column, row by row.
    pub fn actions(&self) -> Result<Vec<u16>, TchError> {
        let actions = Vec::<i64>::try_from(self.actions.f_view([-1])?)?;
        Ok(actions.into_iter().map(|action| action as u16).collect())
    }

    /// From `heads` with an output for every action, takes those of the targets' columns, in f32.
    pub fn of_legal_moves(&self, heads: Heads<Tensor>) -> Result<Heads<Tensor>, TchError> {
        let gather = |head: &Tensor| head.f_gather(1, &self.actions, false)?.f_to_kind(Kind::Float);
        heads.try_map_moves(gather, |value| Ok(value.shallow_clone()))
    }

    /// What training minimises, and apart from that the four terms that it reports. The `heads` have
    /// the targets' columns.
    pub fn loss(
        &self,
        heads: &Heads<Tensor>,
        settings: &TrainingSettings,
    ) -> Result<(Tensor, Tensor), TchError> {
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
    fn terms(&self, outputs: &Heads<Tensor>) -> Result<[Tensor; 4], TchError> {
        let (chances, margin) = (self.value.f_narrow(1, 0, 3)?, self.value.f_select(1, 3)?);
        let log_chances = outputs.value.f_narrow(1, 0, 3)?.f_log_softmax(1, None)?;
        let rows = self.rows() as f64;
        let move_values = match &outputs.move_values {
            Some(head) => self.move_value_loss(head)?.f_div_scalar(rows)?,
            None => Tensor::f_zeros([0; 0], (Kind::Float, self.value.device()))?,
        };
        Ok([
            self.policy_loss(&outputs.policy)?.f_div_scalar(-rows)?,
            log_chances.f_mul(&chances)?.f_sum(None)?.f_div_scalar(-rows)?,
            outputs.value.f_select(1, 3)?.f_huber_loss(
                &margin,
                tch::Reduction::Mean,
                MARGIN_HUBER_DELTA,
            )?,
            move_values,
        ])
    }

    /// Each position's mean over the moves that search tried, so that its weight does not depend on how
    /// many those are.
    fn move_value_loss(&self, move_values: &Tensor) -> Result<Tensor, TchError> {
        let errors = move_values.f_huber_loss(
            &self.utilities,
            tch::Reduction::None,
            MOVE_VALUE_HUBER_DELTA,
        )?;
        let known = self.utilities.f_gt(f64::from(MoveTarget::NO_UTILITY))?;
        let moves = known.f_sum_dim_intlist(1, true, Kind::Float)?.f_clamp_min(1.0)?;
        errors.f_mul(&known)?.f_div(&moves)?.f_sum(None)?.f_mul_scalar(MOVE_VALUE_FACTOR)
    }

    /// `Σ target · ln p` over the tried moves, plus `rest · ln Σ p` over the untried ones, where `p`
    /// is the softmax over legal moves and `rest` is what the targets lack of 1. Search says how much
    /// the untried moves deserve together, and nothing about how to share it.
    fn policy_loss(&self, logits: &Tensor) -> Result<Tensor, TchError> {
        self.log_likelihood(logits, &self.shares()?)
    }

    /// The mean loss against a target in proportion to `policy^(1 / temperature)`.
    fn soft_policy_loss(&self, logits: &Tensor) -> Result<Tensor, TchError> {
        let flattened = self.shares()?.f_pow_tensor_scalar(1.0 / SOFT_POLICY_TEMPERATURE)?;
        let total = flattened.f_sum_dim_intlist(1, true, None)?.f_clamp_min(1.0)?;
        let rows = self.rows() as f64;
        self.log_likelihood(logits, &flattened.f_div(&total)?)?.f_div_scalar(-rows)
    }

    /// A column for each legal move, and a last one for the untried moves together.
    fn shares(&self) -> Result<Tensor, TchError> {
        let shares = self.policy.f_clamp_min(0.0)?;
        let rest = shares.f_sum_dim_intlist(1, true, None)?.f_neg()?.f_add_scalar(1.0)?;
        let has_untried = self.policy.f_eq(f64::from(UNTRIED))?.f_any_dim(1, true)?;
        Tensor::f_cat(&[shares, rest.f_clamp_min(0.0)?.f_mul(&has_untried)?], 1)
    }

    fn log_likelihood(&self, logits: &Tensor, shares: &Tensor) -> Result<Tensor, TchError> {
        let log_policy = logits.f_masked_fill(&self.policy.f_eq(f64::from(PADDING))?, MASKED)?;
        let log_policy = log_policy.f_log_softmax(1, None)?;
        let is_other = self.policy.f_ne(f64::from(UNTRIED))?;
        let log_rest = log_policy.f_masked_fill(&is_other, MASKED)?.f_logsumexp(1, true)?;
        Tensor::f_cat(&[log_policy, log_rest], 1)?.f_mul(shares)?.f_sum(None)
    }
}

fn upload_matrix<T: Element>(
    matrix: &Array2<T>,
    rows: &Range<usize>,
    device: Device,
) -> Result<Tensor, TchError> {
    let part = matrix.slice(s![rows.clone(), ..]);
    upload(part.as_slice().unwrap_or_default(), device)?.f_view([rows.len() as i64, -1])
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use sparring_games::{Crazyhouse, Game, Outcome, Side, random};
    use sparring_model::Packing;
    use sparring_selfplay::{Record, TrainingTarget};

    use super::*;
    use crate::learner::random_games;
    use crate::replay::ReplayBuffer;
    use crate::samples::Sampler;

    /// The four terms, from heads with an output for every action.
    fn terms(targets: &Targets, [policy, move_values, value]: [Tensor; 3]) -> [Tensor; 4] {
        let heads = Heads { policy, move_values: Some(move_values), soft_policy: None, value };
        targets.terms(&targets.of_legal_moves(heads).unwrap()).unwrap()
    }

    /// The policy and move value losses, when both heads say `outputs` and each move is worth 1.
    fn losses(outputs: [f32; 5], policy: [f32; 4]) -> [f64; 2] {
        let samples = Samples {
            inputs: vec![0],
            actions: array![[0, 1, 2, 3]],
            policy: Array2::from(vec![policy]),
            utilities: Array2::from(vec![
                policy.map(|share| if share < 0.0 { MoveTarget::NO_UTILITY } else { 1.0 }),
            ]),
            value: array![[1.0, 0.0, 0.0, 0.0]],
        };
        let [policy, move_values] = [(); 2].map(|()| Tensor::from_slice(&outputs).view([1, 5]));
        let value = Tensor::zeros([1, 4], (Kind::Float, Device::Cpu));
        let targets = Targets::upload(&samples, Device::Cpu).unwrap();
        let losses = terms(&targets, [policy, move_values, value]);
        [0, 3].map(|index| losses[index].double_value(&[]))
    }

    fn policy_loss(logits: [f32; 5], policy: [f32; 4]) -> f64 {
        losses(logits, policy)[0]
    }

    #[test]
    fn wide_targets_that_are_loaded_again_and_again_give_each_batch_its_own_losses() {
        let (game, random) = (&Crazyhouse, &mut random::stream(0, "", &[]));
        let buffer = &random_games(game).unwrap();
        let sampler =
            Sampler { game, buffer, window: buffer.len(), symmetries: true, td_lambda: 0.9 };
        let packing = Packing::new(game.shape(), &game.plane_kinds());
        let mut fixed = Targets::blank(70, packing.bytes(), 384, Device::Cpu).unwrap();
        let wave =
            |width| Tensor::arange(70 * width, (Kind::Float, Device::Cpu)).sin().view([70, width]);
        let actions = game.shape().actions() as i64;
        let mut widths = Vec::new();
        for _ in 0..6 {
            let samples = sampler.draw_packed(70, &packing, random);
            let plain = Targets::upload(&samples, Device::Cpu).unwrap();
            fixed.load(&plain).unwrap();
            let [actual, expected] = [&fixed, &plain]
                .map(|targets| Tensor::stack(&terms(targets, [actions, actions, 4].map(wave)), 0));
            assert!(actual.allclose(&expected, 1e-5, 0.0, false) && fixed.inputs == plain.inputs);
            widths.push(samples.actions.ncols());
        }
        assert!(!widths.is_sorted(), "no batch was narrower than the one before");
    }

    /// `tests/golden/pytorch.py` works these out from each position's legal moves alone.
    #[test]
    fn the_losses_and_their_gradients_agree_with_pytorch() {
        let golden: serde_json::Value =
            serde_json::from_str(include_str!("../../tests/golden/pytorch.json")).unwrap();
        let numbers = |name: &str| -> Vec<f32> {
            serde_json::from_value(golden["loss"][name].clone()).unwrap()
        };
        let rows = numbers("value").len() / 4;
        let matrix = |name| {
            Array2::from_shape_vec((rows, numbers(name).len() / rows), numbers(name)).unwrap()
        };
        let samples = Samples {
            inputs: vec![0; rows],
            actions: matrix("actions").mapv(|action| action as i64),
            policy: matrix("policy"),
            utilities: matrix("utilities"),
            value: matrix("value"),
        };
        let heads =
            ["policy_head", "move_value_head", "soft_policy_head", "value_head"].map(|name| {
                Tensor::from_slice(&numbers(name)).view([rows as i64, -1]).set_requires_grad(true)
            });
        let [policy, move_values, soft_policy, value] = heads.each_ref().map(Tensor::shallow_clone);
        let targets = Targets::upload(&samples, Device::Cpu).unwrap();
        let (move_values, soft_policy) = (Some(move_values), Some(soft_policy));
        let legal =
            targets.of_legal_moves(Heads { policy, move_values, soft_policy, value }).unwrap();
        let mut settings =
            crate::Config::defaults(&Crazyhouse, &crate::Machine::new("cpu", None).unwrap(), 0)
                .training;
        (settings.value_weight, settings.move_value_weight) = (0.7, 0.3);
        settings.soft_policy_weight = 1.0;
        let (loss, losses) = targets.loss(&legal, &settings).unwrap();
        let gradients = Tensor::run_backward(&[loss], &heads, false, false);
        let gradients: Vec<_> = gradients.iter().map(|gradient| gradient.view([-1])).collect();
        for (name, actual) in [("losses", losses), ("gradients", Tensor::cat(&gradients, 0))] {
            assert!(
                actual.allclose(&Tensor::from_slice(&numbers(name)), 1e-5, 1e-6, false),
                "{name}: {actual}"
            );
        }
    }

    #[test]
    fn the_move_value_loss_does_not_depend_on_how_many_moves_were_tried() {
        for policy in [[1.0, UNTRIED, UNTRIED, PADDING], [0.25; 4]] {
            assert_eq!(losses([0.0; 5], policy)[1], MOVE_VALUE_FACTOR * 0.5);
        }
    }

    #[test]
    fn the_untried_moves_get_everything_if_all_tried_ones_lose_and_the_position_is_not_lost() {
        let game = &Crazyhouse;
        let actions: Vec<_> =
            game.moves(&game.start()).into_iter().map(|m| game.action(&game.start(), m)).collect();
        // With even logits, the 15 untried moves have three quarters of the policy.
        for (loss, proved, expected) in [(0.9, false, -0.75f64.ln()), (1.0, true, 0.0)] {
            let refuted = actions[..5].iter().map(|&action| MoveTarget::new(action, 0.0, -1.0));
            let mut target =
                TrainingTarget::new(0, refuted.collect(), [1.0 - loss, 0.0, loss, 0.0]);
            let info = serde_json::json!({ "mover": "white", "proved": proved });
            target.search = serde_json::from_value(info).unwrap();
            let (mut record, mut buffer) = (Record::default(), ReplayBuffer::new(game, 1));
            (record.actions, record.targets) = (vec![actions[0]], vec![target]);
            record.outcome = Some(Outcome::win(Side::Black));
            buffer.add(&record).unwrap();
            let sampler =
                Sampler { game, buffer: &buffer, window: 1, symmetries: false, td_lambda: 1.0 };
            let samples = sampler.draw(1, &mut random::stream(0, "", &[]));
            let logits = Tensor::zeros([1, actions.len() as i64], (Kind::Float, Device::Cpu));
            let actual =
                Targets::upload(&samples, Device::Cpu).unwrap().policy_loss(&logits).unwrap();
            assert!((actual.double_value(&[]) + expected).abs() < 1e-5, "{actual}");
        }
    }

    #[test]
    fn illegal_moves_cost_nothing_and_untried_ones_are_one_class() {
        let logits = [0.0, 0.0, 0.0, 50.0, 50.0];
        let third = (1.0f64 / 3.0).ln();
        assert!((policy_loss(logits, [1.0, 0.0, 0.0, PADDING]) + third).abs() < 1e-5);
        let shared = policy_loss(logits, [0.5, UNTRIED, UNTRIED, PADDING]);
        assert!((shared + 0.5 * third + 0.5 * (2.0f64 / 3.0).ln()).abs() < 1e-5);
    }
}
