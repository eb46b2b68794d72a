//! Reads what a person pastes: a FEN, a game, a list of moves or a table of puzzles.

use anyhow::Result;
use serde_json::{Value, json};
use sparring_errors::{BadInput, refuse};
use sparring_formats::pgn::{self, Entry};
use sparring_formats::puzzles::{self, Puzzle};
use sparring_games::{Game, GameLine};

/// What the page and `play` call the person in a game's tags.
pub const PERSON: &str = "Human";
const WHAT_TO_PASTE: &str = "paste a game's PGN or its moves, a FEN, or a link to this page";

pub fn read<G: Game>(game: &G, text: &str) -> Result<Value> {
    let text = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    let first_line = text.lines().find(|line| !line.starts_with('#')).unwrap_or_default();
    let is_board = |word: &str| word.contains('/') && !word.starts_with(['[', '{']);
    let starts_as_fen = first_line.split_whitespace().next().is_some_and(is_board);
    let mut cells = first_line.split(['\t', ',', ';', '|']);
    let is_table = cells.any(|cell| cell.trim_matches([' ', '"']).eq_ignore_ascii_case("fen"));
    if text.is_empty() {
        refuse!("there is nothing here; {WHAT_TO_PASTE}");
    } else if is_table || (starts_as_fen && text.lines().count() > 1 && text.contains(" bm ")) {
        let describe = |puzzle: &Puzzle| {
            describe_puzzle(game, puzzle).map_err(|error| error.at(format!("line {}", puzzle.line)))
        };
        let puzzles: Vec<_> =
            puzzles::parse(text)?.iter().map(describe).collect::<Result<_, _>>()?;
        Ok(json!({ "puzzles": puzzles }))
    } else if starts_as_fen || game.parse_fen(text).is_ok() {
        game.parse_fen(text)?;
        Ok(json!({ "fen": text, "moves": [] }))
    } else {
        read_game(game, text)
    }
}

pub fn first_game(text: &str) -> Result<Entry> {
    match pgn::Reader::new(text.as_bytes())?.next_game()? {
        Some(entry) => Ok(entry),
        None => refuse!("there is no game in this text; {WHAT_TO_PASTE}"),
    }
}

fn read_game<G: Game>(game: &G, text: &str) -> Result<Value> {
    // The reader passes over words that come before any tag or move number.
    let is_bare = !text
        .lines()
        .any(|line| line.trim_start().starts_with(['[', '{']) || line.starts_with("1."));
    let entry = first_game(&if is_bare { format!("1. {text}") } else { text.into() })?;
    let start = entry.start(game)?;
    let typed: Vec<_> = entry.moves().collect();
    let (line, _) = GameLine::parse_while_legal(game, start, &typed);
    if line.moves.is_empty() && entry.tag("FEN").is_none() {
        refuse!("this does not begin with a move of {}; {WHAT_TO_PASTE}", game.name());
    }
    let mut tags = entry.tags.clone();
    let is_whole = line.moves.len() == typed.len();
    if !is_whole {
        tags.remove("Result");
        tags.remove("Termination");
    }
    let mut reply = legal_part(game, &line, &typed);
    reply["fen"] = entry.tag("FEN").into();
    reply["pgn"] =
        pgn::write(game, tags, &line, entry.result().filter(|_| is_whole), entry.notes()).into();
    reply["side"] = json!(entry.side_of(PERSON));
    Ok(reply)
}

/// Describes `line`, which is the `typed` moves as far as they are legal, with a warning if any are left out.
pub fn legal_part<G: Game>(game: &G, line: &GameLine<G>, typed: &[impl AsRef<str>]) -> Value {
    let warning = typed.get(line.moves.len()).map(|text| {
        let place = match line.numbered(game).pop() {
            Some(last) => format!("after {last}"),
            None => "at the start".into(),
        };
        format!("'{}' is no legal move {place}, so the game stops there.", text.as_ref())
    });
    let moves: Vec<_> = line.moves.iter().map(|&choice| game.uci(choice)).collect();
    json!({ "moves": moves, "warning": warning })
}

fn describe_puzzle<G: Game>(game: &G, puzzle: &Puzzle) -> Result<Value, BadInput> {
    let rules = |name: String| name.split(':').next().unwrap_or_default().to_owned();
    if let Some(other) = puzzle.game.filter(|own| rules(own.to_string()) != rules(game.name())) {
        refuse!("the puzzle is of {other}, and this page plays {}", game.name());
    }
    let state = game.parse_fen(&puzzle.fen)?;
    let name = |text: &String| game.parse_move(&state, text).map(|choice| game.uci(choice));
    let good: Vec<_> = puzzle.best_moves.iter().map(name).collect::<Result<_, _>>()?;
    Ok(json!({ "fen": game.fen(&state), "moves": [], "good": good, "played": null }))
}
