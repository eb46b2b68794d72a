//! Loads the players that the command line names.

use anyhow::{Result, bail};
use sparring_arena::{Limit, PlayerSpec, Source, TunedPlayer};
use sparring_games::files::book::Opening;
use sparring_games::files::pgn::Entry;
use sparring_games::{BadInput, Game, refuse};
use sparring_training::{Machine, PlayerNetwork};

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
        if let Source::Network(source) = &spec.source {
            let network = PlayerNetwork::load(source, &mut console::warn)?;
            return Self::of_network(catalog, &network, spec, machine, default);
        }
        let player = TunedPlayer::of_spec(spec, default, |source| bail!("{source} is a network"))?;
        Ok(Self { player, game: None, fixed_board: false })
    }

    /// With the name and the options of `spec`, which names some network.
    pub fn of_network(
        catalog: &dyn Catalog,
        network: &PlayerNetwork,
        spec: &PlayerSpec,
        machine: &Machine,
        default: Limit,
    ) -> Result<Self> {
        let game = catalog.find(network.game()).map_err(|error| error.at(&spec.text))?;
        let brain = game.commands().brain(network, spec, default, machine)?;
        let player = TunedPlayer::of_spec(spec, default, |_| Ok(brain))?;
        Ok(Self { player, game: Some(game), fixed_board: network.has_fixed_board() })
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

/// The moves of `entry`. A game that may be ordinary chess is refused, unless `--game` was given: once a
/// piece has been captured, the two games have different moves and different verdicts.
pub fn replay<G: Game>(
    game: &G,
    entry: &Entry,
    is_game_named: bool,
) -> Result<Opening<G>, BadInput> {
    let line = entry.replay(game)?;
    let has_captures = !game.diagram(&line.position(game)).pockets.is_empty();
    if has_captures && !is_game_named && entry.may_be_chess(game, &line) {
        refuse!(
            "the game is ambiguous: it has captures but no Variant tag and no drop, so it may be ordinary \
             chess; add --game crazyhouse if it is Crazyhouse"
        );
    }
    Ok(line)
}
