//! Positions with known best moves: a table with `fen` and `best_moves` columns, or EPD with `bm`.

use std::cmp::Ordering;
use std::path::Path;

use sparring_errors::{BadInput, bad_input, refuse};
use sparring_games::{GameSpec, epd};

use super::text;

/// The limit on a row whose quoted cells span several lines.
const MAX_ROW_BYTES: usize = 1 << 14;
const MOVE_COLUMNS: [&str; 4] = ["bestmoves", "firstmoves", "bestmove", "bm"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Puzzle {
    pub line: usize,
    pub game: Option<GameSpec>,
    pub fen: String,
    pub best_moves: Vec<String>,
    /// The mover's result under best play, compared with a draw.
    pub result: Option<Ordering>,
    pub ply: Option<u32>,
}

/// Reads a cell of the `game` column.
type GameReader<'a> = &'a dyn Fn(&str) -> Result<Option<GameSpec>, BadInput>;

pub fn read(path: &Path) -> Result<Vec<Puzzle>, BadInput> {
    read_with(path, &|name| name.parse().map(Some))
}

/// Reads puzzles with `read_game` for the `game` column, so that a program can have games of its own.
pub fn read_with(path: &Path, read_game: GameReader<'_>) -> Result<Vec<Puzzle>, BadInput> {
    parse_with(&text::read(path)?, read_game).map_err(|error| error.at(path.display()))
}

pub fn parse(text: &str) -> Result<Vec<Puzzle>, BadInput> {
    parse_with(text, &|name| name.parse().map(Some))
}

pub(crate) fn parse_with(text: &str, read_game: GameReader<'_>) -> Result<Vec<Puzzle>, BadInput> {
    let header = text::content_lines(text).find_map(|(line, row)| Header::find(line, row));
    let mut puzzles = Vec::new();
    let mut lines = (1..).zip(text.lines());
    while let Some((line, row)) = lines.next() {
        let is_blank = row.chars().all(|c| c.is_whitespace() || ",;|".contains(c));
        let remark = row.trim_start().strip_prefix('#');
        let parsed = match &header {
            _ if is_blank => continue,
            Some(header) if line <= header.line || Header::find(line, row).is_some() => continue,
            // A score such as `#1` starts a row, and not a comment.
            Some(header) if remark.is_none_or(|rest| header.starts_with_cell(rest)) => {
                let row = header.whole_row(row, &mut lines.by_ref().map(|(_, more)| more));
                row.and_then(|row| header.parse_row(line, &row, read_game))
            }
            None if remark.is_none() => parse_epd(line, row),
            _ => continue,
        };
        puzzles.push(parsed.map_err(|error| error.at(format!("line {line}")))?);
    }
    if puzzles.is_empty() {
        refuse!("the file holds no positions");
    }
    Ok(puzzles)
}

fn split_moves(list: &str) -> Vec<String> {
    let words = list.split(|c: char| c.is_whitespace() || c == ',');
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

fn parse_epd(line: usize, row: &str) -> Result<Puzzle, BadInput> {
    let operations = epd::Fields::parse(row).ok();
    let best_moves = operations.and_then(|epd| epd.operands("bm")).map(split_moves);
    let Some(best_moves) = best_moves.filter(|moves| !moves.is_empty()) else {
        refuse!("expected EPD with a 'bm' operation, or a header with 'fen' and 'best_moves'");
    };
    Ok(Puzzle { line, game: None, fen: row.trim().into(), best_moves, result: None, ply: None })
}

struct Header {
    line: usize,
    separator: u8,
    /// The column names, in lower case and with only their letters and digits.
    names: Vec<String>,
}

impl Header {
    fn find(line: usize, row: &str) -> Option<Self> {
        if !row.to_ascii_lowercase().contains("fen") {
            return None;
        }
        b"\t,;|".iter().find_map(|&separator| {
            let plain =
                |name: &String| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            let names: Vec<_> = cells(row, separator).iter().map(plain).collect();
            let has = |wanted: &&str| names.iter().any(|name| name == wanted);
            (has(&"fen") && MOVE_COLUMNS.iter().any(has)).then_some(Self { line, separator, names })
        })
    }

    /// Whether what follows a `#` can be the rest of a row's first cell, and then the other cells.
    fn starts_with_cell(&self, rest: &str) -> bool {
        let cells = cells(rest, self.separator);
        let fen = self.names.iter().position(|name| name == "fen").filter(|&column| column > 0);
        let has_fen =
            fen.and_then(|column| cells.get(column)).is_some_and(|fen| fen.contains(['/', ' ']));
        has_fen && self.names[0] != "game" && !rest.starts_with(' ')
    }

    /// A cell in quotes may go on over several lines.
    fn whole_row<'a>(
        &self,
        first: &str,
        more: &mut impl Iterator<Item = &'a str>,
    ) -> Result<String, BadInput> {
        let mut row = first.to_owned();
        while row.contains('"') && records(&format!("{row}\n."), self.separator).count() < 2 {
            match more.next().filter(|_| row.len() < MAX_ROW_BYTES) {
                Some(line) => row.extend(["\n", line]),
                None => refuse!("a quotation mark is never closed"),
            }
        }
        Ok(row)
    }

    fn parse_row(
        &self,
        line: usize,
        row: &str,
        read_game: GameReader<'_>,
    ) -> Result<Puzzle, BadInput> {
        let cells = cells(row, self.separator);
        let cell = |wanted: &str| {
            let column = self.names.iter().position(|name| name == wanted)?;
            cells.get(column).map(String::as_str).filter(|cell| !cell.is_empty())
        };
        let moves = MOVE_COLUMNS.into_iter().find_map(cell);
        // In tables of mates, `game` numbers the game that the position came from.
        let game = cell("game").filter(|name| name.parse::<u64>().is_err());
        let ply = cell("ply").or(cell("pliesplayed")).map(|ply| {
            ply.trim_end_matches(".0")
                .parse()
                .map_err(|_| bad_input!("the ply '{ply}' is not a whole number"))
        });
        let mates = cell("matein").map(|_| Ordering::Greater);
        Ok(Puzzle {
            line,
            game: game.map_or(Ok(None), read_game)?,
            fen: cell("fen").ok_or_else(|| bad_input!("the row has no FEN"))?.into(),
            best_moves: split_moves(moves.ok_or_else(|| bad_input!("the row has no best move"))?),
            result: cell("value").map(parse_result).transpose()?.or(mates),
            ply: ply.transpose()?,
        })
    }
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut format = csv::ReaderBuilder::new();
    format.has_headers(false).flexible(true).delimiter(separator).trim(csv::Trim::All);
    format.buffer_capacity(256).from_reader(text.as_bytes()).into_records().flatten()
}

fn cells(row: &str, separator: u8) -> Vec<String> {
    records(row, separator).next().iter().flatten().map(String::from).collect()
}

fn parse_result(value: &str) -> Result<Ordering, BadInput> {
    match value.to_ascii_lowercase().as_str() {
        "win" => Ok(Ordering::Greater),
        "draw" => Ok(Ordering::Equal),
        "loss" => Ok(Ordering::Less),
        margin => (margin.parse::<f64>().ok().and_then(|margin| margin.partial_cmp(&0.0)))
            .ok_or_else(|| bad_input!("the value '{value}' is not win, draw, loss or a margin")),
    }
}
