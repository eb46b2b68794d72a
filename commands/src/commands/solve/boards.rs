//! Reads the boards that `--board`, `--boards` or a range of sizes names.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use indicatif::HumanCount;
use sparring_errors::{BadInput, refuse};
use sparring_formats::text;
use sparring_games::{ClobberBoard, GameSpec};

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

impl Boards {
    /// Returns `None` if the command is about a position of a game.
    pub fn asked_for(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Option<Self>> {
        let Arguments { game, board, boards, .. } = arguments;
        let (name, sizes) = game.split_once(':').unwrap_or((game, ""));
        // A board that is too long to play on may still be solved.
        let is_range = sizes.contains("..")
            || (game.parse::<GameSpec>().is_err()
                && parse_size(sizes).is_some_and(|[files, ranks]| files.min(ranks) > 0));
        if !is_range && board.is_none() && boards.is_none() {
            return Ok(None);
        }
        let rules = catalog.find(name)?.rules();
        if rules != "clobber" && rules != "cannibal" {
            if board.is_none() && boards.is_none() && !sizes.contains("..") {
                return Ok(None);
            }
            refuse!(
                "--board, --boards and ranges of sizes are for clobber and cannibal, not {rules}"
            );
        }
        let Arguments { fen, moves, player, positions, .. } = arguments;
        let is_about_moves = fen.is_some() || *moves || player.is_some() || positions.is_some();
        if is_range && (is_about_moves || board.is_some() || boards.is_some()) {
            refuse!(
                "{game} takes none of --fen, --moves, --player, --positions, --board and --boards"
            );
        }
        let list = match (board, boards) {
            (Some(text), _) => family(&rules, text).map_err(|error| error.at("--board"))?,
            (_, Some(path)) => read(&rules, path)?,
            _ => rectangles(&rules, sizes).map_err(|error| error.at(game))?,
        };
        let is_table = boards.is_some()
            || sizes.contains("..")
            || board.as_deref().is_some_and(|text| split_family(text).is_some());
        Ok(Some(Self { rules, list, is_table, is_family: boards.is_none() }))
    }
}

fn parse_size(text: &str) -> Option<[usize; 2]> {
    let (files, ranks) = text.split_once(['x', 'X', '×'])?;
    Some([files.trim().parse().ok()?, ranks.trim().parse().ok()?])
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
