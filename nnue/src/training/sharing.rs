//! Trains the weights that [filters](crate::filters) share.

use rayon::prelude::*;

use super::adam::{Adam, Step};
use super::strip::StripTrainer;
use crate::Student;
use crate::filters::shared_weight;
use crate::student::{RowKind, STRIP, Strip};

/// Beside the changes that it shares, each weight learns on its own at this share of the learning rate.
const OWN_RATE: f32 = 0.03;

/// A shared weight of the first layer enters its sum once for each square, so it learns at this share of the
/// rate. At the full rate, one student in four has its first layer driven beyond the clipping for good.
const FIRST_LAYER_RATE: f32 = 0.05;

/// One weight of a strip, and the shared weight that it follows.
struct Tie {
    strip: usize,
    row: usize,
    channel: usize,
    shared: usize,
    /// The weight takes this share of the shared weight's changes.
    rate: f32,
}

/// A shared weight is not stored. Its changes are added to every weight that is tied to it.
pub struct Sharing {
    ties: Vec<Tie>,
    adam: Adam,
    weights: usize,
}

impl Sharing {
    /// Returns `None` if the student shares no weights.
    pub fn new(student: &Student) -> Option<Self> {
        if !student.variant.has_filters() {
            return None;
        }
        let mut ties = Vec::new();
        for strip in 0..student.strips.len() {
            for row in 0..Strip::row_count(student.variant) {
                let is_first_layer = Strip::row_kind(student.variant, row) == RowKind::FirstLayer;
                let rate = if is_first_layer { FIRST_LAYER_RATE } else { 1.0 };
                ties.extend((0..STRIP).filter_map(|channel| {
                    let shared = shared_weight(student.variant, strip * STRIP + channel, row)?;
                    Some(Tie { strip, row, channel, shared, rate })
                }));
            }
        }
        let weights = 1 + ties.iter().map(|tie| tie.shared).max()?;
        Some(Self { ties, adam: Adam::new(weights), weights })
    }

    /// Changes the `strips` by the gradients that their `trainers` hold, and clears those.
    pub fn update(&mut self, strips: &mut [Strip], trainers: &mut [StripTrainer], step: Step) {
        let mut gradients = vec![0.0; self.weights];
        for &Tie { strip, row, channel, shared, .. } in &self.ties {
            gradients[shared] += trainers[strip].gradient[row].0[channel];
        }
        let mut changes = vec![0.0; self.weights];
        self.adam.update(&mut changes, &mut gradients, step, f32::INFINITY);
        for &Tie { strip, row, channel, shared, rate } in &self.ties {
            strips[strip].rows[row].0[channel] += rate * changes[shared];
        }
        let own_step = Step { learning_rate: OWN_RATE * step.learning_rate, ..step };
        let strips = trainers.par_iter_mut().zip(strips);
        strips.for_each(|(trainer, strip)| trainer.update(strip, own_step));
    }
}
