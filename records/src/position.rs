//! A record's positions, with the targets that training draws for them.

use anyhow::Result;
use sparring_games::Game;
use sparring_search::Wdl;
use sparring_selfplay::Record;

pub struct Position<G: Game> {
    pub state: G::State,
    pub ply: u16,
    pub legal: Vec<G::Move>,
    /// The target of each of `legal`, or `None` if search never tried it. Those share the rest.
    pub shares: Vec<Option<f32>>,
    /// A position that is proved lost teaches the policy nothing.
    pub has_policy: bool,
    /// The TD(λ) target, for the mover.
    pub value: Wdl,
    pub is_proved: bool,
    /// The policy index of the move that was played.
    pub action: u16,
    /// 1 if the mover went on to win, −1 if to lose, or else 0.
    pub result: i8,
}

impl<G: Game> Position<G> {
    /// What the moves that search never tried have between them.
    pub fn untried_share(&self) -> f32 {
        let rest = (1.0 - self.shares.iter().flatten().sum::<f32>()).max(0.0);
        if self.shares.contains(&None) { rest } else { 0.0 }
    }

    /// A probability for each of `legal`: the untried moves have equal parts of their share, and
    /// so have all moves where there is no target.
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

/// Those that have targets, in the order of their plies.
pub fn positions<G: Game>(game: &G, record: &Record, td_lambda: f32) -> Result<Vec<Position<G>>> {
    let replayed = record.replay(game)?;
    let mut states = vec![replayed.start];
    for (ply, &choice) in replayed.moves.iter().enumerate() {
        states.push(game.after(&states[ply], choice));
    }
    let winner = record.outcome.and_then(|outcome| outcome.winner);
    let targets = record.targets.iter().zip(record.value_targets(td_lambda));
    let positions = targets.map(|(target, value)| {
        let state = states[usize::from(target.ply)].clone();
        let legal = game.moves(&state);
        let share = |&choice: &G::Move| {
            let action = game.action(&state, choice);
            target.policy.iter().find(|tried| tried.action() == action).map(|tried| tried.share())
        };
        let is_lost = target.search.is_none_or(|search| search.proved) && target.value[2] >= 1.0;
        Position {
            ply: target.ply,
            shares: legal.iter().map(share).collect(),
            has_policy: !is_lost || target.policy.iter().any(|tried| tried.share() > 0.0),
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
