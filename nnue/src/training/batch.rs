//! The positions of one training step, laid out for the strips.

use std::ops::Range;

use rayon::prelude::*;
use sparring_games::Symmetry;

use crate::board::Board;
use crate::features::{Scaling, View};
use crate::{Variant, factors};

/// A labelled position, and the symmetry under which it is shown.
#[derive(Clone, Copy)]
pub struct Drawn<'a> {
    pub board: Board<'a>,
    pub logit: f32,
    pub symmetry: Symmetry,
}

pub struct Batch {
    pub samples: Vec<Sample>,
    /// Both views of every sample, sorted by their king. A strip then adds up the rows of each king's
    /// features once, and has them in its cache while it needs them.
    pub views: Vec<SortedView>,
    features: Vec<u16>,
}

pub struct Sample {
    /// The teacher's value.
    pub logit: f32,
    pub scaling: Scaling,
    /// Where the mover's view and the opponent's are among the sorted ones.
    pub views: [usize; 2],
}

/// Every strip reads all of these twice, so the fields are small.
pub struct SortedView {
    pub sample: u32,
    /// This is 0 for the mover, and 1 for the opponent.
    pub side: u8,
    pub king: u8,
    features: Range<u32>,
}

impl Batch {
    pub fn new(variant: Variant, drawn: &[Drawn<'_>]) -> Self {
        let prepare = |&Drawn { board, logit, symmetry }: &Drawn<'_>| {
            let views = View::both(board, symmetry).map(|view| factors::mirrored(variant, view));
            (Sample { logit, scaling: Scaling::of(board), views: [0; 2] }, views)
        };
        let (samples, views): (Vec<_>, Vec<_>) = drawn.par_iter().map(prepare).unzip();
        let views = views.as_flattened();
        let mut order: Vec<usize> = (0..views.len()).collect();
        order.sort_by_cached_key(|&index| views[index].king);

        let mut batch = Self { samples, views: Vec::new(), features: Vec::new() };
        for index in order {
            let sample = index / 2;
            let side = index % 2;
            let start = batch.features.len() as u32;
            batch.features.extend_from_slice(&views[index].features);
            batch.samples[sample].views[side] = batch.views.len();
            batch.views.push(SortedView {
                sample: sample as u32,
                side: side as u8,
                king: views[index].king as u8,
                features: start..batch.features.len() as u32,
            });
        }
        batch
    }

    #[inline(always)]
    pub fn features(&self, view: &SortedView) -> &[u16] {
        &self.features[view.features.start as usize..view.features.end as usize]
    }

    /// Yields the views of each king's square in turn.
    #[inline(always)]
    pub fn by_king(&self) -> impl Iterator<Item = &[SortedView]> {
        self.views.chunk_by(|one, next| one.king == next.king)
    }
}
