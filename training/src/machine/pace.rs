//! How many games are played at once, and for how long with one network.

use sparring_games::Shape;
use sparring_network::Architecture;
use sparring_selfplay::{Pace, Parallelism};

use super::Machine;

/// A generation adds at most this share to the run's positions, but has at least so many moves.
const GENERATION_SHARE: f64 = 0.05;
const FEWEST_MOVES: f64 = 4.0;
/// The share of the most games that a new run plays at once.
const FIRST_GAMES_SHARE: f64 = 0.25;
/// About ten seconds of a core.
const GENERATION_OPERATIONS: f64 = 2.5e12;

impl Machine {
    /// How much to play with one network in lockstep. Nothing is saved during a generation, so its
    /// work is bounded; by counting, because timing would make runs unrepeatable.
    pub(crate) fn pace(
        &self,
        selfplay: &sparring_selfplay::SelfPlayConfig,
        network: Architecture,
        shape: &Shape,
        parallelism: Parallelism,
        positions: u64,
    ) -> Pace {
        let pace = pace_by_age(selfplay, shape, parallelism.games_in_flight(), positions);
        let per_evaluation = 2.0 * (network.size() * shape.squares()) as f64;
        let games_per_worker = pace.games as f64 / parallelism.workers as f64;
        let per_move = per_evaluation * f64::from(selfplay.simulations) * games_per_worker;
        Pace {
            moves_each: ((GENERATION_OPERATIONS / per_move) as usize).clamp(1, pace.moves_each),
            ..pace
        }
    }
}

/// How much to play with one network, when the run has `positions`. A young run changes fast, so its
/// network is renewed often, and its games are fewer than `most_games` so that they end soon.
pub(crate) fn pace_by_age(
    selfplay: &sparring_selfplay::SelfPlayConfig,
    shape: &Shape,
    most_games: usize,
    positions: u64,
) -> Pace {
    let (most, positions) = (most_games as f64, positions as f64);
    let games = (positions / shape.squares() as f64).clamp(FIRST_GAMES_SHARE * most, most).ceil();
    let moves_each = (GENERATION_SHARE * positions / games).max(FEWEST_MOVES) as usize;
    Pace {
        games: games as usize,
        moves_each: moves_each.clamp(1, selfplay.generation_moves.max(1)),
    }
}
