use std::sync::Arc;

use anyhow::Result;
use sparring_games::{Game, Shape};
use sparring_search::Evaluator;

use crate::seat::{Mind, RandomSeat, SearchSeat};
use crate::uci::EngineSeat;
use crate::{Engine, Limit, Seat, Stop};

/// Makes one worker's copy of a network, for a board of the given shape.
pub type EvaluatorFactory = Arc<dyn Fn(Shape) -> Result<Box<dyn Evaluator>> + Send + Sync>;

#[derive(Clone)]
pub enum Brain {
    Random,
    /// Search guided by random games.
    Rollouts,
    Network {
        evaluator: EvaluatorFactory,
        fingerprint: u32,
    },
    Engine(Engine),
}

#[derive(Clone)]
pub struct Player {
    pub name: String,
    pub brain: Brain,
    pub limit: Limit,
}

impl Player {
    pub fn random() -> Self {
        Self { name: "random".into(), brain: Brain::Random, limit: Limit::Count(0) }
    }

    /// Equal for players that play alike, whatever they are called.
    pub fn identity(&self) -> String {
        match &self.brain {
            Brain::Random => "random".into(),
            Brain::Rollouts => format!("mcts,{}", self.limit),
            Brain::Network { fingerprint, .. } => format!("{fingerprint:08x},{}", self.limit),
            Brain::Engine(engine) => {
                format!("{:?},{:?},{}", engine.command, engine.options, self.limit)
            }
        }
    }

    /// How many games one worker should play at once. A timed game needs a core to itself.
    pub(crate) fn most_tables(&self) -> usize {
        const TABLES: usize = 256;
        /// Bounds the memory of a worker's trees.
        const NODES: usize = 1 << 18;
        match (&self.brain, self.limit) {
            (Brain::Random, _) => TABLES,
            (Brain::Network { .. } | Brain::Rollouts, Limit::Count(simulations)) => {
                (NODES / (simulations as usize + 1)).clamp(1, TABLES)
            }
            _ => 1,
        }
    }

    /// Sits down at `tables` games. An engine is started here, and refused if it lacks the game.
    pub fn seat<'a, G: Game>(
        &self,
        game: &G,
        tables: usize,
        stop: Stop<'a>,
    ) -> Result<Box<dyn Seat<G> + 'a>> {
        let searching = |mind| Box::new(SearchSeat::new(game, mind, self.limit, tables, stop));
        Ok(match &self.brain {
            Brain::Random => Box::new(RandomSeat(game.clone())),
            Brain::Rollouts => searching(Mind::Rollouts),
            Brain::Network { evaluator, .. } => searching(Mind::Network(evaluator(game.shape())?)),
            Brain::Engine(engine) => Box::new(EngineSeat::start(game, engine, self.limit, stop)?),
        })
    }
}
