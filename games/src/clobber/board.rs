//! Boards as the literature of combinatorial games writes them, such as `XOXO|OXOX + XXO`. X is Left, and so
//! White. They are only for the solver, and may be longer than the board of a [`Game`](crate::Game).

use std::fmt;

use sparring_errors::{BadInput, bad_input, refuse};

use super::group_values::GroupValues;
use super::groups::{Board, Colours};
use super::sum;
use crate::Side;
use crate::grid::{Grid, MAX_SIDE, chequered_owner};
use crate::solver::Attempt;
use crate::values::Values;

/// The most squares of a board. A sum is laid out on one board, with an empty rank between its parts.
pub const MOST_SQUARES: usize = 512;
/// About how much memory one of [`Values::entries`] takes.
const ENTRY_BYTES: usize = 32;

/// A position of Clobber or of Cannibal Clobber, without a side to move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClobberBoard {
    pub(super) cannibal: bool,
    pub(super) files: usize,
    /// The squares count from a1 along each rank.
    pub(super) squares: Vec<Option<Side>>,
}

/// What the canonical form of a board says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BoardValue {
    /// This is `None` if the form is too large to write.
    pub name: Option<String>,
    /// Whether White and whether Black wins by moving first.
    pub wins: [bool; 2],
}

/// The rows of one part of a sum, from the top down.
type Rows = Vec<Vec<Option<Side>>>;

/// Evaluates `body` with the rules and the stones of a [`ClobberBoard`], on bitboards that just hold it.
macro_rules! on_bitboards {
    ($position:expr, |$board:ident, $stones:ident| $body:expr) => {
        match $position.squares.len() {
            ..=64 => on_bitboards!(1, $position, $board, $stones, $body),
            65..=128 => on_bitboards!(2, $position, $board, $stones, $body),
            _ => on_bitboards!({ MOST_SQUARES / 64 }, $position, $board, $stones, $body),
        }
    };
    ($words:expr, $position:expr, $board:ident, $stones:ident, $body:expr) => {{
        let grid = $position.grid::<$words>();
        let $board = Board::new(&grid, $position.cannibal);
        let $stones = $position.stones();
        $body
    }};
}

impl ClobberBoard {
    /// Reads a sum of boards. `|` parts the rows, `.` is an empty square, and `(XO)^3` is `XOXOXO`.
    pub fn parse(text: &str, cannibal: bool) -> Result<Self, BadInput> {
        let parts = text.split('+').map(parse_rows).collect::<Result<_, _>>();
        let board = parts.and_then(|parts| Self::lay_out(parts, cannibal));
        board.map_err(|error| error.at(format!("'{text:.80}'")))
    }

    /// The full board with which a game starts, with Black on a1.
    pub fn chequered(files: usize, ranks: usize, cannibal: bool) -> Result<Self, BadInput> {
        if !(1..=MOST_SQUARES).contains(&files.saturating_mul(ranks)) {
            refuse!("a board has 1 to {MOST_SQUARES} squares, and {files}x{ranks} does not");
        }
        let row = |rank| (0..files).map(|file| Some(chequered_owner(file, rank))).collect();
        Self::lay_out(vec![(0..ranks).rev().map(row).collect()], cannibal)
    }

    /// Puts the parts one below the other. A wide one is turned upright, unless it stands alone and its
    /// squares have names as it is.
    fn lay_out(mut parts: Vec<Rows>, cannibal: bool) -> Result<Self, BadInput> {
        let widest = if parts.len() == 1 { MAX_SIDE } else { 0 };
        for rows in &mut parts {
            let width = rows[0].len();
            if width > rows.len().max(widest) {
                *rows = (0..width).map(|file| rows.iter().map(|row| row[file]).collect()).collect();
            }
        }
        let mut rows = parts.join(&Vec::new());
        let files = rows.iter().map(Vec::len).max().unwrap_or(0);
        let size = files * rows.len();
        if size > MOST_SQUARES {
            refuse!(
                "laid out on one board it takes {size} squares, and the most is {MOST_SQUARES}"
            );
        }
        rows.iter_mut().for_each(|row| row.resize(files, None));
        rows.reverse();
        Ok(Self { cannibal, files, squares: rows.concat() })
    }

