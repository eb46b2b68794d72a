use std::collections::HashSet;

use rand::seq::SliceRandom;
use sparring_games::Game;
use sparring_games::files::book::Opening;
use sparring_games::random::{self, Random};

const FEWEST_PLIES: usize = 2;
const MOST_PLIES: usize = 10;
/// Draws that may hit a known opening before openings get a ply longer.
const ATTEMPTS: usize = 8;

/// An endless supply of openings for a match.
pub struct Openings<G: Game> {
    game: G,
    /// Empty when openings are drawn at random.
    book: Vec<Opening<G>>,
    served: usize,
    random: Random,
    plies: usize,
    seen: HashSet<u64>,
}

impl<G: Game> Openings<G> {
    /// A few random moves each, different from one another for as long as the board allows.
    pub fn random(game: &G, seed: u64) -> Self {
        Self::from_book(game, Vec::new(), seed)
    }

    /// The book in a shuffled order, and then again.
    pub fn from_book(game: &G, mut book: Vec<Opening<G>>, seed: u64) -> Self {
        let mut random = random::stream(seed, "openings", &[]);
        book.shuffle(&mut random);
        let (game, seen) = (game.clone(), HashSet::new());
        Self { game, book, served: 0, random, plies: FEWEST_PLIES, seen }
    }

    /// The next opening, and whether the book has been gone through before.
    pub(crate) fn draw(&mut self) -> (Opening<G>, bool) {
        self.served += 1;
        match self.book.len() {
            0 => (self.draw_random(), false),
            size => (self.book[(self.served - 1) % size].clone(), self.served > size),
        }
    }

    fn draw_random(&mut self) -> Opening<G> {
        let mut attempts = 0;
        loop {
            let mut state = self.game.start();
            let moves = random::wander(&self.game, &mut state, self.plies, &mut self.random);
            attempts += 1;
            // Once the board has run out of openings, short ones at least leave some play.
            let exhausted = attempts == ATTEMPTS && self.plies == MOST_PLIES;
            if self.seen.insert(self.game.canonical(&state).0) || exhausted {
                if exhausted {
                    self.seen.clear();
                    self.plies = FEWEST_PLIES;
                }
                return Opening { start: self.game.start(), moves };
            }
            if attempts == ATTEMPTS {
                (attempts, self.plies) = (0, self.plies + 1);
            }
        }
    }
}
