//! The loss of [`sparring_backend::loss`], and its derivative by each of the network's outputs.

use sparring_backend::loss::{
    Losses, MARGIN_HUBER_DELTA, MARGIN_WEIGHT, MOVE_VALUE_FACTOR, MOVE_VALUE_HUBER_DELTA,
    SOFT_POLICY_TEMPERATURE,
};
use sparring_backend::{MoveLabel, PolicyLabel, Samples, TrainingSettings};
use sparring_network::Heads;

/// Replaces each output by the derivative of the mean loss, and returns the mean of each term. The
/// `heads` are by rows, and those of the moves have a column for each legal move, and then padding.
pub fn differentiate(
    heads: &mut Heads<Vec<f32>>,
    samples: &Samples,
    settings: &TrainingSettings,
) -> Losses {
    let rows = samples.values.len();
    let per_row = |weight: f64| (weight / rows as f64) as f32;
    let over_moves = |head: &mut [f32], weight, term: &dyn Fn(&mut [f32], &[MoveLabel]) -> f32| {
        let mut sum = 0.0;
        for (row, outputs) in head.chunks_exact_mut(head.len() / rows).enumerate() {
            let (legal, padding) = outputs.split_at_mut(samples.labels(row).len());
            sum += f64::from(term(legal, samples.labels(row)));
            legal.iter_mut().for_each(|derivative| *derivative *= per_row(weight));
            padding.fill(0.0);
        }
        sum
    };
    let policy =
        over_moves(&mut heads.policy, 1.0, &|logits, labels| policy_loss(logits, labels, 1.0));
    if let Some(head) = &mut heads.soft_policy {
        over_moves(head, settings.soft_policy_weight, &|logits, labels| {
            policy_loss(logits, labels, SOFT_POLICY_TEMPERATURE as f32)
        });
    }
    let move_values = (heads.move_values.as_mut())
        .map_or(0.0, |head| over_moves(head, settings.move_value_weight, &move_value_loss));

    let mut value = 0.0;
    let mut margin = 0.0;
    for (outputs, target) in heads.value.as_chunks_mut::<4>().0.iter_mut().zip(&samples.values) {
        let [logits @ .., predicted_margin] = outputs;
        let normaliser = log_sum_exp(logits.iter().copied());
        // The chances are all zero where a position has no value target.
        let total: f32 = target[..3].iter().sum();
        for (logit, chance) in logits.iter_mut().zip(target) {
            value -= f64::from(chance * (*logit - normaliser));
            *logit =
                (total * (*logit - normaliser).exp() - chance) * per_row(settings.value_weight);
        }
        let (loss, derivative) = huber(*predicted_margin - target[3], MARGIN_HUBER_DELTA as f32);
        margin += f64::from(loss);
        *predicted_margin = derivative * per_row(settings.value_weight * MARGIN_WEIGHT);
    }
    [policy, value, margin, move_values].map(|sum| sum / rows as f64)
}

/// Returns the cross-entropy with the target at a `temperature`. Each logit becomes its derivative, which is
/// `total · p − share`. An untried move's share is its part of `rest`, in proportion to `p`.
fn policy_loss(logits: &mut [f32], labels: &[MoveLabel], temperature: f32) -> f32 {
    let normaliser_of = |counts: fn(PolicyLabel) -> bool| {
        let moves = logits.iter().zip(labels);
        log_sum_exp(moves.filter(|(_, label)| counts(label.policy)).map(|(&logit, _)| logit))
    };
    let normaliser = normaliser_of(|label| label != PolicyLabel::Ignored);
    let untried = normaliser_of(|label| label == PolicyLabel::Untried);
    let has_untried = labels.iter().any(|label| label.policy == PolicyLabel::Untried);

    let shares = labels.iter().filter_map(|label| match label.policy {
        PolicyLabel::Share(share) => Some(share),
        PolicyLabel::Untried | PolicyLabel::Ignored => None,
    });
    let rest = if has_untried { (1.0 - shares.clone().sum::<f32>()).max(0.0) } else { 0.0 };
    let flatten = |share: f32| share.powf(1.0 / temperature);
    let sum: f32 = shares.chain([rest]).map(flatten).sum();
    let divisor = sum.max(1.0);
    let total = sum / divisor;
    let rest = flatten(rest) / divisor;

    let mut loss = if has_untried { rest * (normaliser - untried) } else { 0.0 };
    for (logit, label) in logits.iter_mut().zip(labels) {
        let p = (*logit - normaliser).exp();
        *logit = match label.policy {
            PolicyLabel::Share(share) => {
                let share = flatten(share) / divisor;
                loss += share * (normaliser - *logit);
                total * p - share
            }
            PolicyLabel::Untried => total * p - rest * (*logit - untried).exp(),
            PolicyLabel::Ignored => 0.0,
        };
    }
    loss
}

