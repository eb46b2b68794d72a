//! The keys and the values of the groups that a thread has met.

use rustc_hash::FxHashMap;

use super::groups::{Board, Colours};
use crate::Side;
use crate::random::scramble;
use crate::solver::Key;
use crate::values::{Value, Values};

const RECENT_BITS: u32 = 14;

/// A cache of the groups' keys and values. No answer depends on what it holds.
pub struct GroupValues {
    pub values: Values,
    /// Each group's value, by White's key of the group.
    by_key: FxHashMap<Key, Value>,
    /// Recent groups, by a hash of their squares, which is much quicker to work out than the keys.
    recent: Vec<Recent>,
}

#[derive(Clone, Default)]
struct Recent {
    squares: Key,
    keys: [Key; 2],
    value: Option<Value>,
}

impl Default for GroupValues {
    fn default() -> Self {
        Self::new(Values::default())
    }
}

impl GroupValues {
    pub fn new(values: Values) -> Self {
        let recent = vec![Recent::default(); 1 << RECENT_BITS];
        Self { values, by_key: FxHashMap::default(), recent }
    }

    /// A measure of the memory in use, in units of about 30 bytes.
    pub fn entries(&self) -> usize {
        self.values.entries() + self.by_key.len()
    }

    /// Returns [`Board::keys`] of the group, through the cache.
    pub fn keys<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
    ) -> [Key; 2] {
        self.recent(board, group).keys
    }

    /// Returns the group's game value. The time this takes grows about fivefold with each stone. Once `stop`
    /// says so, the store counts as exhausted.
    pub fn value<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
        stop: &dyn Fn() -> bool,
    ) -> Value {
        let Recent { keys: [key, _], value, .. } = *self.recent(board, group);
        value.unwrap_or_else(|| {
            let known = self.by_key.get(&key).copied();
            let value = known.unwrap_or_else(|| self.work_out(board, group, stop));
            self.by_key.insert(key, value);
            *self.recent(board, group).value.insert(value)
        })
    }

    /// Returns the sum of the values of all the groups that `stones` form.
    pub fn value_of_all<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        stones: Colours<WORDS>,
        stop: &dyn Fn() -> bool,
    ) -> Value {
        board.groups(stones).fold(Value::ZERO, |sum, group| {
            let value = self.value(board, group, stop);
            self.values.sum(sum, value)
        })
    }

    /// Whether the groups and their values together have passed the limit of the store. See
    /// [`Values::is_exhausted`].
    pub fn is_exhausted(&self) -> bool {
        !self.values.has_room_beside(self.by_key.len())
    }

    fn recent<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
    ) -> &mut Recent {
        let board_hash = board.seed ^ (2 * board.grid.files as u64 + u64::from(board.is_checked));
        let hash = |salt: u64| {
            let words = group.iter().flat_map(|side| side.0);
            words.fold(scramble(board_hash ^ salt), |hash, word| scramble(hash ^ word))
        };
        let squares = match board.is_checked {
            true => Key::from_salts(hash),
            false => Key { hash: hash(0), check: 0 },
        };
        let recent = &mut self.recent[(squares.hash >> (64 - RECENT_BITS)) as usize];
        if recent.squares != squares {
            *recent = Recent { squares, keys: board.keys(group), value: None };
        }
        recent
    }

    fn work_out<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
        stop: &dyn Fn() -> bool,
    ) -> Value {
        if stop() {
            self.values.give_up();
        }
        if self.is_exhausted() {
            return Value::ZERO;
        }
        let options = [Side::White, Side::Black].map(|side| {
            let mut options = Vec::new();
            board.moves(group, side, |_, next| options.push(self.value_of_all(board, next, stop)));
            options
        });
        self.values.canonical(options)
    }
}
