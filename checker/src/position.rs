//! Positions, which are stones plus a game value, and the steps that simplify one without changing its value.

use rustc_hash::FxHashMap;

use crate::board::{Board, Stones};
use crate::values::{Forms, Game, Options, Values};
use crate::{LEFT, RIGHT};

/// A group of at most so many stones is replaced by its value, in Clobber and in Cannibal Clobber.
const SMALL_GROUP: [u32; 2] = [8, 5];
/// It stays on the board if the size of its value, times that of the position's value, is larger than this.
const LARGEST_PRODUCT: u64 = 30_000;
/// A thread forgets the values of the groups' places when it has this many.
const MOST_PLACES: usize = 1 << 19;

#[derive(Clone, Copy)]
pub struct Position {
    pub stones: Stones,
    pub value: Game,
}

/// One thread's arithmetic on positions.
pub struct Calculator<'a> {
    board: &'a Board,
    pub values: Values<'a>,
    by_place: FxHashMap<Stones, Game>,
    by_shape: FxHashMap<Vec<u8>, Game>,
}

impl<'a> Calculator<'a> {
    pub fn new(board: &'a Board, listed: &'a Forms) -> Self {
        Self {
            board,
            values: Values::new(listed),
            by_place: <_>::default(),
            by_shape: <_>::default(),
        }
    }

    /// Returns an equal position, without dead stones, small groups and pairs of a group and its negative.
    pub fn reduce(&mut self, stones: Stones, mut value: Game) -> Position {
        let board = self.board;
        let mut kept: Vec<Stones> = Vec::new();
        for group in board.groups(stones) {
            let [lefts, rights] = group.map(u128::count_ones);
            if lefts + rights <= SMALL_GROUP[usize::from(board.cannibal)] {
                let own = self.value_of(group);
                if self.values.form(value).size.saturating_mul(self.values.form(own).size)
                    <= LARGEST_PRODUCT
                {
                    value = self.values.sum(value, own);
                    continue;
                }
            }
            let is_negative = |other: &Stones| {
                other.map(u128::count_ones) == [rights, lefts]
                    && board.shape(*other) == board.shape([group[RIGHT], group[LEFT]])
            };
            match kept.iter().position(is_negative) {
                Some(negative) => drop(kept.remove(negative)),
                None => kept.push(group),
            }
        }
        let stones = [LEFT, RIGHT].map(|side| kept.iter().map(|group| group[side]).sum());
        Position { stones, value }
    }

    /// Describes a position in full: its value's number, and the shapes of its groups in order, at two digits a
    /// byte. Positions with one description are the same game.
    pub fn describe(&self, position: Position) -> Box<[u8]> {
        let groups = self.board.groups(position.stones);
        let mut shapes: Vec<_> = groups.into_iter().map(|group| self.board.shape(group)).collect();
        shapes.sort_unstable();
        let digits = shapes.concat();
        let bytes = digits.chunks(2).map(|pair| pair[0] << 4 | pair.get(1).unwrap_or(&15));
        position.value.to_le_bytes().into_iter().chain(bytes).collect()
    }

    fn value_of(&mut self, group: Stones) -> Game {
        if let Some(&value) = self.by_place.get(&group) {
            return value;
        }
        let shape = self.board.shape(group);
        let known = self.by_shape.get(&shape).copied();
        let value = known.unwrap_or_else(|| self.play_out(group));
        if self.by_place.len() == MOST_PLACES {
            self.by_place.clear();
        }
        self.by_place.insert(group, value);
        self.by_shape.insert(shape, value);
        value
    }

    fn play_out(&mut self, group: Stones) -> Game {
        let board = self.board;
        let mut options = Options::default();
        for side in [LEFT, RIGHT] {
            for next in board.moves(group, side).filter_map(|step| board.play(group, side, step)) {
                let mut sum = self.values.game(Options::default());
                for part in board.groups(next) {
                    let value = self.value_of(part);
                    sum = self.values.sum(sum, value);
                }
                options[side].push(sum);
            }
        }
        self.values.canonical(options)
    }
}
