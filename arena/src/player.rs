use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::Arc;

use anyhow::Result;
use sparring_games::{Game, Shape};
use sparring_search::{Evaluator, Parameters, SearchThreads};

use crate::agent::{Evaluation, RandomAgent, SearchAgent};
use crate::uci::EngineAgent;
use crate::{Agent, ExternalEngine, Limit, Stop};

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
    Engine(ExternalEngine),
}

#[derive(Clone)]
pub struct Player {
    pub name: String,
    pub brain: Brain,
    pub limit: Limit,
}

/// A player with its search parameters. A plain [`Player`] has the defaults of play.
#[derive(Clone)]
#[non_exhaustive]
pub struct TunedPlayer {
    pub player: Player,
    pub parameters: Parameters,
    /// Of one search of a network. With several, a search cannot be repeated exactly.
    pub threads: usize,
}

impl<P: Borrow<Player>> From<P> for TunedPlayer {
    fn from(player: P) -> Self {
        player.borrow().clone().with(Parameters::PLAY)
    }
}

impl Deref for TunedPlayer {
    type Target = Player;

    fn deref(&self) -> &Player {
        &self.player
    }
}

impl Player {
    pub fn with(self, parameters: Parameters) -> TunedPlayer {
        TunedPlayer { player: self, parameters, threads: 1 }
    }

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
    pub(crate) fn most_slots(&self) -> usize {
        const SLOTS: usize = 256;
        /// Bounds the memory of a worker's trees.
        const NODES: usize = 1 << 18;
        match (&self.brain, self.limit) {
            (Brain::Random, _) => SLOTS,
            (Brain::Network { .. } | Brain::Rollouts, Limit::Count(simulations)) => {
                (NODES / (simulations as usize + 1)).clamp(1, SLOTS)
            }
            _ => 1,
        }
    }
}

impl TunedPlayer {
    /// Equal for players that play alike, whatever they are called.
    pub fn identity(&self) -> String {
        let threads =
            if self.threads > 1 { format!(",threads={}", self.threads) } else { String::new() };
        self.player.identity() + &self.parameters.changes() + &threads
    }

    /// An agent for so many games at once. An engine is started here, and refused if it lacks
    /// the game.
    pub fn agent<'a, G: Game>(
        &self,
        game: &G,
        slots: usize,
        stop: Stop<'a>,
    ) -> Result<Box<dyn Agent<G> + 'a>> {
        let searching = |evaluation| {
            Box::new(SearchAgent::new(game, evaluation, self.limit, self.parameters, slots, stop))
        };
        Ok(match &self.brain {
            Brain::Random => Box::new(RandomAgent(game.clone())),
            Brain::Rollouts => searching(Evaluation::Rollouts),
            Brain::Network { evaluator, .. } => {
                // Many games at once fill their batches without more threads.
                let threads = if slots == 1 { self.threads } else { 1 };
                let threads = SearchThreads::new(threads, || evaluator(game.shape()))?;
                searching(Evaluation::Network(threads))
            }
            Brain::Engine(engine) => Box::new(EngineAgent::start(game, engine, self.limit, stop)?),
        })
    }
}
