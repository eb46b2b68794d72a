//! The values of short combinatorial games, in canonical form (Conway, 1976). The last player to move
//! wins, and White is Left.

mod notation;

use rustc_hash::FxHashMap;

use crate::Side;
use crate::random::scramble;
use crate::solver::key::{CHECK_SALT, Key};

/// A game in [`Values`]. Two in canonical form are equal games if and only if they are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

/// What White and what Black can move to.
pub type Options = [Vec<Value>; 2];

struct Form {
    /// White's and Black's options, each in the order of their keys.
    options: [Box<[Value]>; 2],
    keys: [Key; 2],
    /// Whether White and whether Black wins by moving first.
    wins: [bool; 2],
    size: u32,
}

/// Every game met so far, with the sums and comparisons that were worked out.
pub struct Values {
    forms: Vec<Form>,
    by_key: FxHashMap<Key, Value>,
    comparisons: FxHashMap<(Value, Value), bool>,
    sums: FxHashMap<(Value, Value), Value>,
    /// Beyond so many [`Values::entries`], sums and comparisons give up.
    most_entries: usize,
    has_given_up: bool,
}

impl Value {
    /// The game in which neither side has a move.
    pub const ZERO: Self = Self(0);
}

impl Default for Values {
    fn default() -> Self {
        Self::within(usize::MAX)
    }
}

impl Values {
    /// Returns a store that works until it [is exhausted](Values::is_exhausted).
    pub fn within(most_entries: usize) -> Self {
        let (forms, by_key, comparisons, sums) = Default::default();
        let mut values =
            Self { forms, by_key, comparisons, sums, most_entries, has_given_up: false };
        values.intern(Options::default());
        values
    }

    /// Whether the store has passed its limit or given up. Every value that it has given since then is
    /// meaningless.
    pub fn is_exhausted(&self) -> bool {
        !self.has_room_beside(0)
    }

    /// Whether the store still works if so many `entries` of another count towards its limit.
    pub fn has_room_beside(&self, entries: usize) -> bool {
        !self.has_given_up && self.entries() + entries <= self.most_entries
    }

    /// Ends all work, as if the limit had been passed.
    pub fn give_up(&mut self) {
        self.has_given_up = true;
    }

    /// Returns the game that has this key for White, if it has been met.
    pub fn find(&self, key: Key) -> Option<Value> {
        self.by_key.get(&key).copied()
    }

    /// A measure of the memory in use.
    pub fn entries(&self) -> usize {
        8 * self.forms.len() + self.comparisons.len() + self.sums.len()
    }

    /// A hash of the game's form as `side` sees it: Black's key of a game is White's of its negative.
    /// Unlike a [`Value`], it does not depend on what else was met.
    pub fn key(&self, game: Value, side: Side) -> Key {
        self.form(game).keys[side as usize]
    }

    /// The number of nodes in the game's tree.
    pub fn size(&self, game: Value) -> u32 {
        self.form(game).size
    }

    pub fn options(&self, game: Value, side: Side) -> &[Value] {
        &self.form(game).options[side as usize]
    }

    pub fn wins_moving_first(&self, game: Value, side: Side) -> bool {
        self.form(game).wins[side as usize]
    }

    /// The disjunctive sum: the game in which each move is made in either `a` or `b`.
    pub fn sum(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = if a.0 < b.0 { (a, b) } else { (b, a) };
        if a == Value::ZERO || self.is_exhausted() {
            return b;
        }
        if let Some(&sum) = self.sums.get(&(a, b)) {
            return sum;
        }
        let options = [Side::White, Side::Black].map(|side| {
            let in_a = self.options(a, side).iter().map(|&option| (option, b));
            let in_b = self.options(b, side).iter().map(|&option| (a, option));
            let parts: Vec<_> = in_a.chain(in_b).collect();
            parts.into_iter().map(|(a, b)| self.sum(a, b)).collect()
        });
        let sum = self.canonical(options);
        self.sums.insert((a, b), sum);
        sum
    }

    /// The simplest form of the game with these `options`, which must be canonical themselves.
    pub fn canonical(&mut self, [white, black]: Options) -> Value {
        let options = [self.undominated(white, Side::White), self.undominated(black, Side::Black)];
        let game = self.intern(options);
        let options = [Side::White, Side::Black].map(|side| {
            let mut open = self.options(game, side).to_vec();
            let mut kept = Vec::new();
            // A move is reversible if a reply leaves its player no better off than before. That reply
            // is then taken for granted.
            while let Some(option) = open.pop() {
                match self
                    .find_option(option, !side, |values, reply| values.prefers(side, game, reply))
                {
                    Some(reply) => open.extend(self.options(reply, side)),
                    None => kept.push(option),
                }
            }
            self.undominated(kept, side)
        });
        self.intern(options)
    }

