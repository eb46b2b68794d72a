use std::collections::HashSet;

use rand::seq::SliceRandom;
use sparring_errors::{BadInput, refuse};
use sparring_games::random::{self, Random};
use sparring_games::{Game, GameLine};

const FEWEST_PLIES: usize = 2;
const MOST_PLIES: usize = 10;
/// After this many draws in a row of known openings, openings get a ply longer.
const ATTEMPTS: usize = 8;

/// An endless supply of openings for a match.
pub struct Openings<G: Game> {
    pub(crate) game: G,
    /// Empty when openings are drawn at random.
    book: Vec<GameLine<G>>,
    /// Whether each opening is a new random layout, with no move played.
    are_layouts: bool,
    served: usize,
    random: Random,
    plies: usize,
    seen: HashSet<u64>,
}

impl<G: Game> Openings<G> {
    /// Makes openings of a few random moves, which all differ for as long as the board allows.
    pub fn random(game: &G, seed: u64) -> Self {
        Self::from_book(game, Vec::new(), seed)
    }

    /// Serves the book in a shuffled order, which repeats when the book runs out.
    pub fn from_book(game: &G, mut book: Vec<GameLine<G>>, seed: u64) -> Self {
        let mut random = random::stream(seed, "openings", &[]);
        book.shuffle(&mut random);
        let game = game.clone();
        let seen = HashSet::new();
        Self { game, book, are_layouts: false, served: 0, random, plies: FEWEST_PLIES, seen }
    }

    /// Makes each opening a new [`Game::random_start`]. Fails for a game that has none.
    pub fn random_layouts(game: &G, seed: u64) -> Result<Self, BadInput> {
        random_layout(game, &mut random::stream(seed, "openings", &[]))?;
        Ok(Self { are_layouts: true, ..Self::random(game, seed) })
    }

    /// Openings of the same kind, drawn anew.
    #[must_use]
    pub fn with_seed(&self, seed: u64) -> Self {
        Self {
            are_layouts: self.are_layouts,
            ..Self::from_book(&self.game, self.book.clone(), seed)
        }
    }

    /// The name under which a ledger keeps games from these openings. Strength from one kind says
    /// little about another, so each kind has a scale of its own.
    pub fn scale(&self) -> String {
        let game = &self.game;
        let name = self.game.name();
        let checksum =
            |opening: &GameLine<G>| crc32fast::hash(game.fen(&opening.position(game)).as_bytes());
        match self.book.iter().map(checksum).reduce(u32::wrapping_add) {
            Some(sum) => format!("{name} from book {sum:08x}"),
            None if self.are_layouts => layouts_scale(&name),
            None => name,
        }
    }

    /// The next opening, and whether it has been served before, from a book or as a layout.
    pub(crate) fn draw(&mut self) -> (GameLine<G>, bool) {
        self.served += 1;
        if self.are_layouts
            && let Ok(start) = random_layout(&self.game, &mut self.random)
        {
            let is_reused = !self.seen.insert(self.game.canonical(&start).0);
            return (GameLine { start, moves: Vec::new() }, is_reused);
        }
        match self.book.len() {
            0 => (self.draw_random(), false),
            size => (self.book[(self.served - 1) % size].clone(), self.served > size),
        }
    }

    fn draw_random(&mut self) -> GameLine<G> {
        let mut attempts = 0;
        loop {
            let mut state = self.game.start();
            let moves =
                random::play_random_moves(&self.game, &mut state, self.plies, &mut self.random);
            attempts += 1;
            // Once the board has run out of openings, short ones at least leave some play.
            let exhausted = attempts == ATTEMPTS && self.plies == MOST_PLIES;
            if self.seen.insert(self.game.canonical(&state).0) || exhausted {
                if exhausted {
                    self.seen.clear();
                    self.plies = FEWEST_PLIES;
                }
                return GameLine { start: self.game.start(), moves };
            }
            if attempts == ATTEMPTS {
                attempts = 0;
                self.plies += 1;
            }
        }
    }
}

/// The [`Openings::scale`] of a game's random layouts.
pub(crate) fn layouts_scale(game: &str) -> String {
    format!("{game} from random layouts")
}

/// A [`Game::random_start`] in which there is a move.
pub fn random_layout<G: Game>(game: &G, random: &mut Random) -> Result<G::State, BadInput> {
    const DRAWS: usize = 100;
    let mut layouts = std::iter::from_fn(|| game.random_start(random)).take(DRAWS);
    match layouts.find(|layout| game.ending(layout).is_none()) {
        Some(layout) => Ok(layout),
        None => refuse!("{} has no random layouts; give a FEN or a file of them", game.name()),
    }
}
