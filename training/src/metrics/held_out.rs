//! How the network does on positions that it has not learned from.

use anyhow::Result;
use sparring_arena::simd_evaluators;
use sparring_games::Game;
use sparring_network::Weights;
use sparring_records::{Position, positions};
use sparring_search::Batch;
use sparring_selfplay::Record;

use super::Row;

/// The positions of one measurement: as many as take so many multiplications, within limits. It
/// runs on the CPU, and so leaves a GPU's pipeline alone.
const MULTIPLICATIONS: usize = 10_000_000_000;
const FEWEST_POSITIONS: usize = 64;
const MOST_POSITIONS: usize = 512;
/// A game's positions are alike, so a few of each are taken from as many games as this.
const MOST_GAMES: usize = 128;

/// Means, in nats.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeldOut {
    entropy: f64,
    policy_loss: f64,
    /// The policy loss less the target's own entropy: how much search changes the prior.
    kl: f64,
    value_loss: f64,
}

impl HeldOut {
    /// `None` if the games have no position with targets.
    pub fn measure<G: Game>(
        game: &G,
        weights: &Weights,
        records: &[&Record],
        td_lambda: f32,
    ) -> Result<Option<Self>> {
        let mut all = Vec::new();
        for record in records.iter().step_by(records.len().div_ceil(MOST_GAMES).max(1)) {
            all.extend(positions(game, record, td_lambda)?);
        }
        let affordable = MULTIPLICATIONS / (weights.values.len() * game.shape().squares());
        let count = affordable.clamp(FEWEST_POSITIONS, MOST_POSITIONS).min(all.len());
        let chosen = (0..count).map(|index| &all[index * all.len() / count]);
        let mut batch = Batch::default();
        chosen.clone().for_each(|position| batch.push(game, &position.state, &position.legal));
        if batch.is_empty() {
            return Ok(None);
        }
        simd_evaluators(weights, None)(game.shape())?.evaluate(&mut batch)?;
        let mut mean = Self::default();
        for (row, position) in chosen.enumerate() {
            mean.add(position, &batch.policy(row), batch.values[row], 1.0 / count as f64);
        }
        Ok(Some(mean))
    }

    /// As in the loss, the untried moves count as one.
    fn add<G: Game>(
        &mut self,
        position: &Position<G>,
        prior: &[f32],
        value: [f32; 4],
        weight: f64,
    ) {
        self.entropy += weight * cross_entropy(prior.iter().map(|&p| (p, p)));
        let chances = position.value.to_array().into_iter().zip(value).take(3);
        self.value_loss += weight * cross_entropy(chances);
        if position.has_policy {
            let moves = position.shares.iter().zip(prior);
            let untried = moves.clone().filter(|(share, _)| share.is_none()).map(|(_, p)| p).sum();
            let tried = moves.filter_map(|(share, &p)| Some(((*share)?, p)));
            let pairs = tried.chain([(position.untried_share(), untried)]);
            let loss = cross_entropy(pairs.clone());
            self.policy_loss += weight * loss;
            self.kl += weight * (loss - cross_entropy(pairs.map(|(share, _)| (share, share))));
        }
    }

    pub fn fill(self, row: &mut Row) {
        (row.policy_entropy, row.policy_kl) = (Some(self.entropy), Some(self.kl));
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
    use sparring_games::Clobber;

    use super::*;

    #[test]
    fn the_figures_are_those_of_the_formulas() {
        let state = Clobber::<1>::new("clobber".parse().unwrap()).start();
        let position = Position::<Clobber<1>> {
            state,
            ply: 0,
            legal: Vec::new(),
            shares: vec![Some(0.5), None, None, None],
            has_policy: true,
            value: [1.0, 0.0, 0.0, 3.0].into(),
            is_proved: false,
            action: 0,
            result: 1,
        };
        let mut mean = HeldOut::default();
        mean.add(&position, &[0.25; 4], [0.5, 0.0, 0.5, 0.0], 1.0);
        let loss = -0.5 * (0.25_f64.ln() + 0.75_f64.ln());
        let expected = [4_f64.ln(), loss, loss - 2_f64.ln(), 2_f64.ln()];
        let actual = [mean.entropy, mean.policy_loss, mean.kl, mean.value_loss];
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{mean:?}");
    }
}
