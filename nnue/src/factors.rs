//! The student's weights for the engine's features.
//!
//! Most pairs of a king's square and a piece are too rare to learn one by one. So in Crazyhouse the
//! weight of a feature is a sum of rows that many features share: one for the piece on its square, one
//! for that with the king in a region (a *king bucket*), and one for the piece at its offset from the
//! king. A view is also mirrored, so that its king is on the files e to h.

use arrayvec::ArrayVec;

use crate::Variant;
use crate::features::{self, BOARD_FEATURES, MOST_FEATURES, PLANES, View};

const KING_BUCKETS: usize = 8;
/// A piece is from seven files left of such a king to three right of it, and within seven ranks.
const FILE_OFFSETS: usize = 11;
const RANK_OFFSETS: usize = 15;
const FIRST_BUCKET_ROW: usize = MOST_FEATURES;
const FIRST_OFFSET_ROW: usize = FIRST_BUCKET_ROW + KING_BUCKETS * MOST_FEATURES;

pub fn row_count(variant: Variant) -> usize {
    match variant {
        Variant::Crazyhouse => FIRST_OFFSET_ROW + PLANES * RANK_OFFSETS * FILE_OFFSETS,
        Variant::Clobber | Variant::Clobber10 => features::block_size(variant),
    }
}

/// Returns the view in the mirror image that the student learns.
pub fn mirrored(variant: Variant, mut view: View) -> View {
    if variant == Variant::Crazyhouse && view.king % 8 < 4 {
        view.king ^= 7;
        for feature in &mut view.features {
            *feature ^= if usize::from(*feature) < BOARD_FEATURES { 7 } else { 0 };
        }
    }
    view
}

/// Returns the rows that add up to the weights of a feature of a [`mirrored`] view. The first has the
/// feature's own number.
#[inline(always)]
pub fn rows(variant: Variant, king: usize, feature: usize) -> ArrayVec<usize, 3> {
    let mut rows = ArrayVec::new();
    rows.push(feature);
    if variant != Variant::Crazyhouse {
        return rows;
    }
    rows.push(FIRST_BUCKET_ROW + king_bucket(king) * MOST_FEATURES + feature);
    if feature < BOARD_FEATURES {
        let plane = feature / 64;
        let rank_offset = feature % 64 / 8 + 7 - king / 8;
        let file_offset = feature % 8 + 7 - king % 8;
        let offset = rank_offset * FILE_OFFSETS + file_offset;
        rows.push(FIRST_OFFSET_ROW + plane * RANK_OFFSETS * FILE_OFFSETS + offset);
    }
    rows
}

/// The regions are smallest on the first rank, where a king mostly is.
#[inline(always)]
fn king_bucket(king: usize) -> usize {
    let file = king % 8 - 4;
    match king / 8 {
        0 => file,
        1 => 4 + file / 2,
        2 => 6,
        _ => 7,
    }
}
