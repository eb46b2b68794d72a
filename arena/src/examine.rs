use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_games::{Game, GameLine};
use sparring_search::{Clock, Proof, Stop, Wdl};

use crate::{Forfeit, Limit, Player, Reply, Turn};

/// What a player makes of one position.
#[derive(Clone, Debug)]
pub struct Answer<M> {
    pub choice: Result<M, Forfeit>,
    /// The value head's output, for the side to move.
    pub network_value: Option<Wdl>,
    pub proof: Option<Proof>,
}

impl<'a, G: Game> Turn<'a, G> {
    /// A turn outside a match: a player with a clock has all of it.
    pub fn untimed(
        slot: usize,
        line: &'a GameLine<G>,
        position: &'a G::State,
        limit: Limit,
        seed: u64,
    ) -> Self {
        let (left, increment) = match limit {
            Limit::Clock { base, increment } => (base, increment),
            _ => (Duration::ZERO, Duration::ZERO),
        };
        Self {
            slot,
            line,
            position,
            clocks: [Clock { left, increment, moves_to_go: None }; 2],
            is_clock_running: false,
            seed,
            is_played: false,
        }
    }
}

/// Asks for a move in each of `positions`, which must have one. Those not reached before a stop get `None`.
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
    let mut slots = vec![None; player.most_slots().min(positions.len())];
    let mut agent = player.agent(game, slots.len(), stop)?;
    let mut answers = vec![None; positions.len()];
    let mut waiting = 0..positions.len();
    while !stop() && (!waiting.is_empty() || slots.iter().any(Option::is_some)) {
        for (slot, place) in slots.iter_mut().enumerate() {
            if place.is_none() {
                *place = waiting.next().inspect(|&index| agent.new_game(slot, &positions[index]));
            }
            let Some(index) = *place else { continue };
            let line = GameLine { start: positions[index].clone(), moves: Vec::new() };
            let turn =
                Turn::untimed(slot, &line, &line.start, player.limit, (first_seed + index) as u64);
            let choice = match agent.think(&turn, &mut |_| {})? {
                Reply::Thinking => continue,
                Reply::Move(choice) => Ok(choice),
                Reply::Forfeit(forfeit) => Err(forfeit),
            };
            let search = agent.search(slot);
            let network = search.filter(|_| player.network().is_some());
            let network_value =
                network.map(|search| search.network_value().seen_by(game.mover(&line.start)));
            answers[index] =
                Some(Answer { choice, network_value, proof: search.and_then(|s| s.proof()) });
            *place = None;
        }
        agent.flush()?;
    }
    Ok(answers)
}
