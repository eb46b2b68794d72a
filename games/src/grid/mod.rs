//! Bitboards and a rectangular board, for any game to build on. Squares count from a1 along each rank.
//!
//! ```
//! use sparring_games::grid::{Bitboard, Direction, Grid};
//!
//! let grid = Grid::<1>::new(5, 6);
//! let moved = grid.shift(Bitboard::only(0), Direction::Up);
//! assert_eq!(moved.squares().map(|square| grid.square_name(square)).collect::<Vec<_>>(), ["a2"]);
//! assert!(grid.shift(moved, Direction::Left).is_empty());
//! ```

mod bitboard;
pub(crate) mod fen;
mod moves;
mod notation;

use std::array::from_fn;
use std::sync::Arc;

use rand::Rng;
use rand::seq::SliceRandom;

pub use self::bitboard::Bitboard;
pub use self::moves::Direction;
pub(crate) use self::moves::GridMove;
pub(crate) use self::notation::why_illegal;
use sparring_errors::BadInput;

use crate::random::{Random, scramble};
use crate::{Diagram, Piece, Side, Symmetry, epd};

pub(crate) const MAX_SIDE: usize = 19;

/// A board of up to `64 * WORDS` squares.
#[derive(Clone, Debug)]
pub struct Grid<const WORDS: usize> {
    pub files: usize,
    pub ranks: usize,
    pub all: Bitboard<WORDS>,
    first_file: Bitboard<WORDS>,
    last_file: Bitboard<WORDS>,
    /// Each square's file and rank, to save a division.
    coordinates: Arc<[[u16; 2]]>,
    /// Where each square lands under each symmetry.
    images: Arc<[[u16; 8]]>,
    /// The Zobrist key of each square's image under each symmetry.
    keys: Arc<[[u64; 8]]>,
}

/// Who has a square in the usual layout, where a1 is black and colours alternate.
pub(crate) fn chequered_owner(file: usize, rank: usize) -> Side {
    if (file + rank).is_multiple_of(2) { Side::Black } else { Side::White }
}

impl<const WORDS: usize> Grid<WORDS> {
    /// # Panics
    /// If the board is empty, or has more than `64 * WORDS` squares.
    pub fn new(files: usize, ranks: usize) -> Self {
        let squares = 0..files * ranks;
        assert!(squares.end <= 64 * WORDS, "{files}x{ranks} needs a wider bitboard");
        let file = |file| squares.clone().filter(|square| square % files == file).collect();
        let symmetries = Symmetry::of_board(files, ranks);
        let image = |square, i: usize| symmetries[i % symmetries.len()].apply(square, files, ranks);
        let images: Arc<[[u16; 8]]> =
            squares.clone().map(|square| from_fn(|i| image(square, i) as u16)).collect();
        Self {
            files,
            ranks,
            all: squares.clone().collect(),
            first_file: file(0),
            last_file: file(files - 1),
            coordinates: squares
                .clone()
                .map(|at| [at % files, at / files].map(|x| x as u16))
                .collect(),
            keys: images.iter().map(|row| row.map(|square| scramble(square.into()))).collect(),
            images,
        }
    }

    pub fn squares(&self) -> usize {
        self.files * self.ranks
    }

    pub(crate) fn coordinates(&self, square: usize) -> [usize; 2] {
        self.coordinates[square].map(usize::from)
    }

    /// The squares from which a step in `direction` lands on `targets`.
    #[inline(always)]
    pub(crate) fn sources(
        &self,
        targets: Bitboard<WORDS>,
        direction: Direction,
    ) -> Bitboard<WORDS> {
        match direction {
            Direction::Up => targets >> self.files,
            Direction::Right => (targets - self.first_file) >> 1,
            Direction::Down => (targets << self.files) & self.all,
            Direction::Left => (targets - self.last_file) << 1,
        }
    }

    /// Each square moved one step, without those that leave the board.
    #[inline(always)]
    pub fn shift(&self, set: Bitboard<WORDS>, direction: Direction) -> Bitboard<WORDS> {
        self.sources(set, Direction::ALL[direction as usize ^ 2])
    }

    /// The squares next to any of these, orthogonally.
    #[inline(always)]
    pub fn neighbours(&self, of: Bitboard<WORDS>) -> Bitboard<WORDS> {
        use Direction::{Down, Left, Right, Up};
        self.sources(of, Up)
            | self.sources(of, Right)
            | self.sources(of, Down)
            | self.sources(of, Left)
    }

    /// The number of pairs of neighbours in `set`.
    pub(crate) fn pairs(&self, set: Bitboard<WORDS>) -> usize {
        let towards = |direction| (set & self.sources(set, direction)).len();
        towards(Direction::Up) + towards(Direction::Right)
    }

    /// All of `within` that is connected to `seeds`.
    pub fn flood(&self, mut seeds: Bitboard<WORDS>, within: Bitboard<WORDS>) -> Bitboard<WORDS> {
        loop {
            let reached = (self.neighbours(seeds) & within) - seeds;
            if reached.is_empty() {
                return seeds;
            }
            seeds = seeds | reached;
        }
    }

    /// The connected parts of `stones`.
    pub fn groups(&self, mut stones: Bitboard<WORDS>) -> impl Iterator<Item = Bitboard<WORDS>> {
        std::iter::from_fn(move || {
            let group = self.flood(Bitboard::only(stones.squares().next()?), stones);
            stones = stones - group;
            Some(group)
        })
    }

