//! Fairy-Stockfish's Clobber FEN, with `P(3)` for a tower of three.

use sparring_errors::{BadInput, bad_input, refuse};

use super::MAX_SIDE;
use crate::{Diagram, Piece, Side, epd};

/// Reads a board of stones, on which `P` and `p` are the only pieces.
pub fn parse(text: &str) -> Result<Diagram, BadInput> {
    parse_fields(text, true).map_err(|error| error.at(epd::quote(text)))
}

/// Reads a board on which any letter is a piece.
pub fn parse_pieces(text: &str) -> Result<Diagram, BadInput> {
    parse_fields(text, false).map_err(|error| error.at(epd::quote(text)))
}

pub fn check_size(diagram: &Diagram, files: usize, ranks: usize) -> Result<(), BadInput> {
    if (diagram.files, diagram.ranks) != (files, ranks) {
        refuse!(
            "the board is {}x{}, and the game is {files}x{ranks}",
            diagram.files,
            diagram.ranks
        );
    }
    Ok(())
}

fn parse_fields(text: &str, only_stones: bool) -> Result<Diagram, BadInput> {
    let line = epd::Fields::parse(text)?;
    let board = line.board.trim_end_matches("[]").trim_end_matches("[-]");
    let ranks = board.split('/').count();
    if ranks > MAX_SIDE {
        refuse!("the board has {ranks} ranks, and the most is {MAX_SIDE}");
    }
    let mut rows = Vec::new();
    for (index, row) in board.rsplit('/').enumerate() {
        rows.push(
            parse_rank(row, only_stones)
                .map_err(|error| error.at(format!("rank {}", index + 1)))?,
        );
    }
    let files = rows[0].len();
    if let Some(odd) = rows.iter().position(|row| row.len() != files) {
        refuse!("rank {} has {} squares, and rank 1 has {files}", odd + 1, rows[odd].len());
    }
    Ok(Diagram { files, ranks, squares: rows.concat(), pockets: Vec::new(), mover: line.mover })
}

fn parse_rank(mut rest: &str, only_stones: bool) -> Result<Vec<Option<Piece>>, BadInput> {
    let mut row = Vec::new();
    while let Some(letter) = rest.chars().next() {
        match letter {
            'A'..='Z' | 'a'..='z' if !only_stones || letter.eq_ignore_ascii_case(&'p') => {
                let side = if letter.is_ascii_uppercase() { Side::White } else { Side::Black };
                let height;
                (height, rest) = parse_height(&rest[1..])?;
                row.push(Some(Piece {
                    role: letter.to_ascii_lowercase(),
                    ..Piece::stones(side, height)
                }));
            }
            '1'..='9' => {
                let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
                let gap = rest[..digits].parse().unwrap_or(usize::MAX).min(MAX_SIDE + 1);
                row.resize(row.len() + gap, None);
                rest = &rest[digits..];
            }
            _ if !only_stones => refuse!("'{letter}' is not a piece or a count of empty squares"),
            _ => refuse!("'{letter}' is not P, p or a count of empty squares"),
        }
        if row.len() > MAX_SIDE {
            refuse!("it has more than {MAX_SIDE} squares");
        }
    }
    if row.is_empty() {
        refuse!("it has no squares");
    }
    Ok(row)
}

fn parse_height(text: &str) -> Result<(u16, &str), BadInput> {
    let Some(inside) = text.strip_prefix('(') else { return Ok((1, text)) };
    inside
        .split_once(')')
        .and_then(|(digits, rest)| Some((digits.parse().ok().filter(|&height| height > 0)?, rest)))
        .ok_or_else(|| bad_input!("a tower is written P(3), with a height of 1 or more"))
}

pub fn write(diagram: &Diagram) -> String {
    let write_run = |run: &[Option<Piece>]| match run[0] {
        Some(piece) => piece.to_string(),
        None => run.len().to_string(),
    };
    let write_rank = |row: &[Option<Piece>]| -> String {
        row.chunk_by(|a, b| a.is_none() && b.is_none()).map(write_run).collect()
    };
    let ranks: Vec<_> = diagram.squares.chunks(diagram.files).rev().map(write_rank).collect();
    format!("{} {}", ranks.join("/"), if diagram.mover == Side::White { 'w' } else { 'b' })
}
