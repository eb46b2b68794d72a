use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sparring_backend::{Backend, Encoding};
use sparring_errors::{BadInput, refuse};
use sparring_games::{Game, Shape};
use sparring_search::{Level, Parameters, SearchThreads, Stop};
use sparring_simd::Quantisation;

use crate::agent::RandomAgent;
use crate::book::PlayerBook;
use crate::searching::{Evaluation, SearchAgent};
use crate::uci::{EngineAgent, fingerprint};
use crate::{Agent, BookChoice, ExternalEngine, Limit, Network, PlayerSpec, Source};

/// An engine and `mcts` get these limits unless they are given one.
const ENGINE_LIMIT: Limit = Limit::MoveTime(Duration::from_millis(100));
const ROLLOUT_LIMIT: Limit = Limit::Count(1000);
const DEFAULT_MEGABYTES: usize = 1600;

#[derive(Clone)]
pub enum Brain {
    Random,
    /// Search is guided by random games.
    Rollouts,
    Network(Network),
    Engine(ExternalEngine),
}

/// What a player is loaded for. That decides whether it gets its shipped book, which takes time to read.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// It judges positions, and plays no game.
    Analyst,
    /// It plays at the strength that it was given.
    Competitor,
    /// It plays a person, who may raise its level during the game.
    Partner,
}

#[derive(Clone)]
pub struct Player {
    pub name: String,
    pub brain: Brain,
    pub limit: Limit,
    pub parameters: Parameters,
    /// The threads of one search of a network. With several, a search cannot be repeated exactly.
    pub threads: usize,
    pub level: Option<Level>,
    /// Whether int8 was asked for, in which a network plays a little differently.
    pub is_int8: bool,
    pub book: Option<Arc<PlayerBook>>,
    /// The most memory that one search takes.
    pub memory_bytes: usize,
}

impl Brain {
    fn parameters(&self) -> Parameters {
        if let Self::Network(network) = self { network.search } else { Parameters::PLAY }
    }
}

impl Player {
    /// Returns a player that searches with its network's own parameters.
    pub fn new(name: &str, brain: Brain, limit: Limit) -> Self {
        let parameters = brain.parameters();
        Self {
            name: name.into(),
            brain,
            limit,
            parameters,
            threads: 1,
            level: None,
            is_int8: false,
            book: None,
            memory_bytes: DEFAULT_MEGABYTES << 20,
        }
    }

    pub fn random() -> Self {
        Self::new("random", Brain::Random, Limit::Count(0))
    }

    /// The player that `spec` names. A network searches to `default` unless `spec` has a limit, and
    /// evaluates on the `gpu` if there is one.
    pub fn load(
        spec: &PlayerSpec,
        role: Role,
        default: Limit,
        gpu: Option<&dyn Backend>,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let mut player = match &spec.source {
            Source::Random => Self::of_spec(spec, Brain::Random, Limit::Count(0)),
            Source::Rollouts => Self::of_spec(spec, Brain::Rollouts, ROLLOUT_LIMIT),
            Source::Engine(engine) => {
                Self::of_spec(spec, Brain::Engine(engine.clone()), ENGINE_LIMIT)
            }
            Source::Network(source) => {
                Self::of_network(Network::load(source, warn)?, spec, default, gpu)
            }
        };
        let may_reach_full_strength = match role {
            Role::Analyst => false,
            Role::Competitor => player.level.map_or(player.limit.is_timed(), Level::is_top),
            Role::Partner => player.limit != Limit::Count(0),
        };
        let is_shipped = spec.book == BookChoice::Shipped;
        if may_reach_full_strength || !is_shipped {
            let source = if let Source::Network(source) = &spec.source { source } else { "" };
            let text = spec.book.read(source)?;
            player.book = text.map(|text| Arc::new(PlayerBook::new(text, is_shipped)));
        }
        Ok(player)
    }

    /// Makes the player that `spec` describes, with `network` in place of the one that it names.
    pub fn of_network(
        network: Network,
        spec: &PlayerSpec,
        default: Limit,
        gpu: Option<&dyn Backend>,
    ) -> Self {
        // An export stays on the CPU, so that it plays as the exported engine does.
        let gpu = gpu.filter(|_| !network.has_fixed_board);
        // Unless the user says, a CPU uses its fastest arithmetic under a clock.
        let is_timed = spec.limit.unwrap_or(default).is_timed();
        let quantisation = match spec.int8 {
            Some(int8) => int8.then_some(Quantisation::Int8),
            None => Quantisation::fastest().filter(|_| gpu.is_none() && is_timed),
        };
        let network = match (quantisation, gpu) {
            (Some(quantisation), _) => network.quantised(quantisation),
            (None, Some(gpu)) => network.on(gpu),
            (None, None) => network,
        };
        Self::of_spec(spec, Brain::Network(network), default)
    }

