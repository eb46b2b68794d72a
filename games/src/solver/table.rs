//! The solver's transposition table, which threads share without locks.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// An entry holds the low 56 bits of its key, so the bucket's index must hold the other 8.
const FEWEST_BUCKETS: usize = 1 << 8;
const WAYS: usize = 8;
const STATUS_SHIFT: u32 = 6;
const WORK_MASK: u64 = (1 << STATUS_SHIFT) - 1;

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

/// One cache line. An entry is a key, a [`Status`] and `1 + log2` of the nodes it took; 0 is none.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Bucket([AtomicU64; WAYS]);

/// Keeps the results that took most work. It takes no memory until it is given some.
#[derive(Debug, Default)]
pub struct Table {
    buckets: Vec<Bucket>,
}

/// A position's key and what the table holds on it, in the form that is saved.
pub type Entry = (u64, u8);

impl Table {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.buckets[..])
    }

    pub fn capacity(&self) -> u64 {
        (self.buckets.len() * WAYS) as u64
    }

    /// Grows until `entries` fill at most half of it, but not beyond `most_bytes` or what the system
    /// gives. While it grows, the old and the new table both take memory.
    pub fn reserve(&mut self, entries: u64, most_bytes: usize) {
        let most = 1 << (most_bytes / size_of::<Bucket>()).max(1).ilog2();
        let wanted = ((entries / (WAYS as u64 / 2)).min(most) as usize).next_power_of_two();
        let wanted = wanted.max(FEWEST_BUCKETS);
        let mut buckets = Vec::new();
        if wanted > self.buckets.len() && buckets.try_reserve_exact(wanted).is_ok() {
            buckets.resize_with(wanted, Bucket::default);
            let old = std::mem::replace(self, Self { buckets });
            old.entries(0).for_each(|entry| self.restore(entry));
        }
    }

    /// The entries that took at least `least_nodes`, rounded down to a power of two.
    pub fn entries(&self, least_nodes: u64) -> impl Iterator<Item = Entry> {
        let least = work(least_nodes);
        let per_top_byte = self.buckets.len() / FEWEST_BUCKETS;
        self.buckets.iter().enumerate().flat_map(move |(index, bucket)| {
            let top = ((index / per_top_byte) as u64) << 56;
            let kept = bucket.0.iter().map(|way| way.load(Relaxed));
            kept.filter(move |entry| entry & WORK_MASK >= least)
                .map(move |entry| (top | entry >> 8, entry as u8))
        })
    }

    /// Whether a saved entry took at least `least_nodes` and holds a result that is missing from
    /// [`Table::entries`] for that threshold.
    pub fn lacks(&self, (key, data): Entry, least_nodes: u64) -> bool {
        let is_costly = |entry: u64| entry & WORK_MASK >= work(least_nodes);
        let is_proved = |entry: u64| matches!(status(entry), Status::Won | Status::Lost);
        let saved = u64::from(data);
        let mut own = self.ways(key).iter().map(|way| way.load(Relaxed));
        is_costly(saved)
            && !own.any(|own| {
                holds(own, key) && is_costly(own) && (is_proved(own) || !is_proved(saved))
            })
    }

    /// Inserts an entry from a table that no thread searches any more, so `Busy` becomes `Begun`.
    pub fn restore(&self, (key, data): Entry) {
        let status = Some(status(data.into())).filter(|&status| status != Status::Busy);
        self.write(key, status.unwrap_or(Status::Begun), (u64::from(data) & WORK_MASK).max(1));
    }

    pub(crate) fn get(&self, key: u64) -> Option<Status> {
        let mut entries = self.ways(key).iter().map(|way| way.load(Relaxed));
        entries.find(|&entry| holds(entry, key)).map(status)
    }

    /// Whether the mover wins, if that is proved.
    pub(crate) fn result(&self, key: u64) -> Option<bool> {
        match self.get(key)? {
            Status::Won => Some(true),
            Status::Lost => Some(false),
            Status::Begun | Status::Busy => None,
        }
    }

    pub(crate) fn put(&self, key: u64, status: Status, nodes: u64) {
        self.write(key, status, work(nodes));
    }

    /// Two threads that write at once may lose an entry, which costs time and never a wrong result.
    fn write(&self, key: u64, new: Status, work: u64) {
        let entries = self.ways(key).iter().map(|way| (way, way.load(Relaxed)));
        let worth = |entry| if holds(entry, key) { 0 } else { 1 + (entry & WORK_MASK) };
        let Some((way, old)) = entries.min_by_key(|&(_, entry)| worth(entry)) else { return };
        if !holds(old, key) || matches!(status(old), Status::Begun | Status::Busy) {
            way.store(key << 8 | (new as u64) << STATUS_SHIFT | work, Relaxed);
        }
    }

    fn ways(&self, key: u64) -> &[AtomicU64] {
        let index = (u128::from(key) * self.buckets.len() as u128) >> 64;
        self.buckets.get(index as usize).map_or(&[], |bucket| &bucket.0)
    }
}

fn work(nodes: u64) -> u64 {
    u64::from(1 + nodes.max(1).ilog2()).min(WORK_MASK)
}

fn holds(entry: u64, key: u64) -> bool {
    (entry ^ key << 8) >> 8 == 0 && entry != 0
}

fn status(entry: u64) -> Status {
    [Status::Won, Status::Lost, Status::Begun, Status::Busy][(entry >> STATUS_SHIFT) as usize & 3]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::scramble;

    #[test]
    fn a_full_table_keeps_the_costly_results_and_so_does_growth() {
        let mut table = Table::default();
        table.reserve(1 << 20, 0);
        let costly = || (0..100).map(scramble);
        costly().for_each(|key| table.put(key, Status::Lost, 1000));
        (100..50_000).for_each(|number| table.put(scramble(number), Status::Won, 1));
        assert_eq!((table.bytes(), table.entries(1000).count()), (16 << 10, 100));

        table.reserve(1 << 20, 1_500_000);
        assert_eq!((table.bytes(), table.entries(0).count()), (1 << 20, 2048));
        costly().for_each(|key| table.put(key, Status::Busy, 1));
        assert!(costly().all(|key| table.result(key) == Some(false)));
        assert!(costly().all(|key| table.get(key ^ 1 << 63).is_none()));
    }
}
