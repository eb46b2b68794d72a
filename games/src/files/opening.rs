use super::pgn::first_move_number;
use crate::{BadInput, Game, Side};

/// A position, and the moves that led to it.
#[derive(Clone, Debug)]
pub struct Opening<G: Game> {
    pub start: G::State,
    pub moves: Vec<G::Move>,
}

impl<G: Game> Opening<G> {
    pub fn position(&self, game: &G) -> G::State {
        let mut state = self.start.clone();
        self.moves.iter().for_each(|&choice| game.play(&mut state, choice));
        state
    }

    /// The game as it stood after so many of its moves.
    #[doc(hidden)]
    pub fn until(&self, plies: usize) -> Self {
        Self { start: self.start.clone(), moves: self.moves[..plies].to_vec() }
    }

    /// Reads each of `moves` in turn, from `start`.
    #[doc(hidden)]
    pub fn parse(
        game: &G,
        start: G::State,
        moves: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, BadInput> {
        let (mut state, mut line) = (start.clone(), Self { start, moves: Vec::new() });
        for (ply, text) in (1..).zip(moves) {
            let choice = game.parse_move(&state, text.as_ref());
            line.moves.push(choice.map_err(|error| error.at(format!("ply {ply}")))?);
            game.play(&mut state, line.moves[ply - 1]);
        }
        Ok(line)
    }

    /// Each move as PGN writes it, after its number, such as `3.` for White and `3...` for Black.
    #[doc(hidden)]
    pub fn numbered(&self, game: &G) -> Vec<(String, String)> {
        let mut state = self.start.clone();
        let mut number = first_move_number(game, &state);
        let numbered = self.moves.iter().map(|&choice| {
            let is_black = game.mover(&state) == Side::Black;
            let text = format!("{number}{}", if is_black { "..." } else { "." });
            let san = game.san(&state, choice);
            number += u64::from(is_black);
            game.play(&mut state, choice);
            (text, san)
        });
        numbered.collect()
    }
}