/// The Huber loss of the moves that search tried. Each output becomes its derivative.
fn move_value_loss(outputs: &mut [f32], labels: &[MoveLabel]) -> f32 {
    let known = labels.iter().filter(|label| label.utility.is_some()).count();
    let weight = MOVE_VALUE_FACTOR as f32 / known.max(1) as f32;
    let mut sum = 0.0;
    for (output, label) in outputs.iter_mut().zip(labels) {
        let error = label.utility.map_or(0.0, |utility| *output - utility);
        let (loss, derivative) = huber(error, MOVE_VALUE_HUBER_DELTA as f32);
        sum += weight * loss;
        *output = weight * derivative;
    }
    sum
}

/// Returns the Huber loss, `error² / 2` within `±delta` and linear beyond, and its derivative.
fn huber(error: f32, delta: f32) -> (f32, f32) {
    let slope = error.clamp(-delta, delta);
    (slope * (error - slope / 2.0), slope)
}

/// Returns `ln Σ exp(logit)`, without overflow.
fn log_sum_exp(logits: impl Iterator<Item = f32> + Clone) -> f32 {
    let highest = logits.clone().fold(f32::MIN, f32::max);
    highest + logits.map(|logit| (logit - highest).exp()).sum::<f32>().ln()
}

#[cfg(test)]
mod tests {
    use sparring_backend::relative_error;

    use super::*;
    use crate::golden;

    #[test]
    fn the_losses_and_their_gradients_agree_with_pytorch() {
        let (samples, settings) = golden::loss_problem();
        let width = golden::loss("policy_head").len() / samples.values.len();
        let columns = samples.most_moves();
        // Each legal move's place in a head with every action, and in one with `columns` a position.
        let places = (0..samples.values.len()).flat_map(|row| {
            (0..samples.labels(row).len()).map(move |column| row * columns + column)
        });
        let places: Vec<_> = samples.batch.flat_actions(width).zip(places).collect();
        let gather = |whole: &[f32]| {
            let mut legal = vec![0.0; samples.values.len() * columns];
            places.iter().for_each(|&(from, to)| legal[to] = whole[from]);
            legal
        };
        let mut heads = Heads {
            policy: gather(&golden::loss("policy_head")),
            move_values: Some(gather(&golden::loss("move_value_head"))),
            soft_policy: Some(gather(&golden::loss("soft_policy_head"))),
            value: golden::loss("value_head"),
        };
        let losses = differentiate(&mut heads, &samples, &settings).map(|loss| loss as f32);
        assert!(relative_error(&losses, &golden::loss("losses")) < 1e-6, "{losses:?}");
        let expected = golden::loss("gradients");
        for (index, (actual, whole)) in
            heads.iter().zip(expected.chunks(samples.values.len() * width)).enumerate()
        {
            let expected = if index < 3 { gather(whole) } else { whole.into() };
            assert!(relative_error(actual, &expected) < 1e-5, "head {index}");
        }
    }
}