    pub fn square_count(&self) -> usize {
        self.squares.len()
    }

    /// Returns whether `mover` wins, or `None` if the attempt runs out of nodes or is stopped.
    pub fn mover_wins(&self, mover: Side, attempt: &mut Attempt<'_>) -> Option<bool> {
        on_bitboards!(self, |board, stones| sum::mover_wins(board, stones, mover, attempt))
    }

    /// Works out the canonical form, or returns `None` if that is stopped, or takes more than about `most_bytes`
    /// of memory.
    pub fn value(&self, most_bytes: usize, stop: &dyn Fn() -> bool) -> Option<BoardValue> {
        let mut known = GroupValues::new(Values::within(most_bytes / ENTRY_BYTES));
        let value = on_bitboards!(self, |board, stones| known.value_of_all(board, stones, stop));
        let wins =
            [Side::White, Side::Black].map(|side| known.values.wins_moving_first(value, side));
        (!known.is_exhausted()).then(|| BoardValue { name: known.values.name(value), wins })
    }

    pub(super) fn grid<const WORDS: usize>(&self) -> Grid<WORDS> {
        Grid::new(self.files, self.squares.len() / self.files)
    }

    pub(super) fn stones<const WORDS: usize>(&self) -> Colours<WORDS> {
        [Side::White, Side::Black].map(|side| {
            (0..self.squares.len()).filter(|&square| self.squares[square] == Some(side)).collect()
        })
    }
}

impl fmt::Display for ClobberBoard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&write_rows(self.files, self.squares.len(), |square| self.squares[square]))
    }
}

pub(super) fn letter(owner: Option<Side>) -> char {
    match owner {
        Some(Side::White) => 'X',
        Some(Side::Black) => 'O',
        None => '.',
    }
}

/// Writes a board from its top row down.
pub(super) fn write_rows(
    files: usize,
    squares: usize,
    owner: impl Fn(usize) -> Option<Side>,
) -> String {
    let mut text = String::new();
    for first in (0..squares).step_by(files).rev() {
        text.extend((first..first + files).map(|square| letter(owner(square))));
        text.extend((first > 0).then_some('|'));
    }
    text
}

fn parse_rows(text: &str) -> Result<Rows, BadInput> {
    let mut rows = Rows::new();
    for row in text.split('|') {
        let row = parse_row(row.trim())?;
        if let Some(first) = rows.first().filter(|first| first.len() != row.len()) {
            refuse!(
                "row {} has {} squares, and row 1 has {}",
                rows.len() + 1,
                row.len(),
                first.len()
            );
        }
        rows.push(row);
        check_size(rows.len() * rows[0].len())?;
    }
    Ok(rows)
}

fn parse_row(mut rest: &str) -> Result<Vec<Option<Side>>, BadInput> {
    let mut row = Vec::new();
    while let Some((before, inside)) = rest.split_once('(') {
        let form = || bad_input!("a repetition is written (XO)^3");
        let (pattern, after) = inside.split_once(")^").ok_or_else(form)?;
        rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
        let count: usize = after[..after.len() - rest.len()].parse().map_err(|_| form())?;
        let pattern = parse_squares(pattern)?;
        row.extend(parse_squares(before)?);
        check_size(pattern.len().saturating_mul(count).saturating_add(row.len()))?;
        row.extend(pattern.repeat(count));
    }
    row.extend(parse_squares(rest)?);
    if row.is_empty() {
        refuse!("a row has no squares");
    }
    Ok(row)
}

fn parse_squares(text: &str) -> Result<Vec<Option<Side>>, BadInput> {
    let square = |letter: char| match letter.to_ascii_uppercase() {
        'X' => Ok(Some(Side::White)),
        'O' => Ok(Some(Side::Black)),
        '.' => Ok(None),
        _ if letter.is_whitespace() => {
            refuse!("a row has a space in it; put | between rows, and + between boards")
        }
        _ => refuse!("'{letter}' is not X, O or a dot"),
    };
    text.chars().map(square).collect()
}

fn check_size(squares: usize) -> Result<(), BadInput> {
    if squares > MOST_SQUARES {
        refuse!("it has more than {MOST_SQUARES} squares");
    }
    Ok(())
}
