//! Loads the players that the command line names.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use sparring_arena::{
    Brain, EvaluatorFactory, Limit, PlayerSpec, Quantisation, TunedPlayer, load_checkpoint,
    simd_evaluators,
};
use sparring_checkpoints::checkpoint::Checkpoint;
use sparring_games::files::pgn::Entry;
use sparring_games::refuse;
use sparring_model::Precision;
use sparring_player::OnnxNetwork;
use sparring_training::Machine;

use crate::{AnyGame, Catalog, console, positions};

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
        let (mut game, mut fixed_board) = (None, false);
        let player = TunedPlayer::of_spec(spec, default, |source| {
            fixed_board = source.to_lowercase().ends_with(".onnx");
            let (brain, trained_on) = if fixed_board {
                exported(catalog, source, quantisation_of(spec, default, true))?
            } else {
                let checkpoint = load_checkpoint(source, &mut console::warn)?;
                trained(catalog, &checkpoint, spec, machine, default)?
            };
            game = Some(trained_on);
            Ok(brain)
        })?;
        Ok(Self { player, game, fixed_board })
    }

    /// With the name and the options of `spec`, which names some network.
    pub fn from_checkpoint(
        catalog: &dyn Catalog,
        checkpoint: &Checkpoint,
        spec: &PlayerSpec,
        machine: &Machine,
        default: Limit,
    ) -> Result<Self> {
        let (brain, game) = trained(catalog, checkpoint, spec, machine, default)?;
        let player = TunedPlayer::of_spec(spec, default, |_| Ok(brain))?;
        Ok(Self { player, game: Some(game), fixed_board: false })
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

fn exported(
    catalog: &dyn Catalog,
    path: &str,
    quantisation: Option<Quantisation>,
) -> Result<(Brain, AnyGame)> {
    let network = OnnxNetwork::read(Path::new(path))?;
    let game = catalog.find(network.game()).map_err(|error| error.at(path))?;
    let make = network.fast_evaluators(game.commands().shape(), quantisation);
    let evaluator: EvaluatorFactory = Arc::new(move |_| Ok(make()));
    let fingerprint = crc32fast::hash(&std::fs::read(path)?) ^ mark(quantisation);
    Ok((Brain::Network { evaluator, fingerprint }, game))
}

fn trained(
    catalog: &dyn Catalog,
    checkpoint: &Checkpoint,
    spec: &PlayerSpec,
    machine: &Machine,
    default: Limit,
) -> Result<(Brain, AnyGame)> {
    let game = catalog.find(&checkpoint.description.game)?;
    game.commands().check_checkpoint(checkpoint)?;
    // Every GPU is fast in f16; older ones are not in bf16.
    let precision = if machine.main_device().is_gpu() { Precision::F16 } else { Precision::F32 };
    let (weights, commands) = (&checkpoint.weights, game.commands());
    let quantisation = quantisation_of(spec, default, !machine.main_device().is_gpu());
    let evaluator = if quantisation.is_some() {
        simd_evaluators(weights, quantisation)
    } else {
        machine.evaluators(weights, commands.plane_kinds(), precision)
    };
    let fingerprint = weights.fingerprint() ^ mark(quantisation);
    Ok((Brain::Network { evaluator, fingerprint }, game))
}

/// Unless the user says, a CPU uses its fastest arithmetic under a clock.
fn quantisation_of(spec: &PlayerSpec, default: Limit, is_on_cpu: bool) -> Option<Quantisation> {
    let is_timed = spec.limit.unwrap_or(default).is_timed();
    match spec.int8() {
        Some(int8) => int8.then_some(Quantisation::Int8),
        None => Quantisation::fastest().filter(|_| is_on_cpu && is_timed),
    }
}

/// Goes into a network's fingerprint, so that ratings keep its arithmetics apart.
fn mark(quantisation: Option<Quantisation>) -> u32 {
    match quantisation {
        None => 0,
        Some(Quantisation::Int8) => 1,
        Some(Quantisation::Int16) => 2,
    }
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

/// The game of one player, on the board of `fen` if there is one.
pub fn game_for(
    catalog: &dyn Catalog,
    loaded: &Loaded,
    asked: Option<&str>,
    fen: Option<&str>,
) -> Result<AnyGame> {
    let game = positions::sized(catalog, choose_game(catalog, asked, &[loaded])?, fen)?;
    loaded.check_plays(&game).map(|()| game)
}

/// As [`game_for`], for a game of a PGN file. Its Variant tag counts before `asked`.
pub fn game_of_entry(
    catalog: &dyn Catalog,
    loaded: &Loaded,
    asked: Option<&str>,
    entry: &Entry,
) -> Result<AnyGame> {
    // The inverse of `uci_variant`.
    let variant = entry.tag("Variant").map(|variant| match variant.rsplit_once('-') {
        _ if variant.eq_ignore_ascii_case("clobber10") => "clobber:10x10".into(),
        Some((rules, size)) if size.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("{rules}:{size}")
        }
        _ => variant.replace(' ', "-"),
    });
    let named = variant.as_deref().filter(|name| catalog.find(name).is_ok());
    // Other programs call Clobber by one name on every board.
    let is_sized = |name: &&str| name.contains(':') || asked.is_none();
    game_for(catalog, loaded, named.filter(is_sized).or(asked), entry.tag("FEN"))
}
