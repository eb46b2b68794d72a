//! Groups: connected stones, which are a game of their own wherever they stand.

use std::array::from_fn;

use crate::Side;
use crate::grid::{Bitboard, Direction, Grid, GridMove};
use crate::random::scramble;
use crate::solver::Attempt;
use crate::solver::key::{CHECK_SALT, Key};

/// White's stones and Black's.
pub type Colours<const WORDS: usize> = [Bitboard<WORDS>; 2];

/// The side whose stone is on `square`.
pub fn owner<const WORDS: usize>(stones: Colours<WORDS>, square: usize) -> Option<Side> {
    [Side::White, Side::Black].into_iter().find(|&side| stones[side as usize].contains(square))
}

/// The side of the largest bounding box whose places are looked up, and not worked out.
const TABLED_SIDE: usize = 32;

/// A random number for each place in a group's bounding box, for the hash and for the check.
static PLACES: [[u64; TABLED_SIDE * TABLED_SIDE]; 2] = {
    let mut places = [[0; TABLED_SIDE * TABLED_SIDE]; 2];
    let mut index = 0;
    while index < places[0].len() {
        places[0][index] = scramble(index as u64);
        places[1][index] = scramble(index as u64 ^ CHECK_SALT);
        index += 1;
    }
    places
};

/// A stone's label for each hash that is being worked out: White's and Black's, and then their checks.
type Label<const HASHES: usize> = [u64; HASHES];

/// The rules, as far as they matter to a group.
#[derive(Clone, Copy)]
pub struct Board<'a, const WORDS: usize> {
    pub grid: &'a Grid<WORDS>,
    pub cannibal: bool,
    /// Chooses the hash keys, which differ between the two rule sets.
    pub seed: u64,
    /// Whether the keys get their checks.
    pub is_checked: bool,
}

impl<'a, const WORDS: usize> Board<'a, WORDS> {
    pub fn new(grid: &'a Grid<WORDS>, cannibal: bool) -> Self {
        Self { grid, cannibal, seed: 0, is_checked: true }.seeded(0)
    }

    /// Returns the board with the keys that an attempt's table holds.
    pub fn for_attempt(self, attempt: &Attempt<'_>) -> Self {
        Self { is_checked: attempt.table.is_checked(), ..self }.seeded(attempt.seed)
    }

    fn seeded(self, seed: u64) -> Self {
        Self { seed: scramble(scramble(seed) ^ u64::from(self.cannibal)), ..self }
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
        let movers = stones[side as usize];
        self.grid.steps(movers, self.targets(stones, side), |step| {
            found(step, self.after(stones, side, step))
        });
    }

    /// The stones after a move of `side`.
    pub fn after(self, mut stones: Colours<WORDS>, side: Side, step: GridMove) -> Colours<WORDS> {
        let own = side as usize;
        let opposing = !side as usize;
        let (from, to) = self.grid.ends(step);
        stones[own] = (stones[own] - Bitboard::only(from)) | Bitboard::only(to);
        stones[opposing] = stones[opposing] - Bitboard::only(to);
        stones
    }

    fn targets(self, stones: Colours<WORDS>, side: Side) -> Bitboard<WORDS> {
        if self.cannibal { stones[0] | stones[1] } else { stones[!side as usize] }
    }

    /// A hash of the group as White sees it and as Black does, so that its negative has the two
    /// swapped. Only who touches whom matters to play, so it ignores where the group stands, how it
    /// is turned, and how its branches bend.
    pub fn keys(self, group: Colours<WORDS>) -> [Key; 2] {
        if self.is_checked {
            let hashes = self.hashes::<4>(group);
            from_fn(|side| Key { hash: hashes[side], check: hashes[2 + side] })
        } else {
            self.hashes::<2>(group).map(|hash| Key { hash, check: 0 })
        }
    }

    fn hashes<const HASHES: usize>(self, group: Colours<WORDS>) -> [u64; HASHES] {
        let salts = [0, CHECK_SALT];
        let mut labels = [[[0; HASHES]; 64]; WORDS];
        let labels = labels.as_flattened_mut();
        for (side, stones) in group.into_iter().enumerate() {
            let label: Label<HASHES> = from_fn(|index| {
                let seed = self.seed ^ salts[index / 2];
                scramble(if index % 2 == side { seed } else { !seed })
            });
            stones.squares().for_each(|square| labels[square] = label);
        }
        let core = self.fold_leaves(group[0] | group[1], labels);

        let mut low = [usize::MAX; 2];
        let mut high = [0; 2];
        for place in core.squares().map(|square| self.grid.coordinates(square)) {
            low = from_fn(|i| low[i].min(place[i]));
            high = from_fn(|i| high[i].max(place[i]));
        }
        let is_tabled = (0..2).all(|i| high[i] - low[i] < TABLED_SIDE);
        // Each hash is worked out for the core under each symmetry.
        let mut hashes = [[0u64; 8]; HASHES];
        for square in core.squares() {
            let [file, rank] = self.grid.coordinates(square);
            let across = [file - low[0], high[0] - file];
            let up = [rank - low[1], high[1] - rank];
            let images: [[usize; 2]; 8] = from_fn(|symmetry| {
                let x = across[symmetry & 1];
                let y = up[symmetry >> 1 & 1];
                if symmetry < 4 { [x, y] } else { [y, x] }
            });
            for half in 0..HASHES / 2 {
                let places = match is_tabled {
                    true => images.map(|[x, y]| PLACES[half][TABLED_SIDE * x + y]),
                    false => {
                        images.map(|[x, y]| scramble((1 << 31 | x << 16 | y) as u64 ^ salts[half]))
                    }
                };
                for index in [2 * half, 2 * half + 1] {
                    let label = scramble(labels[square][index]) | 1;
                    let terms = places.map(|place| place.wrapping_mul(label));
                    hashes[index] = from_fn(|i| hashes[index][i].wrapping_add(terms[i]));
                }
            }
        }
        // A sum does not depend on the order of the symmetries, and keeps more bits than a minimum.
        hashes.map(|hashes| scramble(hashes.into_iter().map(scramble).fold(0, u64::wrapping_add)))
    }

    /// Adds each leaf's label to its neighbour's and removes the leaf, as in the tree isomorphism test
    /// of Aho, Hopcroft and Ullman. Returns what is left: the cycles and the paths between them, or a
    /// tree's centre.
    fn fold_leaves<const HASHES: usize>(
        self,
        mut core: Bitboard<WORDS>,
        labels: &mut [Label<HASHES>],
    ) -> Bitboard<WORDS> {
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
