//! Exact play of Clobber endgames, where winning turns on parity that a network learns slowly.
//!
//! A position is a sum of groups that cannot affect each other. The small groups are added up into
//! one game value, and only the large ones are searched move by move.
//!
//! The budget counts the positions of the search tree. The transposition table keeps that count with
//! each result, and a hit is charged for it. So the table saves time, but what gets solved does not
//! depend on what a thread has seen, and seeded runs repeat.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::values::{Value, Values};
use crate::Side;
use crate::grid::{Bitboard, Direction, Grid};
use crate::random::scramble;

/// A group of up to so many stones is replaced by its value.
const SMALL_GROUP: usize = 7;
/// The solver gives up on adding two values whose trees' sizes have a larger product.
const LARGEST_SUM: u64 = 30_000;
const POSITIONS_PER_BUDGET: u32 = 8;
/// About ten milliseconds' work.
const MOST_POSITIONS: u32 = 10_000;
const TABLE_BITS: u32 = 16;
/// Values are forgotten beyond this many entries, which take about 40 MB.
const MOST_ENTRIES: usize = 1 << 21;

thread_local! {
    static MEMORY: RefCell<Memory> = RefCell::default();
}

struct Memory {
    values: Values,
    /// By a hash of a small group's shape and colours.
    groups: FxHashMap<u64, Value>,
    table: Vec<Entry>,
}

impl Default for Memory {
    fn default() -> Self {
        let (values, groups) = Default::default();
        Self { values, groups, table: vec![Entry::default(); 1 << TABLE_BITS] }
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    key: u64,
    /// The positions in the search tree. Without a result, it has more.
    cost: u32,
    wins: Option<bool>,
}

/// White's and Black's.
type Stones<const WORDS: usize> = [Bitboard<WORDS>; 2];

/// The stones that can still take part: those in a group with both colours.
pub fn live<const WORDS: usize>(
    grid: &Grid<WORDS>,
    own: Bitboard<WORDS>,
    opposing: Bitboard<WORDS>,
) -> Bitboard<WORDS> {
    grid.flood(grid.neighbours(own) & opposing, own | opposing)
}

/// `None` if the `budget` of [`Game::solve`](crate::Game::solve) is too small.
pub fn mover_wins<const WORDS: usize>(
    grid: &Grid<WORDS>,
    stones: Stones<WORDS>,
    mover: Side,
    budget: u32,
) -> Option<bool> {
    let mut positions = budget.saturating_mul(POSITIONS_PER_BUDGET).min(MOST_POSITIONS);
    let large = in_large_groups(grid, stones);
    // The tree about doubles with every three pairs of neighbours, so with more it is not worth trying.
    let pairs = [Direction::Up, Direction::Right].map(|to| (large & grid.shift(large, to)).len());
    if pairs[0] + pairs[1] + 6 > u64::from(positions).pow(3).checked_ilog2()? as usize {
        return None;
    }
    MEMORY.with_borrow_mut(|memory| {
        if memory.values.entries() + memory.groups.len() > MOST_ENTRIES {
            (memory.values, memory.groups) = Default::default();
        }
        let mut solver = Solver { grid, memory };
        let rest = solver.add_groups(Value::ZERO, stones.map(|side| side - large), LARGEST_SUM)?;
        solver.wins(stones.map(|side| side & large), rest, mover, &mut positions)
    })
}

/// The stones in live groups that are not small.
fn in_large_groups<const WORDS: usize>(
    grid: &Grid<WORDS>,
    [white, black]: Stones<WORDS>,
) -> Bitboard<WORDS> {
    let large = grid.groups(live(grid, white, black)).filter(|group| group.len() > SMALL_GROUP);
    large.fold(Bitboard::EMPTY, |all, group| all | group)
}

struct Solver<'a, const WORDS: usize> {
    grid: &'a Grid<WORDS>,
    memory: &'a mut Memory,
}

