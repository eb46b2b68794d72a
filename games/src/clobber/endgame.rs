//! Exact play of Clobber endgames, where winning turns on parity that a network learns slowly.

use std::cell::RefCell;

use crate::grid::{Bitboard, Direction, Grid, GridMove};
use crate::random::scramble;

const TABLE_BITS: u32 = 17;

thread_local! {
    /// Solved positions: a hash whose lowest bit is replaced by whether the mover wins. The table
    /// only saves time, so results do not depend on what a thread has seen.
    static SOLVED: RefCell<Vec<u64>> = RefCell::new(vec![0; 1 << TABLE_BITS]);
}

/// The stones that can still take part: those in a group with both colours.
pub fn live<const WORDS: usize>(
    grid: &Grid<WORDS>,
    own: Bitboard<WORDS>,
    opposing: Bitboard<WORDS>,
) -> Bitboard<WORDS> {
    grid.flood(grid.neighbours(own) & opposing, own | opposing)
}

pub fn mover_wins<const WORDS: usize>(
    grid: &Grid<WORDS>,
    own: Bitboard<WORDS>,
    opposing: Bitboard<WORDS>,
) -> bool {
    SOLVED.with_borrow_mut(|table| solve(grid, own, opposing, table))
}

fn solve<const WORDS: usize>(
    grid: &Grid<WORDS>,
    own: Bitboard<WORDS>,
    opposing: Bitboard<WORDS>,
    table: &mut [u64],
) -> bool {
    let live = live(grid, own, opposing);
    if live.is_empty() {
        return false;
    }
    let (own, opposing) = (own & live, opposing & live);
    let words = own.0.iter().chain(&opposing.0);
    let hash = words.fold(scramble(grid.files as u64), |hash, word| scramble(hash ^ word));
    let slot = (hash >> (64 - TABLE_BITS)) as usize;
    if table[slot] >> 1 == hash >> 1 {
        return table[slot] & 1 == 1;
    }
    let wins = Direction::ALL.into_iter().any(|direction| {
        (own & grid.sources(opposing, direction)).squares().any(|from| {
            let (from, to) = grid.ends(GridMove { from: from as u16, direction });
            let (from, to) = (Bitboard::only(from), Bitboard::only(to));
            !solve(grid, opposing - to, (own - from) | to, table)
        })
    });
    table[slot] = (hash & !1) | u64::from(wins);
    wins
}
