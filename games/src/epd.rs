//! The layout that FEN and EPD lines share in every game.

use sparring_errors::{BadInput, refuse};

use crate::Side;

/// The board field of the largest position is shorter than this.
const MAX_BOARD_BYTES: usize = 4096;

/// The EPD operations that are recognised even without their semicolon.
const OPCODES: [&str; 14] =
    ["acd", "acn", "acs", "am", "bm", "c", "ce", "dm", "eco", "fmvn", "hmvc", "id", "pv", "sm"];

/// A FEN or EPD line, split but not interpreted.
#[derive(Debug)]
pub struct Fields<'a> {
    pub board: String,
    pub mover: Side,
    /// Castling, en passant and the two counters, as far as they are given.
    pub fields: Vec<&'a str>,
    operations: &'a str,
}

impl<'a> Fields<'a> {
    pub fn parse(text: &'a str) -> Result<Self, BadInput> {
        let (board, mut rest) = next_word(text);
        if board.is_empty() || board.len() > MAX_BOARD_BYTES {
            refuse!("a position starts with a board of 1 to {MAX_BOARD_BYTES} characters");
        }
        let mut board = board.to_owned();
        if let (pockets, after) = next_word(rest)
            && pockets.starts_with('[')
        {
            board += pockets;
            rest = after;
        }
        let (side, mut rest) = next_word(rest);
        let mover = match side {
            "" | "w" | "W" => Side::White,
            "b" | "B" => Side::Black,
            _ => refuse!("the side to move is w or b, not '{side}'"),
        };
        // Fairy-Stockfish leaves castling and en passant out in a game that has neither.
        let is_short = next_word(rest).0.starts_with(|letter: char| letter.is_ascii_digit());
        let mut fields = if is_short { vec!["-", "-"] } else { Vec::new() };
        while let (word, after) = next_word(rest)
            && is_field(fields.len(), word, next_word(after).0)
        {
            fields.push(word);
            rest = after;
        }
        // chess.com has written the pockets last.
        let mut pockets = String::new();
        while let (word, after) = next_word(rest)
            && fields.len() >= 2
            && !word.is_empty()
            && word.chars().all(|letter| "PNBRQpnbrq".contains(letter))
        {
            pockets += word;
            rest = after;
        }
        if !pockets.is_empty() {
            board.truncate(board.trim_end_matches("[]").trim_end_matches("[-]").len());
            board += &format!("[{pockets}]");
        }
        // Passing over a mistyped field would silently give another position.
        let (word, after) = next_word(rest);
        let is_closed = word.starts_with(char::is_alphabetic)
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && after.contains(';');
        let is_known = OPCODES.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()));
        let is_opcode = (is_closed || is_known) && word != "moves" && next_word(after).0 != "-";
        if !is_opcode && !word.starts_with('#') && !word.is_empty() {
            refuse!("'{word}' is neither the next field of a FEN nor an EPD operation");
        }
        Ok(Self { board, mover, fields, operations: rest })
    }

    /// The operands of an EPD operation such as `bm`.
    pub fn operands(&self, opcode: &str) -> Option<&'a str> {
        let mut quoted = false;
        let ends_operation = move |letter| {
            quoted ^= letter == '"';
            letter == ';' && !quoted
        };
        let mut operations = self.operations.split(ends_operation).map(next_word);
        operations.find(|(name, _)| name.eq_ignore_ascii_case(opcode)).map(|(_, rest)| rest.trim())
    }
}

fn next_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| c.is_whitespace() || c == ';').unwrap_or(text.len()))
}

/// Whether `word`, which `next` follows, can be the field of this `index` after the side to move.
fn is_field(index: usize, word: &str, next: &str) -> bool {
    match (index, word.as_bytes()) {
        (_, []) => false,
        // The files of Chess960's rooks can also spell an opcode, such as `ce`.
        (0, _) if OPCODES.contains(&word) && !is_field(1, next, "") => false,
        (0, letters) => letters.iter().all(|letter| b"-KQkqABCDEFGHabcdefgh".contains(letter)),
        (1, [b'-'] | [b'a'..=b'h', b'1'..=b'8']) => true,
        (2 | 3, digits) => digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// Names a position in an error message, cut short if it is absurdly long.
pub(crate) fn quote(text: &str) -> String {
    format!("FEN '{}'", text.trim().chars().take(200).collect::<String>())
}