impl<const WORDS: usize> Solver<'_, WORDS> {
    /// Whether `mover` wins the sum of the `large` groups and `rest`. Takes its cost from `budget`.
    fn wins(
        &mut self,
        large: Stones<WORDS>,
        rest: Value,
        mover: Side,
        budget: &mut u32,
    ) -> Option<bool> {
        if large[0].is_empty() {
            return Some(self.memory.values.wins_moving_first(rest, mover));
        }
        let seed =
            self.memory.values.key(rest) ^ scramble(2 * self.grid.files as u64 + mover as u64);
        let key = large.iter().flat_map(|side| side.0).fold(seed, |key, word| scramble(key ^ word));
        let (slot, before) = ((key >> (64 - TABLE_BITS)) as usize, *budget);
        let known = self.memory.table[slot];
        if known.key == key && (known.wins.is_some() || known.cost >= before) {
            *budget = before.checked_sub(known.cost)?;
            return known.wins;
        }
        *budget = before.checked_sub(1)?;
        let wins = self.search(large, rest, mover, budget);
        let cost = if wins.is_some() { before - *budget } else { before };
        self.memory.table[slot] = Entry { key, cost, wins };
        wins
    }

    fn search(
        &mut self,
        large: Stones<WORDS>,
        rest: Value,
        mover: Side,
        budget: &mut u32,
    ) -> Option<bool> {
        let grid = self.grid;
        let mut children: Vec<_> = moves(grid, large, mover)
            .into_iter()
            .map(|next| (next, in_large_groups(grid, next)))
            .collect();
        // First the moves that leave least to search, and the other side fewest stones to move.
        children.sort_by_cached_key(|&(next, large)| {
            large.len() + 2 * (next[!mover as usize] & grid.neighbours(next[mover as usize])).len()
        });
        for (next, still_large) in children {
            let rest = self.add_groups(rest, next.map(|side| side - still_large), LARGEST_SUM)?;
            if !self.wins(next.map(|side| side & still_large), rest, !mover, budget)? {
                return Some(true);
            }
        }
        for index in 0..self.memory.values.options(rest, mover).len() {
            if !self.wins(large, self.memory.values.options(rest, mover)[index], !mover, budget)? {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Adds the small groups that `stones` form. `None` if a step is larger than `largest`.
    fn add_groups(&mut self, mut sum: Value, stones: Stones<WORDS>, largest: u64) -> Option<Value> {
        let grid = self.grid;
        for group in grid.groups(live(grid, stones[0], stones[1])) {
            let value = self.group_value(stones.map(|side| side & group));
            let values = &mut self.memory.values;
            if u64::from(values.size(sum)) * u64::from(values.size(value)) > largest {
                return None;
            }
            sum = values.sum(sum, value);
        }
        Some(sum)
    }

    fn group_value(&mut self, group: Stones<WORDS>) -> Value {
        let (all, files) = (group[0] | group[1], self.grid.files);
        let first = all.squares().next().unwrap_or(0);
        let place = |square: usize| {
            64 * (square / files - first / files) + 32 + square % files - first % files
        };
        let key = all.squares().fold(0, |key, square| {
            scramble(key ^ (2 * place(square) as u64 + u64::from(group[0].contains(square))))
        });
        if let Some(&value) = self.memory.groups.get(&key) {
            return value;
        }
        let options = [Side::White, Side::Black].map(|side| {
            let after = moves(self.grid, group, side).into_iter();
            after.flat_map(|next| self.add_groups(Value::ZERO, next, u64::MAX)).collect()
        });
        let value = self.memory.values.canonical(options);
        self.memory.groups.insert(key, value);
        value
    }
}

/// The positions that `mover` can move to.
fn moves<const WORDS: usize>(
    grid: &Grid<WORDS>,
    stones: Stones<WORDS>,
    mover: Side,
) -> Vec<Stones<WORDS>> {
    let (own, opposing, mut positions) = (mover as usize, !mover as usize, Vec::new());
    grid.steps(stones[own], stones[opposing], |step| {
        let ((from, to), mut next) = (grid.ends(step), stones);
        next[own] = (stones[own] - Bitboard::only(from)) | Bitboard::only(to);
        next[opposing] = stones[opposing] - Bitboard::only(to);
        positions.push(next);
    });
    positions
}
