//! A game as the page shows it, and as it is copied out.

use anyhow::Result;
use serde_json::{Value, json};
use sparring_formats::pgn::{self, Entry, Note, Tags};
use sparring_games::{Explain, Game, GameLine, NumberedMove, Side};

use super::{Request, paste};

/// Each move of `line` with its names, its side and its number.
pub fn named<G: Game>(game: &G, line: &GameLine<G>) -> Vec<Value> {
    let moves = line.moves.iter().zip(line.numbered(game));
    let describe = |(&choice, numbered): (&G::Move, NumberedMove)| {
        let NumberedMove { number, side, san } = numbered;
        json!({ "uci": game.uci(choice), "san": san, "side": side, "number": number.to_string() })
    };
    moves.map(describe).collect()
}

pub fn describe<G: Game>(game: &G, line: &GameLine<G>, request: &Request) -> Result<Value> {
    let pasted = request.pgn.as_deref().map(paste::first_game).transpose()?;
    let parse = |moves| GameLine::parse(game, line.start.clone(), moves);
    let side_lines: Vec<_> = request.lines.iter().map(parse).collect::<Result<_, _>>()?;
    let state = line.position(game);
    let outcome = game.ending(&state);
    let legal = game.moves(&state).into_iter().filter(|_| outcome.is_none());
    let mut history = named(game, line);
    let notes = pasted.iter().flat_map(|entry| entry.notes().iter().skip(1));
    for (described, notes) in history.iter_mut().zip(notes) {
        described["note"] = plain(notes).into();
        described["clock"] = notes.iter().find_map(|note| note.command("clk")).into();
    }
    let explainer = game.explainer();
    Ok(json!({
        "game": game.name(), "board": game.diagram(&state), "upright": explainer.stands_upright(),
        "legal": legal.map(|choice| game.uci(choice)).collect::<Vec<_>>(),
        "history": history, "lines": side_lines.iter().map(|line| named(game, line)).collect::<Vec<_>>(),
        "outcome": outcome, "reason": outcome.and(explainer.why_over(&state)),
        "checked": explainer.checked_king(&state), "fen": game.fen(&state),
        "warning": request.fen.as_ref().and_then(|fen| explainer.fen_warning(fen)),
        "pasted": pasted.as_ref().map(|entry| json!({
            "caption": caption(entry), "result": entry.result(), "ending": entry.tag("Termination"),
        })),
        "pgn": write(game, line, pasted.as_ref(), request.side, &side_lines),
    }))
}

/// The notes on a move, without commands such as `[%clk 0:03:00]`.
fn plain(notes: &[Note]) -> String {
    let text = notes.iter().map(Note::plain).collect::<Vec<_>>().join(" ");
    let mut parts = text.split("[%");
    let first = parts.next();
    let rest = parts.map(|part| part.split_once(']').map_or(part, |(_, after)| after));
    let words = first.into_iter().chain(rest).flat_map(str::split_whitespace);
    words.collect::<Vec<_>>().join(" ")
}

/// Says who played, when and with what result, as far as the tags do.
fn caption(entry: &Entry) -> String {
    let known = |name| entry.tag(name).filter(|value| !value.is_empty() && !value.starts_with('?'));
    let players = known("White")
        .or(known("Black"))
        .map(|_| ["White", "Black"].map(|side| known(side).unwrap_or(side)).join(" – "));
    let date = known("Date").or(known("UTCDate")).map(String::from);
    let result = entry.result().map(|result| result.pgn().into());
    let comment = entry.notes().first().map(|notes| plain(notes)).filter(|text| !text.is_empty());
    [players, date, result, comment].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Writes the game with all that it was pasted with, and with the side lines as variations.
fn write<G: Game>(
    game: &G,
    line: &GameLine<G>,
    pasted: Option<&Entry>,
    person: Option<Side>,
    side_lines: &[GameLine<G>],
) -> String {
    let name = |side| match person {
        Some(own) if own == side => paste::PERSON.to_owned(),
        Some(_) => "Sparring".into(),
        None => "?".into(),
    };
    let roster = || Tags::roster("Casual game", 1, [Side::White, Side::Black].map(name));
    let tags = pasted.map_or_else(roster, |entry| entry.tags.clone());
    let mut notes = pasted.map_or(Vec::new(), |entry| entry.notes().to_vec());
    notes.resize(line.moves.len() + 1, Vec::new());
    for side_line in side_lines.iter().filter(|_| !line.moves.is_empty()) {
        let shared = side_line.moves.iter().zip(&line.moves).take_while(|(a, b)| a == b).count();
        // A variation replaces a move, so one that goes on from the game's end repeats the last move.
        let branch = shared.min(line.moves.len() - 1);
        let start = line.until(branch).position(game);
        let variation = GameLine { start, moves: side_line.moves[branch..].into() };
        notes[branch + 1].push(Note::variation(game, &variation));
    }
    let outcome = pasted.and_then(Entry::result).or(game.ending(&line.position(game)));
    pgn::write(game, tags, line, outcome, &notes)
}
