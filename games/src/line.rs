use std::fmt;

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
        let (line, refusal) = Self::parse_while_legal(game, start, moves);
        refusal.map_or(Ok(line), Err)
    }

    /// Reads `moves` up to the first that is not legal, and also returns what is wrong with that one.
    pub fn parse_while_legal(
        game: &G,
        start: G::State,
        moves: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> (Self, Option<BadInput>) {
        let mut state = start.clone();
        let mut line = Self { start, moves: Vec::new() };
        for (ply, text) in (1..).zip(moves) {
            match game.parse_move(&state, text.as_ref()) {
                Ok(choice) => {
                    game.play(&mut state, choice);
                    line.moves.push(choice);
                }
                Err(error) => return (line, Some(error.at(format!("ply {ply}")))),
            }
        }
        (line, None)
    }

    /// The number of the first move: what the FEN of the start says, or else 1.
    pub fn first_move_number(&self, game: &G) -> u64 {
        game.fen(&self.start).split(' ').nth(5).and_then(|field| field.parse().ok()).unwrap_or(1)
    }

    pub fn numbered(&self, game: &G) -> Vec<NumberedMove> {
        let mut state = self.start.clone();
        let mut number = self.first_move_number(game);
        let numbered = self.moves.iter().map(|&choice| {
            let side = game.mover(&state);
            let numbered = NumberedMove { number, side, san: game.san(&state, choice) };
            number += u64::from(side == Side::Black);
            game.play(&mut state, choice);
            numbered
        });
        numbered.collect()
    }
}

/// A move as a score sheet has it. It is displayed as `3. e4` for White, and `3... e5` for Black.
#[derive(Clone, Debug)]
pub struct NumberedMove {
    pub number: u64,
    pub side: Side,
    pub san: String,
}

impl fmt::Display for NumberedMove {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dots = if self.side == Side::Black { "..." } else { "." };
        write!(f, "{}{dots} {}", self.number, self.san)
    }
}
