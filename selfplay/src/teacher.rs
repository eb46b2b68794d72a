//! Knowledge distillation (Hinton et al., 2015): games in which a trained network draws each move from
//! its bare policy, and gives that policy and its value as the targets. A position costs one evaluation,
//! and its targets are free of search's noise.

use anyhow::Result;
use rand::seq::IndexedRandom;
use sparring_games::Game;
use sparring_games::random::Random;
use sparring_records::{MoveTarget, Record, TrainingTarget};
use sparring_search::{Batch, Evaluator};

use crate::Starts;

/// The games that one thread plays at once.
const GAMES: usize = 128;

/// Plays a round of games, each of which opens with up to `random_plies` random moves, as in self-play. Returns
/// `None` if `stop` returns true first.
pub fn teach<G: Game>(
    game: &G,
    network: &mut dyn Evaluator,
    starts: &Starts,
    random_plies: usize,
    random: &mut Random,
    stop: &dyn Fn() -> bool,
) -> Result<Option<Vec<Record>>> {
    let shape = game.shape();
    let open = |_| starts.open(game, random_plies, random);
    let mut playing = (0..GAMES).map(open).collect::<Result<Vec<_>, _>>()?;
    let mut finished = Vec::new();
    let mut batch = Batch::default();
    if let Some(packing) = network.packing() {
        batch.pack(packing);
    }
    while !playing.is_empty() {
        if stop() {
            return Ok(None);
        }
        batch.clear();
        let legal: Vec<_> = playing.iter().map(|(state, _)| game.moves(state)).collect();
        playing.iter().zip(&legal).for_each(|((state, _), moves)| batch.push(game, state, moves));
        network.evaluate(&mut batch)?;
        for (row, ((state, record), moves)) in playing.iter_mut().zip(legal).enumerate() {
            let policy = policy(&batch, row);
            let &(index, _) = policy.choose_weighted(random, |&(_, share)| share)?;
            let action = |index: usize| batch.actions[batch.span(row)][index];
            let likeliest = policy
                .iter()
                .take(TrainingTarget::MOST_MOVES)
                .map(|&(index, share)| MoveTarget::new(action(index), share, None));
            let ply = record.actions.len() as u16;
            let mut value = batch.values[row];
            value[3] *= shape.margin_unit();
            record.targets.push(TrainingTarget::new(ply, likeliest.collect(), value));
            record.actions.push(action(index));
            game.play(state, moves[index]);
            record.outcome = game.ending(state);
        }
        let is_over = |(_, record): &mut (_, Record)| {
            record.outcome.is_some() || record.actions.len() >= shape.max_plies
        };
        finished.extend(playing.extract_if(.., is_over).map(|(_, record)| record));
    }
    Ok(Some(finished))
}

/// The index and the probability of each legal move, the likeliest first.
fn policy(batch: &Batch, row: usize) -> Vec<(usize, f32)> {
    let mut policy: Vec<_> = batch.policy(row).into_iter().enumerate().collect();
    policy.sort_by(|a, b| b.1.total_cmp(&a.1));
    policy
}
