use sparring_errors::BadInput;

use crate::{Game, Side};

/// A starting position and the moves played from it: an opening, a game so far, or a whole game.
#[derive(Clone, Debug)]
pub struct GameLine<G: Game> {
    pub start: G::State,
    pub moves: Vec<G::Move>,
}

impl<G: Game> GameLine<G> {
    pub fn position(&self, game: &G) -> G::State {
        let mut state = self.start.clone();
        self.moves.iter().for_each(|&choice| game.play(&mut state, choice));
        state
    }

    /// The game as it stood after its first `plies` moves.
    pub fn until(&self, plies: usize) -> Self {
        Self { start: self.start.clone(), moves: self.moves[..plies].to_vec() }
    }

    /// Reads each of `moves` in turn, from `start`.
    pub fn parse(
        game: &G,
        start: G::State,
        moves: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, BadInput> {
        let mut state = start.clone();
        let mut line = Self { start, moves: Vec::new() };
        for (ply, text) in (1..).zip(moves) {
            let choice = game.parse_move(&state, text.as_ref());
            line.moves.push(choice.map_err(|error| error.at(format!("ply {ply}")))?);
            game.play(&mut state, line.moves[ply - 1]);
        }
        Ok(line)
    }

    /// Reads `moves` up to the first that is not legal.
    pub fn parse_while_legal(
        game: &G,
        start: G::State,
        moves: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let mut state = start.clone();
        let legal = moves.into_iter().map_while(|text| {
            let choice = game.parse_move(&state, text.as_ref()).ok()?;
            game.play(&mut state, choice);
            Some(choice)
        });
        Self { start, moves: legal.collect() }
    }

    /// The number of the first move: what the FEN of the start says, or else 1.
    pub fn first_move_number(&self, game: &G) -> u64 {
        game.fen(&self.start).split(' ').nth(5).and_then(|field| field.parse().ok()).unwrap_or(1)
    }

    /// Each move's number, such as `3.` for White and `3...` for Black, and its SAN.
    pub fn numbered(&self, game: &G) -> Vec<(String, String)> {
        let mut state = self.start.clone();
        let mut number = self.first_move_number(game);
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
