use std::cmp::Reverse;
use std::collections::BinaryHeap;

use sparring_games::{Game, Side};

/// The queue is cut to half of this when it gets here, since the unlikely half would never be reached.
const LONGEST_QUEUE: usize = 1 << 20;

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
    /// The bits of a number that is not negative are in the same order as the number.
    order: BinaryHeap<Reverse<(u32, usize)>>,
    waiting: Vec<Option<Reached<G>>>,
    /// Whether any position has been dropped for lack of room.
    pub is_cut: bool,
}

impl<G: Game> Queue<G> {
    pub fn push(&mut self, reached: Reached<G>) {
        if self.waiting.len() == LONGEST_QUEUE {
            let likeliest: Vec<_> =
                std::iter::from_fn(|| self.pop()).take(LONGEST_QUEUE / 2).collect();
            *self = Self { is_cut: self.is_cut || !self.order.is_empty(), ..Self::new() };
            likeliest.into_iter().for_each(|reached| self.push(reached));
        }
        self.order.push(Reverse((reached.surprise.to_bits(), self.waiting.len())));
        self.waiting.push(Some(reached));
    }

    pub fn new() -> Self {
        Self { order: BinaryHeap::new(), waiting: Vec::new(), is_cut: false }
    }

    pub fn pop(&mut self) -> Option<Reached<G>> {
        let Reverse((_, index)) = self.order.pop()?;
        self.waiting[index].take()
    }
}
