use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use sparring_games::random::{self, Random};
use sparring_games::{Game, Shape};
use sparring_search::{Parameters, Plan, SelectionRule};

use crate::Record;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchRule {
    Gumbel,
    /// Plain AlphaZero: Dirichlet noise, visit-count targets, early moves drawn by visits.
    Puct,
}

/// The `[selfplay]` table of a run's settings; `docs/training.md` explains each key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SelfPlayConfig {
    pub search: SearchRule,
    pub simulations: u32,
    pub root_moves: usize,
    pub value_scale: f64,
    #[serde(flatten)]
    pub parameters: Parameters,
    pub random_plies: usize,
    pub proved_share: f64,
    pub generation_moves: usize,
}

impl SelfPlayConfig {
    /// The defaults for a game, at so many `simulations` a move.
    pub fn new(shape: &Shape, simulations: u32) -> Self {
        // Among 16 moves, 32 simulations give none more than four visits: too few for tactics.
        let most_root_moves = if shape.is_rich() && simulations <= 32 { 8 } else { 16 };
        Self {
            search: SearchRule::Gumbel,
            simulations,
            root_moves: (simulations as usize / 2).clamp(2, most_root_moves),
            value_scale: 0.1,
            parameters: Parameters::SELF_PLAY,
            random_plies: (shape.squares() * 2 / 5).min(12),
            proved_share: 0.25,
            generation_moves: 32,
        }
    }

    pub(crate) fn plan(&self) -> Plan {
        let rule = match self.search {
            SearchRule::Gumbel => {
                SelectionRule::Gumbel { width: self.root_moves, scale: self.value_scale as f32 }
            }
            SearchRule::Puct => SelectionRule::Puct,
        };
        let effort = self.parameters.solver_budget.unwrap_or(self.simulations);
        Plan { rule, simulations: self.simulations, effort, explore: true }
    }
}

/// Where games begin.
#[derive(Clone, Debug)]
pub enum Starts<G: Game> {
    Standard,
    /// A new layout each game.
    Random,
    /// One of these unfinished positions.
    Listed(Vec<G::State>),
}

impl<G: Game> Starts<G> {
    /// `None` stands for the standard start.
    pub fn draw(&self, game: &G, random: &mut Random) -> Option<G::State> {
        match self {
            Self::Standard => None,
            Self::Random => game.random_start(random).filter(|state| game.ending(state).is_none()),
            Self::Listed(positions) => positions.choose(random).cloned(),
        }
    }

    /// Begins a game with some random moves, so that the network also meets positions that it would
    /// avoid. Returns the position after them, and the record so far.
    #[doc(hidden)]
    pub fn open(&self, game: &G, most_plies: usize, random: &mut Random) -> (G::State, Record) {
        let start = self.draw(game, random);
        let mut record =
            Record { start: start.as_ref().map(|s| game.fen(s)), ..Default::default() };
        let mut state = start.unwrap_or_else(|| game.start());
        let plies = random.random_range(0..=most_plies);
        for choice in random::wander(game, &mut state.clone(), plies, random) {
            record.actions.push(game.action(&state, choice));
            game.play(&mut state, choice);
        }
        (state, record)
    }
}
