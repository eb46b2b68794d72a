use std::collections::BTreeMap;

use sparring_games::{Game, Side};

/// Beyond this many positions the least likely is dropped, since it would never be reached.
const LONGEST_QUEUE: usize = 1 << 19;

/// A position that a game with the book may reach.
pub struct Reached<G: Game> {
    pub state: G::State,
    /// The side that plays by the book.
    pub side: Side,
    pub ply: u32,
    /// The logarithm of one over the chance of getting here.
    pub surprise: f32,
}

/// Hands out the positions in the order of their chances.
pub struct Queue<G: Game> {
    /// The key is the surprise, and then the order of arrival. The bits of a number that is not negative are in
    /// the same order as the number.
    waiting: BTreeMap<(u32, u64), Reached<G>>,
    arrivals: u64,
    /// Whether any position has been dropped for lack of room.
    pub is_cut: bool,
}

impl<G: Game> Queue<G> {
    pub fn new() -> Self {
        Self { waiting: BTreeMap::new(), arrivals: 0, is_cut: false }
    }

    pub fn push(&mut self, reached: Reached<G>) {
        self.waiting.insert((reached.surprise.to_bits(), self.arrivals), reached);
        self.arrivals += 1;
        if self.waiting.len() > LONGEST_QUEUE {
            self.waiting.pop_last();
            self.is_cut = true;
        }
    }

    pub fn pop(&mut self) -> Option<Reached<G>> {
        self.waiting.pop_first().map(|(_, reached)| reached)
    }
}
