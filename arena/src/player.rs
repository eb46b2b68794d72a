use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use sparring_games::{Game, Shape};
use sparring_network::{Folded, Weights};
use sparring_search::{Evaluator, Level, Parameters, SearchThreads, lock};
use sparring_simd::{Quantisation, SimdNetwork};

use crate::agent::{Evaluation, RandomAgent, SearchAgent};
use crate::uci::{EngineAgent, fingerprint};
use crate::{Agent, ExternalEngine, Limit, PlayerSpec, Source, Stop};

/// For players that are given no limit.
const ENGINE_LIMIT: Limit = Limit::MoveTime(Duration::from_millis(100));
const ROLLOUT_LIMIT: Limit = Limit::Count(1000);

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
    #[doc(hidden)]
    pub level: Option<Level>,
    /// Whether int8 was asked for, in which a network plays a little differently.
    pub is_int8: bool,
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
        TunedPlayer { player: self, parameters, threads: 1, level: None, is_int8: false }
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
                let ExternalEngine { command, options, .. } = engine;
                format!("{command:?},{options:?},{},{:08x}", self.limit, fingerprint(engine))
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
    /// The player that `spec` names. If that is a network, `load` makes it from its source, and it
    /// searches to `default` unless `spec` has a limit.
    #[doc(hidden)]
    pub fn of_spec(
        spec: &PlayerSpec,
        default: Limit,
        load: impl FnOnce(&str) -> Result<Brain>,
    ) -> Result<Self> {
        let (brain, default) = match &spec.source {
            Source::Random => (Brain::Random, Limit::Count(0)),
            Source::Rollouts => (Brain::Rollouts, ROLLOUT_LIMIT),
            Source::Engine(engine) => (Brain::Engine(engine.clone()), ENGINE_LIMIT),
            Source::Network(source) => (load(source)?, default),
        };
        let level = spec.level();
        let default = if level.is_some() { Limit::Count(Level::SIMULATIONS) } else { default };
        let player =
            Player { name: spec.text.clone(), brain, limit: spec.limit.unwrap_or(default) };
        let is_int8 = spec.int8() == Some(true);
        Ok(Self { player, parameters: spec.parameters()?, threads: spec.threads(), level, is_int8 })
    }

    /// Equal for players that play alike, whatever they are called.
    pub fn identity(&self) -> String {
        let threads =
            if self.threads > 1 { format!(",threads={}", self.threads) } else { String::new() };
        let level = self.level.map(|level| format!(",level={level}")).unwrap_or_default();
        let int8 = if self.is_int8 { ",int8=true" } else { "" };
        self.player.identity() + &self.parameters.changes() + &threads + &level + int8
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
            let mut agent =
                SearchAgent::new(game, evaluation, self.limit, self.parameters, slots, stop);
            agent.set_level(self.level);
            Box::new(agent)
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

/// Plays with `weights` on the CPU's vector units: in f32, or quantised however accurate
/// and fast that is.
pub fn simd_evaluators(weights: &Weights, quantisation: Option<Quantisation>) -> EvaluatorFactory {
    let network = Folded::new(weights);
    let prepared = Mutex::new(None);
    Arc::new(move |shape| {
        let mut prepared = lock(&prepared);
        prepared.take_if(|(made_for, _)| *made_for != shape);
        let (_, ready) = prepared
            .get_or_insert_with(|| (shape, SimdNetwork::new(&network, shape, quantisation)));
        Ok(Box::new(ready.clone()))
    })
}
