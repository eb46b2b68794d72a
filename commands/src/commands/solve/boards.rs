//! Reads the boards that `--board`, `--boards` or a range of sizes names.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use indicatif::HumanCount;
use sparring_errors::{BadInput, refuse};
use sparring_formats::text;
use sparring_games::{ClobberBoard, GameSpec, parse_size};

use super::Arguments;
use crate::Catalog;

const MOST_BOARDS: usize = 1_000_000;

/// The boards that a command line names.
pub struct Boards {
    pub rules: String,
    pub list: Vec<Named>,
    pub is_table: bool,
    /// Whether they grow, so that no value is tried after one that was out of reach.
    pub is_family: bool,
}

pub struct Named {
    pub game: String,
    /// How the user wrote it, unless it is the start of `game`.
    pub text: Option<String>,
    pub board: ClobberBoard,
}

/// Where a command line has its boards.
#[derive(Clone, Copy)]
enum Source<'a> {
    Text(&'a str),
    File(&'a Path),
    Range(&'a str),
    /// A size that is too large to play on, which may still be solved.
    Rectangle(&'a str),
}

impl<'a> Source<'a> {
    /// `sizes` is what follows the colon in the name of the game.
    fn of(arguments: &'a Arguments, sizes: &'a str) -> Result<Option<Self>, BadInput> {
        let Arguments { game, board, boards, fen, moves, player, positions, .. } = arguments;
        let is_size = parse_size(sizes).is_some_and(|size| !size.contains(&0));
        let of_options = board.as_deref().map(Self::Text).or(boards.as_deref().map(Self::File));
        let of_game = if sizes.contains("..") {
            Self::Range(sizes)
        } else if is_size && game.parse::<GameSpec>().is_err() {
            Self::Rectangle(sizes)
        } else {
            return Ok(of_options);
        };
        let is_about_moves = fen.is_some() || *moves || player.is_some() || positions.is_some();
        if is_about_moves || of_options.is_some() {
            refuse!(
                "{game} takes none of --fen, --moves, --player, --positions, --board and --boards"
            );
        }
        Ok(Some(of_game))
    }
}

impl Boards {
    /// Returns `None` if the command is about a position of a game.
    pub fn asked_for(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Option<Self>> {
        let game = &arguments.game;
        let (name, sizes) = game.split_once(':').unwrap_or((game, ""));
        let rules = catalog.find(name).map(|game| game.rules());
        if !matches!(rules.as_deref(), Ok("clobber" | "cannibal")) {
            if arguments.board.is_some() || arguments.boards.is_some() || sizes.contains("..") {
                refuse!(
                    "--board, --boards and ranges of sizes are for clobber and cannibal, not {}",
                    rules?
                );
            }
            return Ok(None);
        }
        let rules = rules?;
        let Some(source) = Source::of(arguments, sizes)? else { return Ok(None) };
        let list = match source {
            Source::Text(text) => family(&rules, text).map_err(|error| error.at("--board"))?,
            Source::File(path) => read(&rules, path)?,
            Source::Range(sizes) | Source::Rectangle(sizes) => {
                rectangles(&rules, sizes).map_err(|error| error.at(game))?
            }
        };
        let is_table = match source {
            Source::Text(text) => split_family(text).is_some(),
            Source::File(_) | Source::Range(_) => true,
            Source::Rectangle(_) => false,
        };
        let is_family = !matches!(source, Source::File(_));
        Ok(Some(Self { rules, list, is_table, is_family }))
    }
}

/// The chequered boards of every size from one to another, such as `2x1..3x8`.
fn rectangles(rules: &str, sizes: &str) -> Result<Vec<Named>, BadInput> {
    let (first, last) = sizes.split_once("..").unwrap_or((sizes, sizes));
    let ends = parse_size(first).zip(parse_size(last));
    let Some((first, last)) =
        ends.filter(|(first, last)| first[0] <= last[0] && first[1] <= last[1])
    else {
        refuse!("a range goes from a smaller size to a larger one, as in 2x1..2x12");
    };
    let all = (first[0]..=last[0])
        .flat_map(|files| (first[1]..=last[1]).map(move |ranks| (files, ranks)));
    let named = |(files, ranks)| {
        let board = ClobberBoard::chequered(files, ranks, rules == "cannibal")?;
        Ok(Named { game: format!("{rules}:{files}x{ranks}"), text: None, board })
    };
    all.map(named).collect()
}

/// Cuts a text such as `(XXO)^1..20 + XO` at its range.
fn split_family(text: &str) -> Option<(&str, RangeInclusive<u16>, &str)> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    text.match_indices("..").find_map(|(at, _)| {
        let before = text[..at].trim_end_matches(is_digit);
        let after = text[at + 2..].trim_start_matches(is_digit);
        let first = text[before.len()..at].parse().ok()?;
        let last = text[at + 2..text.len() - after.len()].parse().ok()?;
        Some((before, first..=last, after))
    })
}

/// The board that `text` shows, or one for each number in its range of repetitions.
fn family(rules: &str, text: &str) -> Result<Vec<Named>, BadInput> {
    let named = |text: String| {
        let board = ClobberBoard::parse(&text, rules == "cannibal")?;
        Ok(Named { game: rules.into(), text: Some(text), board })
    };
    let text = text.trim();
    match split_family(text) {
        None => Ok(vec![named(text.into())?]),
        Some((_, counts, _)) if counts.is_empty() => {
            refuse!("a range goes from a smaller number to a larger one")
        }
        Some((before, counts, after)) => {
            counts.map(|count| named(format!("{before}{count}{after}"))).collect()
        }
    }
}

fn read(rules: &str, path: &Path) -> Result<Vec<Named>, BadInput> {
    let shown = path.display();
    let mut boards = Vec::new();
    for (number, line) in text::content_lines(&text::read(path)?) {
        // A spreadsheet may put a cell in quotation marks, and empty cells after it.
        let line = line.trim_end_matches([',', ';']).trim_matches('"');
        if !line.is_empty() {
            boards.extend(
                family(rules, line).map_err(|error| error.at(format!("{shown}: line {number}")))?,
            );
        }
        if boards.len() > MOST_BOARDS {
            refuse!("{shown} has more than {} boards", HumanCount(MOST_BOARDS as u64));
        }
    }
    if boards.is_empty() {
        refuse!("{shown} holds no boards");
    }
    Ok(boards)
}
