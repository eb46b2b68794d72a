//! How the network does on positions that it has not learned from.

use anyhow::Result;
use sparring_backend::{PolicyLabel, Samples};
use sparring_metrics::Row;
use sparring_records::Record;
use sparring_search::Evaluator;

use crate::Environment;

/// A measurement evaluates as many positions as this many multiplications allow, within the bounds below.
const MULTIPLICATIONS: usize = 10_000_000_000;
const FEWEST_POSITIONS: usize = 64;
const MOST_POSITIONS: usize = 512;
/// A game's positions are alike, so a few of each are taken from as many games as this.
const MOST_GAMES: usize = 128;

/// Each figure is a mean over the positions, in nats.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeldOut {
    entropy: f64,
    policy_loss: f64,
    /// The policy loss less the target's own entropy: how much search changes the prior.
    kl: f64,
    value_loss: f64,
}

impl HeldOut {
    /// Measures a `network` that has `weights` parameters. Returns `None` if no position has targets.
    pub fn measure(
        game: &dyn Environment,
        network: &mut dyn Evaluator,
        weights: usize,
        records: &[&Record],
        td_lambda: f64,
    ) -> Result<Option<Self>> {
        let mut chosen = records.iter().step_by(records.len().div_ceil(MOST_GAMES).max(1));
        let positions = chosen.clone().map(|record| record.targets.len()).sum();
        if positions == 0 {
            return Ok(None);
        }
        let mut buffer = game.replay_buffer(positions, td_lambda);
        chosen.try_for_each(|record| buffer.add(record))?;
        let affordable = MULTIPLICATIONS / (weights * game.shape().squares());
        let count = affordable.clamp(FEWEST_POSITIONS, MOST_POSITIONS).min(positions);
        let mut samples = buffer.spread(count);
        network.evaluate(&mut samples.batch)?;
        Ok(Some(Self::of(&samples)))
    }

    /// The batch of `samples` has been evaluated. As in the loss, the untried moves count as one.
    fn of(samples: &Samples) -> Self {
        let weight = 1.0 / samples.values.len() as f64;
        let mut mean = Self::default();
        for (row, target) in samples.values.iter().enumerate() {
            let prior = samples.batch.policy(row);
            mean.entropy += weight * cross_entropy(prior.iter().map(|&p| (p, p)));
            let chances = target.iter().copied().zip(samples.batch.values[row]).take(3);
            mean.value_loss += weight * cross_entropy(chances);

            let mut pairs = Vec::new();
            let mut untried = None;
            for (label, p) in samples.labels(row).iter().zip(prior) {
                match label.policy {
                    PolicyLabel::Share(share) => pairs.push((share, p)),
                    PolicyLabel::Untried => *untried.get_or_insert(0.0) += p,
                    PolicyLabel::Ignored => {}
                }
            }
            let rest = (1.0 - pairs.iter().map(|(share, _)| share).sum::<f32>()).max(0.0);
            pairs.extend(untried.map(|p| (rest, p)));
            let loss = cross_entropy(pairs.iter().copied());
            mean.policy_loss += weight * loss;
            mean.kl +=
                weight * (loss - cross_entropy(pairs.iter().map(|&(share, _)| (share, share))));
        }
        mean
    }

    pub fn fill(self, row: &mut Row) {
        row.policy_entropy = Some(self.entropy);
        row.policy_kl = Some(self.kl);
        row.held_out_policy_loss = Some(self.policy_loss);
        row.held_out_value_loss = Some(self.value_loss);
    }
}

/// `−Σ target · ln predicted`.
fn cross_entropy(pairs: impl Iterator<Item = (f32, f32)>) -> f64 {
    pairs.map(|(target, predicted)| -f64::from(target) * f64::from(predicted).max(1e-12).ln()).sum()
}

#[cfg(test)]
mod tests {
    use sparring_backend::MoveLabel;
    use sparring_search::Uniform;

    use super::*;

    #[test]
    fn the_figures_are_those_of_the_formulas() {
        let mut samples = Samples { values: vec![[1.0, 0.0, 0.0, 3.0]], ..Samples::default() };
        samples.batch.push_encoded(&[0], &[0, 1, 2, 3]);
        samples.moves = vec![MoveLabel { policy: PolicyLabel::Untried, utility: None }; 4];
        samples.moves[0].policy = PolicyLabel::Share(0.5);
        Uniform.evaluate(&mut samples.batch).unwrap();
        let mean = HeldOut::of(&samples);
        let loss = -0.5 * (0.25_f64.ln() + 0.75_f64.ln());
        let expected = [4_f64.ln(), loss, loss - 2_f64.ln(), 2_f64.ln()];
        let actual = [mean.entropy, mean.policy_loss, mean.kl, mean.value_loss];
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{mean:?}");
    }
}