    fn of_spec(spec: &PlayerSpec, brain: Brain, default: Limit) -> Self {
        let PlayerSpec { threads, level, .. } = *spec;
        let parameters = brain.parameters().with_values_of(&spec.parameters, &spec.given);
        let default = if level.is_some() { Limit::Count(Level::SIMULATIONS) } else { default };
        let limit = spec.limit.unwrap_or(default);
        let is_int8 = spec.int8 == Some(true);
        let memory_bytes =
            spec.memory.map_or(DEFAULT_MEGABYTES, |megabytes| megabytes as usize) << 20;
        Self {
            parameters,
            threads,
            level,
            is_int8,
            memory_bytes,
            ..Self::new(&spec.text, brain, limit)
        }
    }

    /// Whether it uses Sparring's search, which has levels, books and a limit on memory.
    pub fn has_own_search(&self) -> bool {
        matches!(self.brain, Brain::Network(_) | Brain::Rollouts)
    }

    pub fn network(&self) -> Option<&Network> {
        if let Brain::Network(network) = &self.brain { Some(network) } else { None }
    }

    /// Refuses a network of other rules than the `game` of this name, or an export for another board.
    pub fn check_plays(&self, game: &str, shape: &Shape) -> Result<(), BadInput> {
        let Some(network) = self.network() else { return Ok(()) };
        let own = &network.game;
        let has_rules = own.split(':').next() == game.split(':').next();
        if !has_rules || (network.has_fixed_board && own != game) {
            refuse!("'{}' plays {own}, not {game}; choose a player of that game", self.name);
        }
        if !network.layers.architecture.fits(shape) {
            refuse!("'{}' cannot play {game}: it has other planes or moves", self.name);
        }
        Ok(())
    }

    /// Returns a key that is equal for players that play alike, whatever they are called.
    pub fn identity(&self) -> String {
        let brain = match &self.brain {
            Brain::Random => "random".into(),
            Brain::Rollouts => format!("mcts,{}", self.limit),
            Brain::Network(network) => format!("{:08x},{}", network.fingerprint, self.limit),
            Brain::Engine(engine) => {
                let ExternalEngine { command, options, .. } = engine;
                format!("{command:?},{options:?},{},{:08x}", self.limit, fingerprint(engine))
            }
        };
        let threads =
            if self.threads > 1 { format!(",threads={}", self.threads) } else { String::new() };
        let level = self.level.map(|level| format!(",level={level}")).unwrap_or_default();
        let int8 = if self.is_int8 { ",int8=true" } else { "" };
        let book = self
            .book
            .as_ref()
            .map(|book| format!(",book={:08x}", crc32fast::hash(book.text.text.as_bytes())));
        brain + &self.parameters.changes() + &threads + &level + int8 + &book.unwrap_or_default()
    }

    /// How many games one worker should play at once. A timed game needs a core to itself.
    pub(crate) fn most_slots(&self) -> usize {
        const SLOTS: usize = 256;
        /// Bounds the memory of a worker's trees.
        const NODES: usize = 1 << 18;
        match (&self.brain, self.limit) {
            (Brain::Random, _) => SLOTS,
            (Brain::Network(_) | Brain::Rollouts, Limit::Count(simulations)) => {
                (NODES / (simulations as usize + 1)).clamp(1, SLOTS)
            }
            _ => 1,
        }
    }

    /// Returns an agent that plays `slots` games at once. An engine is started here, and refused if it lacks
    /// the game.
    pub fn agent<'a, G: Game>(
        &self,
        game: &G,
        slots: usize,
        stop: Stop<'a>,
    ) -> Result<Box<dyn Agent<G> + 'a>> {
        self.check_plays(&game.name(), &game.shape())?;
        let is_own_board = self.network().is_some_and(|network| network.game == game.name());
        let book = self.book.as_ref().filter(|book| is_own_board || !book.is_shipped);
        let book = book.map(|book| book.of_game(game)).transpose()?;
        let searching =
            |evaluation| Box::new(SearchAgent::new(game, evaluation, self, book, slots, stop));
        Ok(match &self.brain {
            Brain::Random => Box::new(RandomAgent(game.clone())),
            Brain::Rollouts => searching(Evaluation::Rollouts),
            Brain::Network(network) => {
                // Many games at once fill their batches without more threads.
                let threads = if slots == 1 { self.threads } else { 1 };
                let encoding = Encoding::of(game);
                let threads = SearchThreads::new(threads, || (network.evaluators)(&encoding))?;
                searching(Evaluation::Network(threads))
            }
            Brain::Engine(engine) => Box::new(EngineAgent::start(game, engine, self.limit, stop)?),
        })
    }
}
