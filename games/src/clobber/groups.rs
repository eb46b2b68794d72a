//! Groups: connected stones, which are a game of their own wherever they stand.

use std::array::from_fn;

use crate::Side;
use crate::grid::{Bitboard, Direction, Grid, GridMove, MAX_SIDE};
use crate::random::scramble;

/// White's stones and Black's.
pub type Colours<const WORDS: usize> = [Bitboard<WORDS>; 2];

/// A random number for each place in a group's bounding box.
static PLACES: [u64; 32 * MAX_SIDE] = {
    let mut places = [0; 32 * MAX_SIDE];
    let mut index = 0;
    while index < places.len() {
        places[index] = scramble(index as u64);
        index += 1;
    }
    places
};

/// The rules, as far as they matter to a group.
#[derive(Clone, Copy)]
pub struct Board<'a, const WORDS: usize> {
    pub grid: &'a Grid<WORDS>,
    pub cannibal: bool,
    /// Chooses the hash keys, which differ between the two rule sets.
    pub seed: u64,
}

impl<'a, const WORDS: usize> Board<'a, WORDS> {
    pub fn new(grid: &'a Grid<WORDS>, cannibal: bool, seed: u64) -> Self {
        Self { grid, cannibal, seed: scramble(scramble(seed) ^ u64::from(cannibal)) }
    }

    /// The stones that can ever move or be taken.
    pub fn live(self, stones: Colours<WORDS>) -> Bitboard<WORDS> {
        self.grid.flood(self.seeds(stones), stones[0] | stones[1])
    }

    /// At least one stone of each group in which there is a move.
    fn seeds(self, [white, black]: Colours<WORDS>) -> Bitboard<WORDS> {
        let [movers, targets] = if self.cannibal { [white | black; 2] } else { [white, black] };
        movers & self.grid.neighbours(targets)
    }

    /// The groups in which there is a move.
    pub fn groups(self, stones: Colours<WORDS>) -> impl Iterator<Item = Colours<WORDS>> {
        let all = stones[0] | stones[1];
        let mut seeds = self.seeds(stones);
        std::iter::from_fn(move || {
            let group = self.grid.flood(Bitboard::only(seeds.squares().next()?), all);
            seeds = seeds - group;
            Some(stones.map(|side| side & group))
        })
    }

    /// The stones of `side` that have a move.
    pub fn mobile(self, stones: Colours<WORDS>, side: Side) -> Bitboard<WORDS> {
        stones[side as usize] & self.grid.neighbours(self.targets(stones, side))
    }

    /// Calls `found` with each move of `side` and the stones after it.
    pub fn moves(
        self,
        stones: Colours<WORDS>,
        side: Side,
        mut found: impl FnMut(GridMove, Colours<WORDS>),
    ) {
        let own = side as usize;
        let opposing = !side as usize;
        self.grid.steps(stones[own], self.targets(stones, side), |step| {
            let (from, to) = self.grid.ends(step);
            let mut next = stones;
            next[own] = (stones[own] - Bitboard::only(from)) | Bitboard::only(to);
            next[opposing] = stones[opposing] - Bitboard::only(to);
            found(step, next);
        });
    }

    fn targets(self, stones: Colours<WORDS>, side: Side) -> Bitboard<WORDS> {
        if self.cannibal { stones[0] | stones[1] } else { stones[!side as usize] }
    }

    /// A hash of the group as White sees it and as Black does, so that its negative has the two
    /// swapped. Only who touches whom matters to play, so it ignores where the group stands, how it
    /// is turned, and how its branches bend.
    pub fn keys(self, group: Colours<WORDS>) -> [u64; 2] {
        let mut labels = [[[0; 2]; 64]; WORDS];
        let labels = labels.as_flattened_mut();
        let [own, opposing] = [self.seed, !self.seed].map(scramble);
        group[0].squares().for_each(|square| labels[square] = [own, opposing]);
        group[1].squares().for_each(|square| labels[square] = [opposing, own]);
        let core = self.fold_leaves(group[0] | group[1], labels);

        let mut low = [usize::MAX; 2];
        let mut high = [0; 2];
        for place in core.squares().map(|square| self.grid.coordinates(square)) {
            low = from_fn(|i| low[i].min(place[i]));
            high = from_fn(|i| high[i].max(place[i]));
        }
        // For each colouring, the hash of the core under each symmetry.
        let mut hashes = [[0u64; 8]; 2];
        for square in core.squares() {
            let [file, rank] = self.grid.coordinates(square);
            let across = [file - low[0], high[0] - file];
            let up = [rank - low[1], high[1] - rank];
            let places: [u64; 8] = from_fn(|symmetry| {
                let x = across[symmetry & 1];
                let y = up[symmetry >> 1 & 1];
                PLACES[if symmetry < 4 { 32 * x + y } else { 32 * y + x }]
            });
            for (hashes, label) in hashes.iter_mut().zip(labels[square]) {
                let label = scramble(label) | 1;
                *hashes = from_fn(|i| hashes[i].wrapping_add(places[i].wrapping_mul(label)));
            }
        }
        // A sum does not depend on the order of the symmetries, and keeps more bits than a minimum.
        hashes.map(|hashes| scramble(hashes.into_iter().map(scramble).fold(0, u64::wrapping_add)))
    }

    /// Adds each leaf's label to its neighbour's and removes the leaf, as in the tree isomorphism test
    /// of Aho, Hopcroft and Ullman. Returns what is left: the cycles and the paths between them, or a
    /// tree's centre.
    fn fold_leaves(self, mut core: Bitboard<WORDS>, labels: &mut [[u64; 2]]) -> Bitboard<WORDS> {
        while core.len() > 2 {
            let [a, b, c, d] = Direction::ALL.map(|towards| self.grid.sources(core, towards));
            let leaves = core - ((a & b) | (c & d) | ((a | b) & (c | d)));
            if leaves.is_empty() {
                break;
            }
            self.grid.steps(leaves, core, |step| {
                let (leaf, stem) = self.grid.ends(step);
                labels[stem] = from_fn(|i| labels[stem][i].wrapping_add(scramble(labels[leaf][i])));
            });
            core = core - leaves;
        }
        core
    }
}
