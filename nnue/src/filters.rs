//! The weights that a Clobber student shares across the board.
//!
//! Clobber is a sum of local fights, which are worth the same wherever they are. The engine has no
//! convolution, so the accumulator imitates one: each channel looks at the squares around its own *centre*,
//! and each run of channels that covers the board is one *filter*. The weights that a filter has in the same
//! place start equal, and learn from the sum of their gradients as well as from their own.

use crate::student::{FIRST, RowKind, Strip};
use crate::{Variant, factors};

/// A filter shares the weights of the squares up to this many files and ranks from its centre.
const REACH: usize = 3;
const SPAN: usize = 2 * REACH + 1;
/// A filter has a weight for each side's stone at each offset, a bias, and its weights in the first layer.
const STONE_WEIGHTS: usize = 2 * SPAN * SPAN;
const FILTER_WEIGHTS: usize = STONE_WEIGHTS + 1 + 2 * FIRST;

/// Returns which shared weight a channel has in a row of its strip, if any.
pub fn shared_weight(variant: Variant, channel: usize, row: usize) -> Option<usize> {
    if !variant.has_filters() {
        return None;
    }
    let squares = variant.squares();
    let within_filter = match Strip::row_kind(variant, row) {
        RowKind::Bias | RowKind::FirstLayer => STONE_WEIGHTS + row - factors::row_count(variant),
        RowKind::Feature | RowKind::Refinement => {
            let [files, ranks] = offset(variant, channel, row);
            let place = |offset: isize| REACH.checked_add_signed(offset).filter(|&at| at < SPAN);
            (row / squares * SPAN + place(ranks)?) * SPAN + place(files)?
        }
    };
    Some(channel / squares * FILTER_WEIGHTS + within_filter)
}

/// Returns the files and the ranks from a channel's centre to the square of a feature.
pub fn offset(variant: Variant, channel: usize, feature: usize) -> [isize; 2] {
    let [files, _] = variant.size();
    let [centre, square] = [channel, feature].map(|index| index % variant.squares());
    let difference = |to: usize, from: usize| to as isize - from as isize;
    [difference(square % files, centre % files), difference(square / files, centre / files)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_is_shared_at_the_same_offset_and_never_across_the_edge() {
        let shared = |channel, row| shared_weight(Variant::Clobber10, channel, row);
        // The stone is one file to the right of the centres a1 and e5.
        assert!(shared(0, 1).is_some());
        assert_eq!(shared(0, 1), shared(44, 45));
        // Another offset, the other side's stone and the next filter each have their own.
        assert!(
            [shared(0, 10), shared(0, 101), shared(100, 1)].iter().all(|&it| it != shared(0, 1))
        );
        // The square after j1 is a2, which is far away.
        assert_eq!(shared(9, 10), None);
        assert_eq!(shared_weight(Variant::Crazyhouse, 0, 1), None);
    }
}
