//! The notation of a game that defines none of its own.

use std::fmt::Debug;

use sparring_errors::{BadInput, bad_input};

use crate::grid::fen;
use crate::{Diagram, Game, Piece, Shape, epd};

pub const ONLY_THE_START: &str = "this game can only be set up at its start; give moves from there";

pub fn planes<G: Game>(game: &G, state: &G::State) -> Vec<u8> {
    let mut planes = vec![0; game.shape().input_len()];
    game.encode(state, &mut planes);
    planes
}

pub fn diagram<G: Game>(game: &G, state: &G::State) -> Diagram {
    let Shape { files, ranks, planes: names, .. } = game.shape();
    let mover = game.mover(state);
    let stone = |square: &[u8]| {
        let mut stones = [mover, !mover].into_iter().zip(square);
        stones
            .find(|&(_, &count)| count > 0)
            .map(|(side, &count)| Piece::stones(side, count.into()))
    };
    let squares = planes(game, state).chunks(names.len()).map(stone).collect();
    Diagram { files, ranks, squares, pockets: Vec::new(), mover }
}

pub fn parse_fen<G: Game>(game: &G, text: &str) -> Result<G::State, BadInput> {
    let diagram = fen::parse_pieces(text)?;
    let shape = game.shape();
    let state =
        fen::check_size(&diagram, shape.files, shape.ranks).and_then(|()| game.set_up(&diagram));
    state.map_err(|error| error.at(epd::quote(text)))
}

/// Names `(3, 11)` as `m3_11`. The letter keeps PGN from taking it for a move number, and `n` is a minus.
pub fn move_name(choice: impl Debug) -> String {
    let text = format!("{choice:?}").to_lowercase().replace('-', "n");
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.starts_with(char::is_alphabetic) { name } else { format!("m{name}") }
}

/// Takes a move's UCI name as it is, or as people write it: `A1-B2`, `a1xb2!` or `pass`.
pub fn parse_move<G: Game>(game: &G, state: &G::State, text: &str) -> Result<G::Move, BadInput> {
    let typed = text.to_ascii_lowercase().replace([' ', '-', 'x', '!', '?'], "");
    let typed = if typed == "pass" { "0000" } else { &typed };
    let moves = game.moves(state);
    let named = |name: &str| moves.iter().copied().find(|&choice| game.uci(choice) == name);
    let found = named(text).or_else(|| named(typed));
    found.ok_or_else(|| bad_input!("'{text}' is not a legal move in {}", game.fen(state)))
}
