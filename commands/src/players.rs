//! The players that the command line names, and the game that they are to play.

use anyhow::Result;
use sparring_arena::{Limit, Player, PlayerSpec, Role};
use sparring_errors::{BadInput, refuse};
use sparring_formats::pgn::Entry;
use sparring_games::{Game, GameLine};
use sparring_training::Machine;

use crate::{AnyGame, Catalog, console, positions};

/// A network that is given no limit gets `default`.
pub fn load(spec: &PlayerSpec, role: Role, machine: &Machine, default: Limit) -> Result<Player> {
    let gpu = machine.backend_for_players()?;
    Player::load(spec, role, default, gpu.as_deref(), &mut console::warn)
}

/// Returns the game that the player's network was trained on, if it has a network.
pub fn trained_game(catalog: &dyn Catalog, player: &Player) -> Result<Option<AnyGame>, BadInput> {
    let name = player.network().map(|network| network.game.as_str());
    catalog.find_if_named(name).map_err(|error| error.at(&player.name))
}

pub fn check_plays(player: &Player, game: &AnyGame) -> Result<()> {
    Ok(player.check_plays(&game.to_string(), &game.environment().shape())?)
}

/// The game that was asked for, or else the one that the networks were trained on.
pub fn choose_game(
    catalog: &dyn Catalog,
    asked: Option<&str>,
    players: &[&Player],
) -> Result<AnyGame> {
    let trained = players.iter().filter_map(|player| trained_game(catalog, player).transpose());
    let trained: Vec<_> = trained.collect::<Result<_, _>>()?;
    let Some(game) = catalog.find_if_named(asked)?.or(trained.first().cloned()) else {
        refuse!("no player says which game to play; add --game");
    };
    players.iter().try_for_each(|player| check_plays(player, &game))?;
    if let Some(other) = trained.iter().find(|&other| asked.is_none() && *other != game) {
        refuse!("the players were trained on {game} and {other}; choose the board with --game");
    }
    Ok(game)
}

/// The game of one player, on the board of `fen` if there is one.
pub fn game_for(
    catalog: &dyn Catalog,
    player: &Player,
    asked: Option<&str>,
    fen: Option<&str>,
) -> Result<AnyGame> {
    let game = positions::sized(catalog, choose_game(catalog, asked, &[player])?, fen)?;
    check_plays(player, &game).map(|()| game)
}

/// Returns the game of an entry of a PGN file. Its Variant tag takes precedence over `asked`.
pub fn game_of_entry(
    catalog: &dyn Catalog,
    player: &Player,
    asked: Option<&str>,
    entry: &Entry,
) -> Result<AnyGame> {
    // This is the inverse of `uci_variant`.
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
    game_for(catalog, player, named.filter(is_sized).or(asked), entry.tag("FEN"))
}

/// The moves of `entry`. A game that may be ordinary chess is refused, unless `--game` was given: once a
/// piece has been captured, the two games have different moves and different verdicts.
pub fn replay<G: Game>(
    game: &G,
    entry: &Entry,
    is_game_named: bool,
) -> Result<GameLine<G>, BadInput> {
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
