//! The solver's transposition table, which threads share without locks.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::Key;

/// An entry holds the low 56 bits of its key's hash, so the bucket's index must hold the other 8.
const FEWEST_BUCKETS: usize = 1 << 8;
const WAYS: usize = 8;
const STATUS_SHIFT: u32 = 6;
const WORK_MASK: u64 = (1 << STATUS_SHIFT) - 1;
const ANY_CHECK: u64 = u64::MAX;

/// What is known of a position, for its mover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Won,
    Lost,
    /// It is its parent's first choice, or its search was interrupted. Every thread goes there first.
    Begun,
    /// Another thread is searching it, and its siblings need searching too.
    Busy,
}

/// One cache line, of entries or of their checks. An entry is the hash of a key, a [`Status`] and `1 + log2` of
/// the nodes it took; 0 is none.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Line([AtomicU64; WAYS]);

/// Keeps the results that took most work. It takes no memory until it is given some.
///
/// The default table tells positions apart by [`Key::hash`] alone.
#[derive(Debug, Default)]
pub struct Table {
    /// Each bucket is a line of entries, and in a checked table the line of their checks after it.
    lines: Vec<Line>,
    is_checked: bool,
}

/// A position's key and what the table holds on it, in the form that is saved.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Entry {
    hash: u64,
    data: u8,
    check: u64,
}

impl Entry {
    /// An entry that was saved without a check. It matches every key that has its hash.
    pub fn unchecked((hash, data): (u64, u8)) -> Self {
        Self { hash, data, check: ANY_CHECK }
    }

    pub fn is_checked(self) -> bool {
        self.check != ANY_CHECK
    }

    fn key(self) -> Key {
        Key { hash: self.hash, check: self.check }
    }
}

/// The places that a key may take in the table.
#[derive(Default)]
struct Bucket<'a> {
    entries: &'a [AtomicU64],
    /// This is empty in a table without checks.
    checks: &'a [AtomicU64],
}

impl Bucket<'_> {
    fn check(&self, way: usize) -> u64 {
        self.checks.get(way).map_or(ANY_CHECK, |check| check.load(Relaxed))
    }

    /// Returns the way that holds `key`, and its entry.
    fn find(&self, key: Key) -> Option<(usize, u64)> {
        let mut entries = self.entries.iter().map(|entry| entry.load(Relaxed)).enumerate();
        entries.find(|&(way, entry)| {
            holds(entry, key.hash) && [key.check, ANY_CHECK].contains(&self.check(way))
        })
    }

    /// Returns the way whose entry took least work.
    fn cheapest(&self) -> Option<usize> {
        (0..self.entries.len()).min_by_key(|&way| self.entries[way].load(Relaxed) & WORK_MASK)
    }
}

impl Table {
    /// Returns a table that compares whole keys, and so takes twice the memory for each position.
    pub fn checked() -> Self {
        Self { lines: Vec::new(), is_checked: true }
    }

