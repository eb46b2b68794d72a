use std::sync::Arc;

use rand::Rng;
use rand::seq::IndexedRandom;
use sparring_errors::BadInput;
use sparring_games::Game;
use sparring_games::random::{self, Random};
use sparring_records::Record;

#[derive(Clone, Debug, PartialEq)]
pub enum Starts {
    Standard,
    /// Each game has a new layout.
    Random,
    /// Each game has one of these FENs, none of which is of a finished game.
    Listed(Arc<[String]>),
}

impl Starts {
    /// Begins a game with some random moves, so that the network also meets positions that it would
    /// avoid. Returns the position after them, and the record so far.
    pub(crate) fn open<G: Game>(
        &self,
        game: &G,
        most_plies: usize,
        random: &mut Random,
    ) -> Result<(G::State, Record), BadInput> {
        let start = match self {
            Self::Standard => None,
            Self::Random => game.random_start(random).filter(|state| game.ending(state).is_none()),
            Self::Listed(fens) => fens.choose(random).map(|fen| game.parse_fen(fen)).transpose()?,
        };
        let mut record =
            Record { start: start.as_ref().map(|state| game.fen(state)), ..Record::default() };
        let mut state = start.unwrap_or_else(|| game.start());
        let plies = random.random_range(0..=most_plies);
        for choice in random::play_random_moves(game, &mut state.clone(), plies, random) {
            record.actions.push(game.action(&state, choice));
            game.play(&mut state, choice);
        }
        Ok((state, record))
    }
}
