//! A record's positions, with the targets that training draws for them.

use anyhow::Result;
use sparring_games::Game;
use sparring_search::Wdl;

use crate::Record;

pub struct Position<G: Game> {
    pub state: G::State,
    pub ply: u16,
    pub legal: Vec<G::Move>,
    /// The policy target of each of `legal`, or `None` if search never tried it. Untried moves share the rest.
    pub shares: Vec<Option<f32>>,
    /// A position that is proved lost teaches the policy nothing.
    pub has_policy: bool,
    /// The TD(λ) value target, from the view of the side to move.
    pub value: Wdl,
    pub is_proved: bool,
    /// The policy index of the move that was played.
    pub action: u16,
    /// The result is 1 if the side to move went on to win, −1 if it lost, and otherwise 0.
    pub result: i8,
}

impl<G: Game> Position<G> {
    /// Returns the total probability of the moves that search never tried.
    pub fn untried_share(&self) -> f32 {
        let rest = (1.0 - self.shares.iter().flatten().sum::<f32>()).max(0.0);
        if self.shares.contains(&None) { rest } else { 0.0 }
    }

    /// Returns a probability for each of `legal`. The untried moves split their share equally, and a position
    /// without a policy target gets a uniform policy.
    pub fn policy(&self) -> Vec<f32> {
        let untried = self.shares.iter().filter(|share| share.is_none()).count();
        let part = self.untried_share() / untried.max(1) as f32;
        let shares = self.shares.iter().map(|share| share.unwrap_or(part));
        let total: f32 = shares.clone().sum();
        if !self.has_policy || total == 0.0 {
            return vec![1.0 / self.legal.len() as f32; self.legal.len()];
        }
        shares.map(|share| share / total).collect()
    }
}

/// Returns the positions of a `record` that have targets, in the order of their plies.
pub fn positions<G: Game>(game: &G, record: &Record, td_lambda: f32) -> Result<Vec<Position<G>>> {
    let states = record.replay(game)?.states(game);
    let winner = record.outcome.and_then(|outcome| outcome.winner);
    let targets = record.targets.iter().zip(record.value_targets(td_lambda));
    let positions = targets.map(|(target, value)| {
        let state = states[usize::from(target.ply)].clone();
        let legal = game.moves(&state);
        let share = |&choice: &G::Move| {
            let action = game.action(&state, choice);
            target.policy.iter().find(|tried| tried.action() == action).map(|tried| tried.share())
        };
        Position {
            ply: target.ply,
            shares: legal.iter().map(share).collect(),
            has_policy: target.has_policy(),
            value: value.into(),
            is_proved: target.search.is_some_and(|search| search.proved),
            action: record.actions[usize::from(target.ply)],
            result: winner.map_or(0, |winner| if winner == game.mover(&state) { 1 } else { -1 }),
            state,
            legal,
        }
    });
    Ok(positions.collect())
}
