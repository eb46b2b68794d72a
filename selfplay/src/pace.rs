//! How many games are played at once, and for how long with one network.

use sparring_games::Shape;

use crate::SelfPlayConfig;

/// A generation adds at most this share to the run's positions, but gives each game `FEWEST_MOVES` or more.
const GENERATION_SHARE: f64 = 0.05;
const FEWEST_MOVES: f64 = 4.0;
/// The share of the most games that a new run plays at once.
const FIRST_GAMES_SHARE: f64 = 0.25;
/// The most arithmetic operations that a worker does in a generation. They take a core about ten seconds.
const GENERATION_OPERATIONS: f64 = 2.5e12;

/// How much is played with one network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    /// The approximate number of games that are played at once, in all game batches together.
    pub games: usize,
    /// How many moves a game gets, on average.
    pub moves_each: usize,
}

impl Pace {
    /// The pace of a run that has `positions`. A young run changes fast, so its network is renewed
    /// often, and its games are fewer than `most_games` so that they end soon.
    pub fn by_age(
        config: &SelfPlayConfig,
        shape: &Shape,
        most_games: usize,
        positions: u64,
    ) -> Self {
        let most = most_games as f64;
        let positions = positions as f64;
        let games =
            (positions / shape.squares() as f64).clamp(FIRST_GAMES_SHARE * most, most).ceil();
        let moves_each = (GENERATION_SHARE * positions / games).max(FEWEST_MOVES) as usize;
        Self {
            games: games as usize,
            moves_each: moves_each.clamp(1, config.generation_moves.max(1)),
        }
    }

    /// Bounds each worker's operations, because nothing is saved during a lockstep generation. A bound on time
    /// would make runs unrepeatable.
    #[must_use]
    pub fn bounded(self, operations_per_move: f64, workers: usize) -> Self {
        let operations = operations_per_move * (self.games as f64 / workers as f64);
        let affordable = (GENERATION_OPERATIONS / operations) as usize;
        Self { moves_each: affordable.clamp(1, self.moves_each), ..self }
    }
}