    pub fn is_checked(&self) -> bool {
        self.is_checked
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.lines[..])
    }

    pub fn capacity(&self) -> u64 {
        (self.buckets() * WAYS) as u64
    }

    /// Grows until `entries` fill at most half of it, but not beyond `most_bytes` or what the system
    /// gives. While it grows, the old and the new table both take memory.
    pub fn reserve(&mut self, entries: u64, most_bytes: usize) {
        let bucket_bytes = size_of::<Line>() * self.lines_in_a_bucket();
        let most = 1 << (most_bytes / bucket_bytes).max(1).ilog2();
        let buckets = ((entries / (WAYS as u64 / 2)).min(most) as usize).next_power_of_two();
        let wanted = buckets.max(FEWEST_BUCKETS) * self.lines_in_a_bucket();
        let mut lines = Vec::new();
        if wanted > self.lines.len() && lines.try_reserve_exact(wanted).is_ok() {
            lines.resize_with(wanted, Line::default);
            let old = std::mem::replace(self, Self { lines, is_checked: self.is_checked });
            old.entries(0).for_each(|entry| self.restore(entry));
        }
    }

    /// The entries that took at least `least_nodes`, rounded down to a power of two.
    pub fn entries(&self, least_nodes: u64) -> impl Iterator<Item = Entry> {
        let least = work(least_nodes);
        let per_top_byte = self.buckets() / FEWEST_BUCKETS;
        (0..self.buckets()).flat_map(move |index| {
            let top = ((index / per_top_byte) as u64) << 56;
            let bucket = self.bucket_at(index);
            (0..WAYS).filter_map(move |way| {
                let entry = bucket.entries[way].load(Relaxed);
                let hash = top | entry >> 8;
                let saved = Entry { hash, data: entry as u8, check: bucket.check(way) };
                (entry & WORK_MASK >= least).then_some(saved)
            })
        })
    }

    /// Whether a saved entry took at least `least_nodes` and holds a result that is missing from
    /// [`Table::entries`] for that threshold.
    pub fn lacks(&self, saved: Entry, least_nodes: u64) -> bool {
        let is_costly = |entry: u64| entry & WORK_MASK >= work(least_nodes);
        let is_proved = |entry: u64| matches!(status(entry), Status::Won | Status::Lost);
        let data = u64::from(saved.data);
        let is_as_good = |own: u64| is_costly(own) && (is_proved(own) || !is_proved(data));
        is_costly(data) && !self.entry(saved.key()).is_some_and(is_as_good)
    }

    /// Inserts an entry from a table that no thread searches any more, so `Busy` becomes `Begun`.
    pub fn restore(&self, saved: Entry) {
        let data = u64::from(saved.data);
        let status = Some(status(data)).filter(|&status| status != Status::Busy);
        self.write(saved.key(), status.unwrap_or(Status::Begun), (data & WORK_MASK).max(1));
    }

    pub(crate) fn get(&self, key: Key) -> Option<Status> {
        self.entry(key).map(status)
    }

    /// Returns the status of a position, and about how many nodes it has taken.
    pub(crate) fn get_with_nodes(&self, key: Key) -> Option<(Status, u64)> {
        self.entry(key).map(|entry| (status(entry), 1 << (entry & WORK_MASK) >> 1))
    }

    /// Whether the mover wins, if that is proved.
    pub(crate) fn result(&self, key: Key) -> Option<bool> {
        match self.get(key)? {
            Status::Won => Some(true),
            Status::Lost => Some(false),
            Status::Begun | Status::Busy => None,
        }
    }

    pub(crate) fn put(&self, key: Key, status: Status, nodes: u64) {
        self.write(key, status, work(nodes));
    }

    /// Two threads that write at once may lose an entry, or leave one's hash beside the other's check. That
    /// costs time and never a wrong result, since the status is stored in one word with the hash.
    fn write(&self, key: Key, new: Status, work: u64) {
        let bucket = self.bucket(key);
        let way = match bucket.find(key) {
            Some((_, old)) if matches!(status(old), Status::Won | Status::Lost) => None,
            Some((way, _)) => Some(way),
            None => bucket.cheapest(),
        };
        let Some(way) = way else { return };
        if let Some(check) = bucket.checks.get(way) {
            check.store(key.check, Relaxed);
        }
        bucket.entries[way].store(key.hash << 8 | (new as u64) << STATUS_SHIFT | work, Relaxed);
    }

    fn entry(&self, key: Key) -> Option<u64> {
        self.bucket(key).find(key).map(|(_, entry)| entry)
    }

    fn lines_in_a_bucket(&self) -> usize {
        1 + usize::from(self.is_checked)
    }

    fn buckets(&self) -> usize {
        self.lines.len() >> usize::from(self.is_checked)
    }

    fn bucket(&self, key: Key) -> Bucket<'_> {
        self.bucket_at(((u128::from(key.hash) * self.buckets() as u128) >> 64) as usize)
    }

    fn bucket_at(&self, index: usize) -> Bucket<'_> {
        let count = self.lines_in_a_bucket();
        match self.lines.get(index * count..(index + 1) * count) {
            Some([entries]) => Bucket { entries: &entries.0, checks: &[] },
            Some([entries, checks]) => Bucket { entries: &entries.0, checks: &checks.0 },
            _ => Bucket::default(),
        }
    }
}

fn work(nodes: u64) -> u64 {
    u64::from(1 + nodes.max(1).ilog2()).min(WORK_MASK)
}

fn holds(entry: u64, hash: u64) -> bool {
    (entry ^ hash << 8) >> 8 == 0 && entry != 0
}

fn status(entry: u64) -> Status {
    [Status::Won, Status::Lost, Status::Begun, Status::Busy][(entry >> STATUS_SHIFT) as usize & 3]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::scramble;

    fn key(number: u64) -> Key {
        Key::from_salts(|salt| scramble(number ^ salt))
    }

    #[test]
    fn a_full_table_keeps_the_costly_results_and_so_does_growth() {
        for (mut table, bytes) in [(Table::default(), 16 << 10), (Table::checked(), 32 << 10)] {
            table.reserve(1 << 20, 0);
            let costly = || (0..100).map(key);
            costly().for_each(|key| table.put(key, Status::Lost, 1000));
            (100..50_000).for_each(|number| table.put(key(number), Status::Won, 1));
            assert_eq!((table.bytes(), table.entries(1000).count()), (bytes, 100));

            table.reserve(1 << 20, 1_500_000);
            assert_eq!((table.bytes(), table.entries(0).count()), (1 << 20, 2048));
            costly().for_each(|key| table.put(key, Status::Busy, 1));
            assert!(costly().all(|key| table.result(key) == Some(false)));
            assert!(
                costly().all(|key| table.get(Key { hash: key.hash ^ 1 << 63, ..key }).is_none())
            );
        }
    }

    #[test]
    fn positions_with_one_hash_keep_their_own_results_in_a_checked_table() {
        let mut table = Table::checked();
        table.reserve(1, 0);
        let [won, lost, unseen] = [1, 2, 3].map(|check| Key { check, ..key(0) });
        table.put(won, Status::Won, 1);
        table.put(lost, Status::Lost, 1);
        table.reserve(1 << 14, usize::MAX);
        assert_eq!(
            [won, lost, unseen].map(|key| table.result(key)),
            [Some(true), Some(false), None]
        );
    }
}