    /// Whether `a` is at least as good as `b` for `side`, in any sum.
    fn prefers(&mut self, side: Side, a: Value, b: Value) -> bool {
        let (high, low) = if side == Side::White { (a, b) } else { (b, a) };
        if high == low || self.is_exhausted() {
            return true;
        }
        let [high_white, high_black] = self.form(high).wins;
        let [low_white, low_black] = self.form(low).wins;
        if (low_white && !high_white) || (high_black && !low_black) {
            return false;
        }
        if let Some(&known) = self.comparisons.get(&(high, low)) {
            return known;
        }
        // G ≥ H unless some Gᴿ ≤ H or some Hᴸ ≥ G.
        let at_least = |values: &mut Self, a, b| values.prefers(Side::White, a, b);
        let holds = self
            .find_option(high, Side::Black, |v, option| at_least(v, low, option))
            .is_none()
            && self.find_option(low, Side::White, |v, option| at_least(v, option, high)).is_none();
        self.comparisons.insert((high, low), holds);
        holds
    }

    fn find_option(
        &mut self,
        game: Value,
        side: Side,
        mut test: impl FnMut(&mut Self, Value) -> bool,
    ) -> Option<Value> {
        (0..self.options(game, side).len()).find_map(|index| {
            let option = self.options(game, side)[index];
            test(self, option).then_some(option)
        })
    }

    fn undominated(&mut self, options: Vec<Value>, side: Side) -> Vec<Value> {
        let mut best: Vec<Value> = Vec::new();
        for option in options {
            if !best.iter().any(|&other| self.prefers(side, other, option)) {
                best.retain(|&other| !self.prefers(side, option, other));
                best.push(option);
            }
        }
        best
    }

    /// Returns the game with exactly these options, whether that is its simplest form or not.
    pub fn intern(&mut self, mut options: Options) -> Value {
        let keys = [Side::White, Side::Black].map(|viewer| {
            let [own, other] = [viewer, !viewer].map(|side| {
                let keys = options[side as usize].iter().map(|&option| self.key(option, viewer));
                keys.fold(Key::default(), Key::plus)
            });
            let mix = |own: u64, other: u64| {
                scramble(scramble(own).wrapping_add(scramble(!other).rotate_left(23)))
            };
            Key { hash: mix(own.hash, other.hash), check: mix(own.check ^ CHECK_SALT, other.check) }
        });
        if let Some(&known) = self.by_key.get(&keys[0]) {
            return known;
        }
        for side in &mut options {
            side.sort_unstable_by_key(|&option| self.key(option, Side::White).hash);
        }
        let wins = [Side::White, Side::Black].map(|side| {
            options[side as usize].iter().any(|&option| !self.wins_moving_first(option, !side))
        });
        let size =
            options.iter().flatten().fold(1u32, |size, &o| size.saturating_add(self.size(o)));
        let value = Value(self.forms.len() as u32);
        self.forms.push(Form { options: options.map(Vec::into_boxed_slice), keys, wins, size });
        self.by_key.insert(keys[0], value);
        value
    }

    fn form(&self, game: Value) -> &Form {
        &self.forms[game.0 as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_and_ups_add_up_as_in_the_literature() {
        let values = &mut Values::default();
        let zero = Value::ZERO;
        let star = values.canonical([vec![zero], vec![zero]]);
        let up = values.canonical([vec![zero], vec![star]]);
        let down = values.canonical([vec![star], vec![zero]]);
        assert_eq!([values.sum(star, star), values.sum(up, down)], [zero; 2]);
        assert_eq!(values.canonical([vec![star], vec![star]]), zero);

        let up_star = values.sum(up, star);
        let double_up = values.sum(up, up);
        assert_eq!(values.canonical([vec![zero, star], vec![zero]]), up_star);
        assert_eq!(values.canonical([vec![zero], vec![up_star]]), double_up);
        assert_eq!(values.canonical([vec![zero], vec![up]]), values.sum(double_up, star));
        let winners = [zero, star, up, up_star].map(|game| values.form(game).wins);
        assert_eq!(winners, [[false, false], [true, true], [true, false], [true, true]]);
    }
}