    /// Calls `found` with every step from `movers` onto `targets`.
    pub(crate) fn steps(
        &self,
        movers: Bitboard<WORDS>,
        targets: Bitboard<WORDS>,
        mut found: impl FnMut(GridMove),
    ) {
        for direction in Direction::ALL {
            let origins = movers & self.sources(targets, direction);
            origins.squares().for_each(|from| found(GridMove { from: from as u16, direction }));
        }
    }

    /// The squares that a step leaves and reaches.
    pub(crate) fn ends(&self, step: GridMove) -> (usize, usize) {
        let from = usize::from(step.from);
        match step.direction {
            Direction::Up => (from, from + self.files),
            Direction::Right => (from, from + 1),
            Direction::Down => (from, from - self.files),
            Direction::Left => (from, from - 1),
        }
    }

    /// Where `square` lands under `symmetry`.
    pub fn image(&self, square: usize, symmetry: Symmetry) -> usize {
        self.images[square][symmetry.index()].into()
    }

    pub fn transform(&self, set: Bitboard<WORDS>, symmetry: Symmetry) -> Bitboard<WORDS> {
        set.squares().map(|square| self.image(square, symmetry)).collect()
    }

    #[inline(always)]
    pub(crate) fn transform_step(&self, step: GridMove, symmetry: Symmetry) -> GridMove {
        let from = self.image(step.from.into(), symmetry) as u16;
        GridMove { from, direction: step.direction.transform(symmetry) }
    }

    /// Hashes sets of squares, each with what stands on them, under each of the game's `symmetries` at
    /// once, and returns the least hash with its symmetry.
    pub fn canonical(
        &self,
        contents: impl IntoIterator<Item = (Bitboard<WORDS>, u16)>,
        symmetries: &[Symmetry],
    ) -> (u64, Symmetry) {
        let mut hashes = [0u64; 8];
        for (set, content) in contents {
            let mut sums = [0u64; 8];
            set.squares().for_each(|square| {
                for (sum, key) in sums.iter_mut().zip(self.keys[square]) {
                    *sum = sum.wrapping_add(key);
                }
            });
            let factor = scramble(!u64::from(content)) | 1;
            hashes = from_fn(|i| hashes[i].wrapping_add(sums[i].wrapping_mul(factor)));
        }
        let least = symmetries.iter().copied().min_by_key(|symmetry| hashes[symmetry.index()]);
        let least = least.unwrap_or(Symmetry::IDENTITY);
        (scramble(hashes[least.index()]), least)
    }

    /// The square's name, such as `a1`.
    pub fn square_name(&self, square: usize) -> String {
        format!("{}{}", char::from(b'a' + (square % self.files) as u8), square / self.files + 1)
    }

    pub(crate) fn uci(&self, step: GridMove) -> String {
        let (from, to) = self.ends(step);
        self.square_name(from) + &self.square_name(to)
    }

    /// White's squares in the usual layout.
    pub(crate) fn chequered(&self) -> Bitboard<WORDS> {
        let owner = |square| chequered_owner(square % self.files, square / self.files);
        self.all.squares().filter(|&square| owner(square) == Side::White).collect()
    }

    /// A random half of the squares; an odd one goes either way.
    pub(crate) fn random_half(&self, random: &mut Random) -> Bitboard<WORDS> {
        let mut squares: Vec<usize> = self.all.squares().collect();
        squares.shuffle(random);
        let half = (squares.len() + random.random_range(0..2)) / 2;
        squares.into_iter().take(half).collect()
    }

    /// Reads a FEN of this size, with the squares of each side.
    pub(crate) fn parse_fen(
        &self,
        text: &str,
    ) -> Result<(Diagram, [Bitboard<WORDS>; 2]), BadInput> {
        let diagram = fen::parse(text)?;
        fen::check_size(&diagram, self.files, self.ranks).map_err(|e| e.at(epd::quote(text)))?;
        let sides = [Side::White, Side::Black].map(|side| {
            let owned = |&at: &usize| diagram.squares[at].is_some_and(|piece| piece.side == side);
            self.all.squares().filter(owned).collect()
        });
        Ok((diagram, sides))
    }

    /// The FEN of a smaller board's stones in the middle of this one, turned if they only fit so.
    pub(crate) fn centred(&self, text: &str) -> Option<String> {
        let small = fen::parse(text).ok()?;
        let is_turned = small.files > self.files || small.ranks > self.ranks;
        let turn = |[x, y]: [usize; 2]| if is_turned { [y, x] } else { [x, y] };
        let [files, ranks] = turn([small.files, small.ranks]);
        let corner =
            self.ranks.checked_sub(ranks)? / 2 * self.files + self.files.checked_sub(files)? / 2;
        let mut squares = vec![None; self.squares()];
        for (square, &piece) in small.squares.iter().enumerate() {
            let [file, rank] = turn([square % small.files, square / small.files]);
            squares[corner + rank * self.files + file] = piece;
        }
        Some(fen::write(&Diagram { files: self.files, ranks: self.ranks, squares, ..small }))
    }

    /// Shows the stones of the mover and of the other side, each with its height.
    pub fn diagram(
        &self,
        mover: Side,
        [own, opposing]: [Bitboard<WORDS>; 2],
        height: impl Fn(usize) -> u16,
    ) -> Diagram {
        let piece = |square| {
            let side = if own.contains(square) { mover } else { !mover };
            (own | opposing).contains(square).then(|| Piece::stones(side, height(square)))
        };
        let squares = self.all.squares().map(piece).collect();
        Diagram { files: self.files, ranks: self.ranks, squares, pockets: Vec::new(), mover }
    }
}
