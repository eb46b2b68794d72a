//! Takes whole boards to Winograd's points and back.
//!
//! The points of a few positions lie in slots. A slot is one point's matrix of `[positions, tiles,
//! channels]`, so that a convolution is a matrix product for each slot.

use rten_simd::Isa;
use sparring_games::Shape;

use crate::tensor::{Aligned, LANES};
use crate::tiles::{Axis, Strides};
use crate::winograd::kernel_transform;

/// How a board is cut into tiles.
#[derive(Clone, Copy)]
pub struct Tiling {
    ranks: Axis,
    files: Axis,
}

impl Tiling {
    pub fn new(shape: &Shape) -> Self {
        Self { ranks: Axis::new(shape.ranks), files: Axis::new(shape.files) }
    }

    pub fn tiles(self) -> usize {
        self.ranks.tiles * self.files.tiles
    }

    /// Returns the number of Winograd points in a tile.
    pub fn points(self) -> usize {
        self.ranks.points * self.files.points
    }

    /// Returns the kernel transform `G ⊗ G`: a factor for each point and tap. A 1×1 kernel has one point.
    pub fn shares(self, kernel: usize) -> Vec<Vec<f32>> {
        if kernel == 1 {
            return vec![vec![1.0]];
        }
        let by_file = kernel_transform(self.files.points);
        let outer = |rank: [f32; 3]| {
            by_file.iter().map(move |file| rank.map(|r| file.map(|f| r * f)).concat())
        };
        kernel_transform(self.ranks.points).into_iter().flat_map(outer).collect()
    }

    /// Divides `scratch` into a transform's buffers and the `slots`, each of which holds `positions` of at most
    /// `widest` channels.
    pub fn transform(
        self,
        scratch: &mut Aligned,
        [slots, positions, widest]: [usize; 3],
    ) -> (Transform<'_>, &mut [f32]) {
        // The extra line keeps the slots from competing for the same sets of the cache.
        let slot = positions * self.tiles() * widest + LANES;
        let halfway_len = self.ranks.squares * self.files.all_points() * widest;
        let needed = widest + halfway_len + slots * slot;
        if scratch.len() < needed {
            *scratch = Aligned::zeros(needed);
        }
        let (zeros, rest) = scratch.split_at_mut(widest);
        let (halfway, slots) = rest.split_at_mut(halfway_len);
        zeros.fill(0.0);
        (Transform { tiling: self, slot, zeros, halfway }, slots)
    }
}

pub struct Transform<'a> {
    tiling: Tiling,
    /// The distance between two slots.
    pub slot: usize,
    zeros: &'a [f32],
    /// One position that is transformed along its files, but not along its ranks.
    halfway: &'a mut [f32],
}

impl Transform<'_> {
    /// Puts the points of an input `board`, or of an output's `GRADIENT`, at `place` in each slot.
    #[inline(always)]
    pub fn fill_slots<const GRADIENT: bool>(
        &mut self,
        isa: impl Isa,
        board: &[f32],
        (slots, place): (&mut [f32], usize),
    ) {
        let at @ Layout { ranks, files, width, .. } = self.layout(board);
        let zeros = &self.zeros[..width];
        for rank in 0..ranks.squares {
            let [squares, points] = at.along_files(rank);
            files.to_points::<GRADIENT>(isa, (board, squares), (self.halfway, points), zeros);
        }
        for file in at.file_points() {
            let [squares, points] = at.along_ranks(place, file);
            ranks.to_points::<GRADIENT>(isa, (self.halfway, squares), (slots, points), zeros);
        }
    }

    /// Writes the output `board` whose points are at `place` in each slot.
    #[inline(always)]
    pub fn fill_board(
        &mut self,
        isa: impl Isa,
        (slots, place): (&[f32], usize),
        board: &mut [f32],
    ) {
        let at @ Layout { ranks, files, width, .. } = self.layout(board);
        for file in at.file_points() {
            let [squares, points] = at.along_ranks(place, file);
            ranks.to_squares(isa, (slots, points), (self.halfway, squares), width);
        }
        for rank in 0..ranks.squares {
            let [squares, points] = at.along_files(rank);
            files.to_squares(isa, (self.halfway, points), (board, squares), width);
        }
    }

    #[inline(always)]
    fn layout(&self, board: &[f32]) -> Layout {
        let Tiling { ranks, files } = self.tiling;
        Layout {
            ranks,
            files,
            slot: self.slot,
            width: board.len() / (ranks.squares * files.squares),
        }
    }
}

/// Where the lines of a board lie, as squares and as points.
#[derive(Clone, Copy)]
struct Layout {
    ranks: Axis,
    files: Axis,
    slot: usize,
    width: usize,
}

impl Layout {
    /// Returns the strides of one rank, in a position's board and in the `halfway` buffer.
    #[inline(always)]
    fn along_files(self, rank: usize) -> [Strides; 2] {
        let Self { files, width, .. } = self;
        let start = rank * files.all_points() * width;
        [
            Strides::squares(rank * files.squares * width, width),
            Strides { start, entry: width, tile: files.points * width },
        ]
    }

    /// Yields each tile along the files, with each of its points.
    #[inline(always)]
    fn file_points(self) -> impl Iterator<Item = (usize, usize)> {
        let Axis { tiles, points, .. } = self.files;
        (0..tiles).flat_map(move |tile| (0..points).map(move |point| (tile, point)))
    }

    /// Returns the strides of one of [`Self::file_points`], in `halfway` and at `place` in the slots.
    #[inline(always)]
    fn along_ranks(self, place: usize, (tile, point): (usize, usize)) -> [Strides; 2] {
        let Self { ranks, files, slot, width } = self;
        let start = point * slot + (place * ranks.tiles * files.tiles + tile) * width;
        [
            Strides::squares((tile * files.points + point) * width, files.all_points() * width),
            Strides { start, entry: files.points * slot, tile: files.tiles * width },
        ]
    }
}
