//! What Fairy-Stockfish feeds an NNUE, and how it weighs the answer.
//!
//! Its inputs are HalfKAv2: each side sees the board from its own end, and every piece is one feature
//! in a block of weights that the square of that side's king chooses. Clobber has a single block.

use arrayvec::ArrayVec;
use sparring_games::Symmetry;

use crate::Variant;
use crate::board::{Board, KING, Kind, POCKET_SIZE, POCKETS};

/// The two kings share the last plane.
pub const PLANES: usize = 2 * KING + 1;
/// In Crazyhouse, the features of pieces in hand follow this many for the board.
pub const BOARD_FEATURES: usize = PLANES * 64;
/// The largest block, which is that of Crazyhouse.
pub const MOST_FEATURES: usize = BOARD_FEATURES + POCKETS * POCKET_SIZE;
const MOST_ACTIVE: usize = 64 + POCKETS * POCKET_SIZE;

pub fn blocks(variant: Variant) -> usize {
    if variant == Variant::Crazyhouse { 64 } else { 1 }
}

pub fn block_size(variant: Variant) -> usize {
    if variant == Variant::Crazyhouse { MOST_FEATURES } else { 2 * variant.squares() }
}

/// A position as one side sees it.
#[derive(Clone, Debug)]
pub struct View {
    /// The square of that side's king, or 0 in Clobber.
    pub king: usize,
    /// The active features within the king's block.
    pub features: ArrayVec<u16, MOST_ACTIVE>,
}

impl View {
    /// Returns the mover's view and then the opponent's, of the board under `symmetry`.
    pub fn both(board: Board<'_>, symmetry: Symmetry) -> [Self; 2] {
        let [files, ranks] = board.variant.size();
        let mut views = [const { Self { king: 0, features: ArrayVec::new_const() } }; 2];
        for (square, kind) in board.pieces() {
            let square = symmetry.apply(square, files, ranks);
            let from_other_end = (ranks - 1 - square / files) * files + square % files;
            views[0].place(kind, square, files * ranks);
            views[1].place(kind.swapped(), from_other_end, files * ranks);
        }
        for (kind, count) in board.pockets() {
            views[0].hold(kind, count);
            views[1].hold(kind.swapped(), count);
        }
        views
    }

    fn place(&mut self, kind: Kind, square: usize, squares: usize) {
        if kind.role() == KING && !kind.is_opposing() {
            self.king = square;
        }
        self.features.push((kind.0.min(PLANES - 1) * squares + square) as u16);
    }

    /// A pocket is counted in unary: its third piece activates a third feature.
    fn hold(&mut self, kind: Kind, count: usize) {
        let first = BOARD_FEATURES + kind.0 * POCKET_SIZE;
        self.features.extend((first..first + count).map(|feature| feature as u16));
    }
}

/// The factors by which the engine multiplies an NNUE's two terms. They depend on the material on the
/// board, in a way that was tuned for chess. The student is trained through them, so that the engine
/// searches with the teacher's value whatever the material.
#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    pub linear: f32,
    pub layers: f32,
}

impl Scaling {
    /// This follows `Eval::evaluate` and `NNUE::evaluate` in the engine's source.
    pub fn of(board: Board<'_>) -> Self {
        /// The middlegame value of each role, for the engine's "non-pawn material".
        const CHESS_VALUES: [i32; 6] = [0, 781, 825, 1276, 2538, 0];
        const STONE_VALUE: i32 = 300;
        let mut material = [0; 2];
        let mut pawns = 0;
        for (_, kind) in board.pieces() {
            let own = &mut material[usize::from(kind.is_opposing())];
            match (board.variant, kind.role()) {
                (Variant::Crazyhouse, 0) => pawns += 1,
                (Variant::Crazyhouse, role) => *own += CHESS_VALUES[role],
                _ => *own += STONE_VALUE,
            }
        }
        let scale = (903 + 32 * pawns + 32 * (material[0] + material[1]) / 1024) as f32 / 1024.0;
        let is_level = (material[0] - material[1]).abs() <= CHESS_VALUES[2] - CHESS_VALUES[1];
        let shift = if is_level { 7.0 / 128.0 } else { 0.0 };
        Self { linear: scale * (1.0 - shift), layers: scale * (1.0 + shift) }
    }
}
