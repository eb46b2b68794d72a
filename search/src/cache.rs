use crate::{Wdl, prefetch};

#[derive(Clone, Copy, Default)]
struct Entry {
    key: u64,
    wdl: Wdl,
    start: u32,
    /// The number of logits. It is zero only in an empty entry, since every evaluated position has a move.
    moves: u32,
}

/// The network's evaluations by key, in fixed memory. A new entry replaces the one in its slot, and the
/// cache is cleared when its logits run out of room.
pub struct Cache {
    entries: Vec<Entry>,
    logits: Vec<f32>,
}

impl Cache {
    pub fn new(bytes: usize) -> Self {
        let bytes = bytes.min(u32::MAX as usize);
        let entries = vec![Entry::default(); (bytes / 4 / size_of::<Entry>()).max(1)];
        Self { entries, logits: Vec::with_capacity(bytes / 4 * 3 / size_of::<f32>()) }
    }

    pub fn clear(&mut self) {
        self.entries.fill(Entry::default());
        self.logits.clear();
    }

    pub fn get(&self, key: u64, moves: usize) -> Option<(Wdl, &[f32])> {
        let entry = &self.entries[self.slot(key)];
        (entry.key == key && entry.moves as usize == moves)
            .then(|| (entry.wdl, &self.logits[entry.start as usize..][..moves]))
    }

    #[inline]
    pub fn prefetch(&self, key: u64) {
        prefetch(&self.entries[self.slot(key)..][..1]);
    }

    pub fn insert(&mut self, key: u64, wdl: Wdl, logits: &[f32]) {
        if logits.len() > self.logits.capacity() {
            return;
        }
        if self.logits.len() + logits.len() > self.logits.capacity() {
            self.clear();
        }
        let slot = self.slot(key);
        let start = self.logits.len() as u32;
        self.entries[slot] = Entry { key, wdl, start, moves: logits.len() as u32 };
        self.logits.extend_from_slice(logits);
    }

    fn slot(&self, key: u64) -> usize {
        ((u128::from(key) * self.entries.len() as u128) >> 64) as usize
    }
}
