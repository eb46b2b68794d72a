//! The positions that `--fen` and `--openings` name.

use std::path::Path;

use anyhow::Result;
use sparring_arena::{Openings, random_layout};
use sparring_errors::{BadInput, refuse};
use sparring_formats::openings;
use sparring_games::{Explain, Game, random};

use crate::{AnyGame, Catalog, console};

const SKIPS_NAMED: usize = 10;

fn is_random(text: &str) -> bool {
    text.trim().eq_ignore_ascii_case("random")
}

/// The rules of `game` on the board that `fen` shows, if it shows one.
pub fn sized(catalog: &dyn Catalog, game: AnyGame, fen: Option<&str>) -> Result<AnyGame, BadInput> {
    fen.filter(|fen| !is_random(fen)).map_or(Ok(game.clone()), |fen| catalog.sized_for(&game, fen))
}

/// A random layout differs at each call, so its FEN is shown.
pub fn start<G: Game>(game: &G, fen: Option<&str>) -> Result<G::State, BadInput> {
    match fen {
        None => Ok(game.start()),
        Some(fen) if is_random(fen) => {
            let seed = random::fresh_seed();
            let layout = random_layout(game, &mut random::stream(seed, "layout", &[]))?;
            console::say(format!("layout: {}", game.fen(&layout)));
            Ok(layout)
        }
        Some(fen) => read(game, fen),
    }
}

/// Parses `fen`, and warns if a part of it is ignored.
pub fn read<G: Game>(game: &G, fen: &str) -> Result<G::State, BadInput> {
    if let Some(warning) = game.explainer().fen_warning(fen) {
        console::warn(format!("FEN '{}': {warning}", fen.trim()));
    }
    game.parse_fen(fen)
}

/// Returns the openings that `--openings` names, and the number of those that were skipped.
pub fn openings<G: Game>(game: &G, path: Option<&Path>, seed: u64) -> Result<(Openings<G>, usize)> {
    let is_keyword =
        |path: &Path, word| path.as_os_str().eq_ignore_ascii_case(word) && !path.is_file();
    if path.is_some_and(|path| is_keyword(path, "random")) {
        return Ok((Openings::random_layouts(game, seed)?, 0));
    }
    let Some(path) = path.filter(|path| !is_keyword(path, "standard")) else {
        if game.ending(&game.start()).is_some() {
            refuse!("{} is over before it starts; choose a larger board", game.name());
        }
        return Ok((Openings::random(game, seed), 0));
    };
    let book = openings::read(game, path, G::parse_fen, &mut console::warn)?;
    book.skipped
        .iter()
        .take(SKIPS_NAMED)
        .for_each(|error| console::warn(format!("{error}; skipped")));
    if book.skipped.len() > SKIPS_NAMED {
        console::warn(format!("{} more openings were skipped", book.skipped.len() - SKIPS_NAMED));
    }
    Ok((Openings::from_book(game, book.openings, seed), book.skipped.len()))
}
