//! The keys and the values of the groups that a thread has met.

use rustc_hash::FxHashMap;

use super::groups::{Board, Colours};
use crate::Side;
use crate::random::scramble;
use crate::values::{Value, Values};

const RECENT_BITS: u32 = 15;

/// Saves time only: no answer depends on what it holds.
pub struct GroupValues {
    pub values: Values,
    /// By White's key.
    by_key: FxHashMap<u64, Value>,
    /// Keys, by a hash of the squares that is much quicker to work out.
    recent: Vec<(u64, [u64; 2])>,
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

    /// The same as [`Board::keys`].
    pub fn keys<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
    ) -> [u64; 2] {
        let words = group.iter().flat_map(|side| side.0);
        let hash =
            words.fold(scramble(board.seed ^ board.grid.files as u64), |h, w| scramble(h ^ w));
        let recent = &mut self.recent[(hash >> (64 - RECENT_BITS)) as usize];
        if recent.0 != hash {
            *recent = (hash, board.keys(group));
        }
        recent.1
    }

    /// The time this takes grows about fivefold with each stone.
    pub fn value<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        group: Colours<WORDS>,
    ) -> Value {
        let [key, _] = self.keys(board, group);
        if let Some(&value) = self.by_key.get(&key) {
            return value;
        }
        let options = [Side::White, Side::Black].map(|side| {
            let mut options = Vec::new();
            board.moves(group, side, |next| {
                options.push(board.groups(next).fold(Value::ZERO, |sum, part| {
                    let value = self.value(board, part);
                    self.values.sum(sum, value)
                }));
            });
            options
        });
        let value = self.values.canonical(options);
        self.by_key.insert(key, value);
        value
    }
}
