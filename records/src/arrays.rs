//! Positions as NumPy arrays, with a row for each. `docs/python.md` describes them.

use sparring_games::Game;

use crate::Position;

/// Appends a position's row. It is given the game's number and the width of a FEN too.
type WriteRow<G> = fn(&G, &Position<G>, (u64, usize), &mut Vec<u8>);

pub struct Array<G: Game> {
    pub name: &'static str,
    /// The element type as NumPy spells it, such as `<f4`.
    pub dtype: String,
    /// The shape of one row.
    pub shape: Vec<usize>,
    fen_width: usize,
    write: WriteRow<G>,
}

impl<G: Game> Array<G> {
    /// Appends the row of a position from the game of this `number`.
    pub fn write(&self, game: &G, position: &Position<G>, number: u64, bytes: &mut Vec<u8>) {
        (self.write)(game, position, (number, self.fen_width), bytes);
    }
}

/// Describes the arrays for positions whose longest FEN has `fen_width` characters.
pub fn arrays<G: Game>(game: &G, fen_width: usize) -> Vec<Array<G>> {
    let shape = game.shape();
    let fen_width = fen_width.max(1);
    let board = [shape.planes.len(), shape.ranks, shape.files];
    let moves = [shape.actions()];
    let array = |name, dtype: &str, shape: &[usize], write: WriteRow<G>| Array {
        name,
        dtype: dtype.into(),
        shape: shape.into(),
        fen_width,
        write,
    };
    vec![
        array("planes", "|u1", &board, |game, at, _, out| out.extend(planes(game, &at.state))),
        array("policy", "<f4", &moves, |game, at, _, out| {
            by_action(game, at, at.policy().into_iter().map(f32::to_le_bytes), out);
        }),
        array("legal", "|b1", &moves, |game, at, _, out| {
            by_action(game, at, std::iter::repeat([1]), out);
        }),
        array("tried", "|b1", &moves, |game, at, _, out| {
            by_action(game, at, at.shares.iter().map(|share| [share.is_some().into()]), out);
        }),
        array("has_policy", "|b1", &[], |_, at, _, out| out.push(at.has_policy.into())),
        array("value", "<f4", &[3], |_, at, _, out| {
            out.extend(at.value.to_array()[..3].iter().flat_map(|chance| chance.to_le_bytes()));
        }),
        array("margin", "<f4", &[], |_, at, _, out| out.extend(at.value.margin.to_le_bytes())),
        array("proved", "|b1", &[], |_, at, _, out| out.push(at.is_proved.into())),
        array("action", "<i8", &[], |_, at, _, out| out.extend(i64::from(at.action).to_le_bytes())),
        array("result", "|i1", &[], |_, at, _, out| out.extend(at.result.to_le_bytes())),
        array("game", "<i8", &[], |_, _, (number, _), out| out.extend(number.to_le_bytes())),
        array("ply", "<i8", &[], |_, at, _, out| out.extend(i64::from(at.ply).to_le_bytes())),
        array("fen", &format!("<U{fen_width}"), &[], |game, at, (_, width), out| {
            let fen = game.fen(&at.state);
            let padded = fen.chars().chain(std::iter::repeat('\0')).take(width);
            out.extend(padded.flat_map(|letter| u32::from(letter).to_le_bytes()));
        }),
    ]
}

/// A position's input plane by plane, as an exported ONNX network takes it.
pub fn planes<G: Game>(game: &G, state: &G::State) -> Vec<u8> {
    let count = game.shape().planes.len();
    let mut by_square = vec![0; game.shape().input_len()];
    game.encode(state, &mut by_square);
    (0..count).flat_map(|plane| by_square[plane..].iter().step_by(count).copied()).collect()
}

/// Appends a number for every action: `of_legal` for the legal moves, and zero for the rest.
fn by_action<G: Game, const BYTES: usize>(
    game: &G,
    position: &Position<G>,
    of_legal: impl Iterator<Item = [u8; BYTES]>,
    bytes: &mut Vec<u8>,
) {
    let start = bytes.len();
    bytes.resize(start + BYTES * game.shape().actions(), 0);
    let (row, _) = bytes[start..].as_chunks_mut();
    for (&choice, number) in position.legal.iter().zip(of_legal) {
        row[usize::from(game.action(&position.state, choice))] = number;
    }
}
