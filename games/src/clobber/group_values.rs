//! The keys and the values of the groups that a thread has met.

use rustc_hash::FxHashMap;

use super::groups::{Board, Colours};
use crate::Side;
use crate::random::scramble;
use crate::values::{Value, Values};

const RECENT_BITS: u32 = 14;

/// A cache of the groups' keys and values. No answer depends on what it holds.
pub struct GroupValues {
    pub values: Values,
    /// Each group's value, by White's key of the group.
    by_key: FxHashMap<u64, Value>,
    /// Recent groups, by a hash of their squares, which is much quicker to work out than the keys.
    recent: Vec<Recent>,
}

#[derive(Clone, Default)]
struct Recent {
    hash: u64,
    keys: [u64; 2],
    value: Option<Value>,
}

impl Default for GroupValues {
    fn default() -> Self {
        let (values, by_key) = Default::default();
        Self { values, by_key, recent: vec![Default::default(); 1 << RECENT_BITS] }
    }
}

impl GroupValues {
    /// A measure of the memory in use, in units of about 30 bytes.
    pub fn entries(&self) -> usize {
        self.values.entries() + self.by_key.len()
    }

    /// Returns [`Board::keys`] of the group, through the cache.
    pub fn keys<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
    ) -> [u64; 2] {
        self.recent(board, group).keys
    }

    /// Returns the group's game value. The time this takes grows about fivefold with each stone.
    pub fn value<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
    ) -> Value {
        let Recent { keys: [key, _], value, .. } = *self.recent(board, group);
        value.unwrap_or_else(|| {
            let known = self.by_key.get(&key).copied();
            let value = known.unwrap_or_else(|| self.work_out(board, group));
            self.by_key.insert(key, value);
            *self.recent(board, group).value.insert(value)
        })
    }

    fn recent<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
    ) -> &mut Recent {
        let words = group.iter().flat_map(|side| side.0);
        let hash =
            words.fold(scramble(board.seed ^ board.grid.files as u64), |h, w| scramble(h ^ w));
        let recent = &mut self.recent[(hash >> (64 - RECENT_BITS)) as usize];
        if recent.hash != hash {
            *recent = Recent { hash, keys: board.keys(group), value: None };
        }
        recent
    }

    fn work_out<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
    ) -> Value {
        let options = [Side::White, Side::Black].map(|side| {
            let mut options = Vec::new();
            board.moves(group, side, |_, next| {
                options.push(board.groups(next).fold(Value::ZERO, |sum, part| {
                    let value = self.value(board, part);
                    self.values.sum(sum, value)
                }));
            });
            options
        });
        self.values.canonical(options)
    }
}
