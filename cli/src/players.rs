//! Loads the players that the command line names.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sparring_arena::{Brain, EvaluatorFactory, Limit, Player, PlayerSpec, Source, TunedPlayer};
use sparring_checkpoints::checkpoint::{self, Checkpoint};
use sparring_games::refuse;
use sparring_model::Precision;
use sparring_player::OnnxNetwork;
use sparring_training::{Machine, int8_is_fast, simd_evaluators};

use crate::{AnyGame, Catalog, console};

const ENGINE_LIMIT: Limit = Limit::MoveTime(Duration::from_millis(100));
const ROLLOUT_LIMIT: Limit = Limit::Count(1000);

pub struct Loaded {
    pub player: TunedPlayer,
    /// What a network was trained on.
    pub game: Option<AnyGame>,
    /// An exported network is made for one size of board.
    fixed_board: bool,
}

impl Loaded {
    /// A network that is given no limit gets `default`.
    pub fn new(
        catalog: &dyn Catalog,
        spec: &PlayerSpec,
        machine: &Machine,
        default: Limit,
    ) -> Result<Self> {
        match &spec.source {
            Source::Random => Self::of(spec, Brain::Random, Limit::Count(0)),
            Source::Rollouts => Self::of(spec, Brain::Rollouts, ROLLOUT_LIMIT),
            Source::Engine(engine) => Self::of(spec, Brain::Engine(engine.clone()), ENGINE_LIMIT),
            Source::Network(path) if path.to_lowercase().ends_with(".onnx") => {
                let network = OnnxNetwork::read(Path::new(path))?;
                let game = catalog.find(network.game()).map_err(|error| error.at(path))?;
                let (shape, fingerprint) =
                    (game.commands().shape(), crc32fast::hash(&std::fs::read(path)?));
                let int8 = plays_in_int8(spec, default, true);
                let (make, fingerprint) =
                    (network.fast_evaluators(shape, int8), fingerprint ^ u32::from(int8));
                let evaluator: EvaluatorFactory = Arc::new(move |_| Ok(make()));
                let loaded = Self::of(spec, Brain::Network { evaluator, fingerprint }, default)?;
                Ok(Self { game: Some(game), fixed_board: true, ..loaded })
            }
            Source::Network(source) => {
                let checkpoint = checkpoint::load(source, &mut console::warn)?;
                Self::from_checkpoint(catalog, &checkpoint, spec, machine, default)
            }
        }
    }

    /// With the name and the options of `spec`, whatever its source.
    pub fn from_checkpoint(
        catalog: &dyn Catalog,
        checkpoint: &Checkpoint,
        spec: &PlayerSpec,
        machine: &Machine,
        default: Limit,
    ) -> Result<Self> {
        let game = catalog.find(&checkpoint.description.game)?;
        game.commands().check_checkpoint(checkpoint)?;
        // Every GPU is fast in f16; older ones are not in bf16.
        let precision =
            if machine.main_device().is_gpu() { Precision::F16 } else { Precision::F32 };
        let (weights, commands) = (&checkpoint.weights, game.commands());
        let int8 = plays_in_int8(spec, default, !machine.main_device().is_gpu());
        let evaluator = if int8 {
            simd_evaluators(weights, true)
        } else {
            machine.evaluators(weights, commands.plane_kinds(), precision)
        };
        // Ratings keep the two apart.
        let fingerprint = weights.fingerprint() ^ u32::from(int8);
        let brain = Brain::Network { evaluator, fingerprint };
        Ok(Self { game: Some(game), ..Self::of(spec, brain, default)? })
    }

    fn of(spec: &PlayerSpec, brain: Brain, default: Limit) -> Result<Self> {
        let player =
            Player { name: spec.text.clone(), brain, limit: spec.limit.unwrap_or(default) };
        let mut player = player.with(spec.parameters()?);
        player.threads = spec.threads();
        Ok(Self { player, game: None, fixed_board: false })
    }

    /// A checkpoint plays its own rules on a board of any size.
    pub fn check_plays(&self, wanted: &AnyGame) -> Result<()> {
        match &self.game {
            Some(own) if own.rules() != wanted.rules() || (self.fixed_board && own != wanted) => {
                refuse!(
                    "'{}' plays {own}, not {wanted}; choose a player of that game",
                    self.player.name
                )
            }
            _ => Ok(()),
        }
    }
}

/// Unless the user says, a CPU that is faster in int8 uses it under a clock.
fn plays_in_int8(spec: &PlayerSpec, default: Limit, is_on_cpu: bool) -> bool {
    spec.int8().unwrap_or(is_on_cpu && int8_is_fast() && spec.limit.unwrap_or(default).is_timed())
}

/// The game that was asked for, or else the one that the networks were trained on.
pub fn choose_game(
    catalog: &dyn Catalog,
    asked: Option<&str>,
    players: &[&Loaded],
) -> Result<AnyGame> {
    let trained = || players.iter().filter_map(|loaded| loaded.game.clone());
    let Some(game) = catalog.find_if_named(asked)?.or_else(|| trained().next()) else {
        refuse!("no player says which game to play; add --game");
    };
    players.iter().try_for_each(|loaded| loaded.check_plays(&game))?;
    if let Some(other) = trained().find(|other| asked.is_none() && *other != game) {
        refuse!("the players were trained on {game} and {other}; choose the board with --game");
    }
    Ok(game)
}
