//! Files of openings, from which the games of a match or a run start: FEN or EPD lines, or PGN.

use std::path::Path;

use sparring_errors::{BadInput, bad_input, refuse};
use sparring_games::{Explain, Game, GameLine};

use super::{pgn, text};

pub struct OpeningFile<G: Game> {
    /// There is at least one opening, and none is a finished game.
    pub openings: Vec<GameLine<G>>,
    /// Why each unusable entry was left out, with its place.
    pub skipped: Vec<BadInput>,
}

/// Reads PGN, or else each FEN or EPD line with `parse`. Calls `warn` if part of a FEN is ignored, such as a
/// void castling right.
pub fn read<G: Game>(
    game: &G,
    path: &Path,
    parse: fn(&G, &str) -> Result<G::State, BadInput>,
    warn: &mut dyn FnMut(String),
) -> Result<OpeningFile<G>, BadInput> {
    let text = text::read(path)?;
    let mut book = OpeningFile { openings: Vec::new(), skipped: Vec::new() };
    let mut warnings = Vec::new();
    let mut add = |line: usize, opening: Result<GameLine<G>, BadInput>| {
        let playable = opening.and_then(|opening| match game.ending(&opening.position(game)) {
            Some(_) => Err(bad_input!("the game is already over")),
            None => Ok(opening),
        });
        match playable {
            Ok(opening) => book.openings.push(opening),
            Err(error) => book.skipped.push(error.at(format!("{}: line {line}", path.display()))),
        }
    };
    if text::content_lines(&text).any(|(_, line)| line.starts_with('[') || line.starts_with("1.")) {
        let mut games = pgn::Reader::new(text.as_bytes())?;
        while let Some(entry) = games.next_game().map_err(|error| error.at(path.display()))? {
            warnings.extend(
                entry
                    .tag("FEN")
                    .and_then(|fen| Some((entry.line, game.explainer().fen_warning(fen)?))),
            );
            add(entry.line, entry.replay(game));
        }
    } else {
        for (line, fen) in text::content_lines(&text) {
            warnings.extend(game.explainer().fen_warning(fen).map(|warning| (line, warning)));
            add(line, parse(game, fen).map(|start| GameLine { start, moves: Vec::new() }));
        }
    }
    if let [(line, warning), more @ ..] = &warnings[..] {
        warn(format!("{}: line {line}, and {} more: {warning}", path.display(), more.len()));
    }
    match (book.openings.is_empty(), book.skipped.first()) {
        (true, Some(first)) => refuse!("no position is usable for {}: {first}", game.name()),
        (true, None) => refuse!("{} holds no positions", path.display()),
        (false, _) => Ok(book),
    }
}
