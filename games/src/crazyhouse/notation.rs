//! FEN, SAN and UCI, in the dialects that people and programs write.

use shakmaty::fen::Fen;
use shakmaty::san::{San, SanError};
use shakmaty::uci::UciMove;
use shakmaty::{Move, Position, PositionErrorKinds as Kinds};

use super::{Board, from_setup};
use crate::files::epd;
use crate::{BadInput, bad_input};

const IMPOSSIBILITIES: [(Kinds, &str); 7] = [
    (Kinds::EMPTY_BOARD, "the board is empty"),
    (Kinds::MISSING_KING, "a king is missing"),
    (Kinds::TOO_MANY_KINGS, "a side has a second king, or a king in its pocket"),
    (Kinds::PAWNS_ON_BACKRANK, "a pawn stands on the first or last rank"),
    (Kinds::OPPOSITE_CHECK, "the side not to move is in check"),
    (Kinds::IMPOSSIBLE_CHECK, "no move could have given this check"),
    (Kinds::VARIANT, "there are more than 64 pieces"),
];

pub fn parse_fen(text: &str) -> Result<Board, BadInput> {
    parse_fields(text).map_err(|error| error.at(epd::quote(text)))
}

fn parse_fields(text: &str) -> Result<Board, BadInput> {
    let line = epd::Fields::parse(text)?;
    let board = line.board.replace("[-]", "[]");
    let board = board.strip_suffix("/-").unwrap_or(&board);
    let mover = if line.mover == crate::Side::White { 'w' } else { 'b' };
    let fen: Fen = format!("{board} {mover} {}", line.fields.join(" "))
        .trim_end()
        .parse()
        .map_err(|error| bad_input!("{error}"))?;
    from_setup(fen.into_setup()).map_err(|error| {
        let reason = IMPOSSIBILITIES.iter().find(|(kind, _)| error.kinds().contains(*kind));
        reason.map_or_else(
            || bad_input!("{error}"),
            |(_, why)| bad_input!("impossible position: {why}"),
        )
    })
}

/// On failure, says what the text is instead.
pub fn parse_move(board: &Board, text: &str) -> Result<Move, &'static str> {
    let mut word: String = text.split_whitespace().collect();
    word.truncate(word.trim_end_matches(['+', '#', '!', '?']).len());
    if word.starts_with(['0', 'o', 'O']) {
        word = word.replace(['0', 'o'], "O");
    }
    // No piece is dropped from a file, so a small letter before `@` can only be a piece.
    if let Some((piece, square)) = word.split_once('@') {
        word = format!("{}@{}", piece.to_ascii_uppercase(), square.to_ascii_lowercase());
    }
    if let [.., b'1' | b'8', b'N' | b'B' | b'R' | b'Q'] = word.as_bytes()
        && word.starts_with(char::is_lowercase)
    {
        word.insert(word.len() - 1, '=');
    }
    let as_san = word.parse::<San>().map(|san| san.to_move(board));
    let as_uci = || word.replace(['-', '='], "").to_ascii_lowercase().parse::<UciMove>().ok();
    match as_san {
        Ok(Ok(choice)) => Ok(choice),
        Ok(Err(SanError::AmbiguousSan)) => Err("ambiguous"),
        _ => as_uci().and_then(|uci| uci.to_move(board).ok()).ok_or("not a legal move"),
    }
}

pub fn san(board: &Board, choice: Move) -> String {
    let mut next = board.clone();
    next.play_unchecked(choice);
    let suffix = match next.is_check() {
        true if next.legal_moves().is_empty() => "#",
        true => "+",
        false => "",
    };
    format!("{}{suffix}", San::from_move(board, choice))
}
