//! FEN, SAN and UCI, in the dialects that people and programs write.

use shakmaty::fen::Fen;
use shakmaty::san::{San, SanError};
use shakmaty::uci::UciMove;
use shakmaty::{Bitboard, Move, Position, PositionErrorKinds as Kinds, Role, Setup};
use sparring_errors::{BadInput, bad_input, refuse};

use super::{Board, from_setup};
use crate::epd;

const IMPOSSIBILITIES: [(Kinds, &str); 7] = [
    (Kinds::EMPTY_BOARD, "the board is empty"),
    (Kinds::MISSING_KING, "a king is missing"),
    (Kinds::TOO_MANY_KINGS, "a side has a second king, or a king in its pocket"),
    (Kinds::PAWNS_ON_BACKRANK, "a pawn stands on the first or last rank"),
    (Kinds::OPPOSITE_CHECK, "the side not to move is in check"),
    (Kinds::IMPOSSIBLE_CHECK, "no move could have given this check"),
    (Kinds::VARIANT, "there are more than 64 pieces"),
];

pub const AMBIGUOUS: &str = "ambiguous";

pub fn parse_fen(text: &str) -> Result<Board, BadInput> {
    parse_fields(text).map_err(|error| error.at(epd::quote(text)))
}

/// A warning, if the position has fewer castling rights than its text gives.
pub fn dropped_rights(text: &str) -> Option<String> {
    let claimed = parse_setup(text).ok()?.castling_rights;
    let has_fewer = parse_fen(text).ok()?.castles().castling_rights() != claimed;
    has_fewer.then(|| "a castling right is void, since its king or its rook is not there".into())
}

fn parse_setup(text: &str) -> Result<Setup, BadInput> {
    let line = epd::Fields::parse(text)?;
    let board = line.board.replace("[-]", "[]");
    let board = board.strip_suffix("/-").unwrap_or(&board);
    let mover = if line.mover == crate::Side::White { 'w' } else { 'b' };
    let fen = format!("{board} {mover} {}", line.fields.join(" ")).trim_end().parse();
    fen.map(Fen::into_setup).map_err(|error| bad_input!("{error}"))
}

fn parse_fields(text: &str) -> Result<Board, BadInput> {
    let setup = parse_setup(text)?;
    let claimed = setup.castling_rights;
    let board = from_setup(setup).map_err(|error| {
        let reason = IMPOSSIBILITIES.iter().find(|(kind, _)| error.kinds().contains(*kind));
        reason.map_or_else(
            || bad_input!("{error}"),
            |(_, why)| bad_input!("impossible position: {why}"),
        )
    })?;
    // People leave `KQkq` standing out of habit, but nobody names an inner file by accident.
    if let Some(rook) = (claimed & !board.castles().castling_rights() & !Bitboard::CORNERS).first()
    {
        refuse!("impossible position: no rook can castle from {rook}");
    }
    Ok(board)
}

/// Reads a move in SAN or UCI. The error completes the sentence "The text is …".
pub fn parse_move(board: &Board, text: &str) -> Result<Move, &'static str> {
    for san in readings(text) {
        match san.to_move(board) {
            Ok(choice) => return Ok(choice),
            Err(SanError::AmbiguousSan) => return Err(AMBIGUOUS),
            Err(_) => {}
        }
    }
    let uci = tidy(text).replace(['=', 'x'], "").to_ascii_lowercase().parse::<UciMove>();
    uci.ok().and_then(|uci| uci.to_move(board).ok()).ok_or("not a legal move")
}

/// What a text may mean as SAN, the likeliest first. A piece's letter may be small, and the `x` of a
/// capture left out. `bxc3` is a pawn's move if it can be.
pub fn readings(text: &str) -> Vec<San> {
    let word = tidy(text);
    let mut spellings = vec![word.clone()];
    // `b1c3` is UCI, and never the bishop of the first rank.
    if let [b'n' | b'r' | b'q' | b'k', ..] | [b'b', b'a'..=b'z', ..] = word.as_bytes() {
        spellings.push(word[..1].to_ascii_uppercase() + &word[1..]);
    }
    let mut readings = Vec::new();
    for mut san in spellings.iter().flat_map(|spelling| spelling.parse::<San>()) {
        readings.push(san);
        if let San::Normal { role, file, capture: capture @ false, .. } = &mut san
            && (*role != Role::Pawn || file.is_some())
        {
            *capture = true;
            readings.push(san);
        }
    }
    readings
}

/// Removes spaces, annotations and the dash of long algebraic notation, and mends the letter case.
fn tidy(text: &str) -> String {
    let mut word: String = text.split_whitespace().collect();
    word.truncate(word.trim_end_matches(['+', '#', '!', '?']).len());
    word = match word.starts_with(['0', 'o', 'O']) {
        true => word.replace(['0', 'o'], "O"),
        false => word.replace('-', ""),
    };
    // No piece is dropped from a file, so a small letter before `@` can only be a piece.
    if let Some((piece, square)) = word.split_once('@') {
        word = format!("{}@{}", piece.to_ascii_uppercase(), square.to_ascii_lowercase());
    }
    if let [b'a'..=b'h', .., b'1' | b'8', last] | [b'a'..=b'h', .., b'=', last] = *word.as_bytes()
        && b"NBRQ".contains(&last.to_ascii_uppercase())
    {
        let squares = word[..word.len() - 1].trim_end_matches('=');
        word = format!("{squares}={}", char::from(last.to_ascii_uppercase()));
    }
    word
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
