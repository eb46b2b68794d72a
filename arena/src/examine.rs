use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_games::Game;
use sparring_games::files::book::Opening;
use sparring_search::{Clock, Proof, Prospect};

use crate::{Brain, Forfeit, Limit, Player, Reply, Stop, Turn};

/// What a player makes of one position.
#[derive(Clone, Debug)]
pub struct Answer<M> {
    pub choice: Result<M, Forfeit>,
    /// The value head's opinion, for the mover.
    pub estimate: Option<Prospect>,
    pub proof: Option<Proof>,
}

impl<'a, G: Game> Turn<'a, G> {
    /// A turn outside a match: a player with a clock has all of it.
    pub fn untimed(
        table: usize,
        line: &'a Opening<G>,
        position: &'a G::State,
        limit: Limit,
        seed: u64,
    ) -> Self {
        let (left, increment) = match limit {
            Limit::Clock { base, increment } => (base, increment),
            _ => (Duration::ZERO, Duration::ZERO),
        };
        Self {
            table,
            line,
            position,
            clocks: [Clock { left, increment, moves_to_go: None }; 2],
            seed,
        }
    }
}

/// Asks for a move in each of `positions`, which must have one. `None` where stopped first.
pub fn examine<G: Game>(
    game: &G,
    player: &Player,
    positions: &[G::State],
    pool: &ThreadPool,
    stop: Stop<'_>,
) -> Result<Vec<Option<Answer<G::Move>>>> {
    let share = positions.len().div_ceil(pool.current_num_threads()).max(1);
    let work = |(worker, part)| examine_share(game, player, part, worker * share, stop);
    let shares: Result<Vec<_>> =
        pool.install(|| positions.par_chunks(share).enumerate().map(work).collect());
    Ok(shares?.concat())
}

fn examine_share<G: Game>(
    game: &G,
    player: &Player,
    positions: &[G::State],
    first_seed: usize,
    stop: Stop<'_>,
) -> Result<Vec<Option<Answer<G::Move>>>> {
    let mut tables = vec![None; player.most_tables().min(positions.len())];
    let mut seat = player.seat(game, tables.len(), stop)?;
    let mut answers = vec![None; positions.len()];
    let mut waiting = 0..positions.len();
    while !stop() && (!waiting.is_empty() || tables.iter().any(Option::is_some)) {
        for (table, place) in tables.iter_mut().enumerate() {
            if place.is_none() {
                *place = waiting.next().inspect(|&index| seat.new_game(table, &positions[index]));
            }
            let Some(index) = *place else { continue };
            let line = Opening { start: positions[index].clone(), moves: Vec::new() };
            let turn =
                Turn::untimed(table, &line, &line.start, player.limit, (first_seed + index) as u64);
            let choice = match seat.think(&turn)? {
                Reply::Thinking => continue,
                Reply::Move(choice) => Ok(choice),
                Reply::Forfeit(forfeit) => Err(forfeit),
            };
            let search = seat.search(table);
            let network = search.filter(|_| matches!(player.brain, Brain::Network { .. }));
            let estimate = network.map(|search| search.estimate().seen_by(game.mover(&line.start)));
            answers[index] =
                Some(Answer { choice, estimate, proof: search.and_then(|s| s.proof()) });
            *place = None;
        }
        seat.flush()?;
    }
    Ok(answers)
}
