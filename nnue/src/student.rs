//! The NNUE in floating point, and its forward pass in the plainest form.

use std::cmp::Ordering;
use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use rand::Rng;
use serde::{Deserialize, Serialize};
use sparring_games::{Symmetry, random};

use crate::board::Board;
use crate::features::{self, MOST_FEATURES, Scaling, View};
use crate::{Cost, Variant, factors, filters};

/// The engine fixes the sizes of the layers: two accumulators of this width, then 16, 32 and 1.
pub const WIDTH: usize = 512;
pub const FIRST: usize = 16;
pub const SECOND: usize = 32;
/// The accumulator is cut into strips of this many channels, which are trained independently.
pub const STRIP: usize = 32;

/// The engine stores an activation of 1 as this integer, and the accumulator's weights in the same steps.
pub const ACTIVATION_SCALE: f32 = 127.0;
/// The engine stores a hidden layer's weights as multiples of one over this number, in a signed byte.
pub const WEIGHT_SCALE: f32 = 64.0;
pub const WEIGHT_LIMIT: f32 = 127.0 / WEIGHT_SCALE;

/// One number for each channel of a strip. It lies on whole cache lines.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [f32; STRIP]);

#[derive(Clone, Debug, PartialEq)]
pub struct Student {
    pub variant: Variant,
    pub history: History,
    /// The channels of any strips that are missing at the end are zero.
    pub(crate) strips: Vec<Strip>,
    pub(crate) head: Box<Head>,
}

/// What has gone into a student.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The fingerprint of the teacher's weights.
    pub teacher: u32,
    /// The labels of the students that it was started from.
    pub inherited: Cost,
    /// The labels in its own folder, when it was last trained.
    pub labels: Cost,
    /// The samples that it has been trained on, with those of the students that it was started from.
    pub samples: u64,
    /// The processor time spent on training in that folder, in seconds.
    pub training_seconds: f64,
    /// The mean difference from the teacher's expected score, on games that were never trained on.
    pub held_out_error: Option<f32>,
}

impl History {
    /// Adds up the labels that the student and its forerunners have learned from.
    pub fn all_labels(&self) -> Cost {
        self.inherited + self.labels
    }
}

/// All the weights that touch some channels of the accumulator.
#[derive(Clone, Debug, PartialEq)]
pub struct Strip {
    /// The rows of [`factors`], then the accumulator's bias, and then the first layer's weights: one
    /// row for each of its outputs from the mover's accumulator, and as many from the opponent's.
    pub rows: Vec<Row>,
}

/// What a row of a strip holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowKind {
    /// These are a feature's own weights. They come first, so the row has the feature's number.
    Feature,
    /// These are added to a feature's own weights, for some squares of the king.
    Refinement,
    Bias,
    FirstLayer,
}

/// All that follows the products of the first layer, and the linear term.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Head {
    pub first_bias: [f32; FIRST],
    /// These are indexed by input, and then by output.
    pub second_weights: [[f32; SECOND]; FIRST],
    pub second_bias: [f32; SECOND],
    pub output_weights: [f32; SECOND],
    pub output_bias: f32,
    /// A value for each feature, whatever the king's square. The engine calls this term PSQT.
    pub linear: [f32; MOST_FEATURES],
}

impl Strip {
    pub fn row_count(variant: Variant) -> usize {
        factors::row_count(variant) + 1 + 2 * FIRST
    }

    pub fn row_kind(variant: Variant, row: usize) -> RowKind {
        match row.cmp(&factors::row_count(variant)) {
            Ordering::Less if row < features::block_size(variant) => RowKind::Feature,
            Ordering::Less => RowKind::Refinement,
            Ordering::Equal => RowKind::Bias,
            Ordering::Greater => RowKind::FirstLayer,
        }
    }

    pub fn bias_row(&self) -> usize {
        self.rows.len() - 2 * FIRST - 1
    }

    /// `side` is 0 for the mover's accumulator, and 1 for the opponent's.
    pub fn first_layer_row(&self, side: usize, output: usize) -> usize {
        self.bias_row() + 1 + side * FIRST + output
    }

    /// Returns the accumulator's bias, as the engine will have it.
    #[inline(always)]
    pub fn bias(&self) -> Row {
        self.rows[self.bias_row()].rounded_for_accumulator()
    }

    /// Returns the weights of a feature of a mirrored view, as the engine will have them.
    pub fn feature(&self, variant: Variant, king: usize, feature: usize) -> Row {
        let mut sum = Row::zeroed();
        for row in factors::rows(variant, king, feature) {
            sum.add(&self.rows[row]);
        }
        sum.rounded_for_accumulator()
    }
}

impl Head {
    /// Returns all its numbers, as one list.
    pub fn weights(&self) -> &[f32] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    pub fn weights_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }
}

impl Row {
    /// The channels of a filter all round the same way, so their errors would add up unless it learns with them.
    #[inline(always)]
    pub fn rounded_for_accumulator(self) -> Self {
        Self(self.0.map(|weight| (weight * ACTIVATION_SCALE).round_ties_even() / ACTIVATION_SCALE))
    }

    fn add(&mut self, other: &Self) {
        for channel in 0..STRIP {
            self.0[channel] += other.0[channel];
        }
    }
}

/// Returns the nearest weight that a hidden layer of the engine can have. The student always computes
/// with these, so that it learns to make up for the rounding.
#[inline(always)]
pub fn rounded(weight: f32) -> f32 {
    (weight * WEIGHT_SCALE).round_ties_even() / WEIGHT_SCALE
}

/// The activation of every layer.
fn clipped_relu(input: f32) -> f32 {
    input.clamp(0.0, 1.0)
}

impl Student {
    /// Returns an untrained student. Rows that only refine a feature start at zero.
    pub fn new(variant: Variant) -> Self {
        let random = &mut random::stream(0, "student", &[]);
        let mut within = |limit: f32| random.random_range(-1.0..1.0) * limit;
        let mut shared = HashMap::new();
        let mut strips = Vec::new();
        for first_channel in (0..WIDTH).step_by(STRIP) {
            let mut strip = Strip { rows: vec![Row::zeroed(); Strip::row_count(variant)] };
            for (row, weights) in strip.rows.iter_mut().enumerate() {
                for (channel, weight) in (first_channel..).zip(&mut weights.0) {
                    let Some(spread) = initial_spread(variant, row, channel) else { continue };
                    let drawn = within(spread);
                    *weight = match filters::shared_weight(variant, channel, row) {
                        Some(index) => *shared.entry(index).or_insert(drawn),
                        None => drawn,
                    };
                }
            }
            strips.push(strip);
        }
        // These biases put the hidden layers inside the range in which their activations have a slope.
        let mut head = Box::new(Head::zeroed());
        head.first_bias.fill(0.25);
        head.second_bias.fill(0.25);
        head.second_weights.as_flattened_mut().fill_with(|| within(0.3));
        head.output_weights.fill_with(|| within(0.3));
        Self { variant, history: History::default(), strips, head }
    }

    /// Returns the logit of the mover's expected score, as the engine's search will have it.
    pub(crate) fn evaluate(&self, board: Board<'_>) -> f32 {
        let Self { variant, strips, head, .. } = self;
        let views = View::both(board, Symmetry::IDENTITY);
        let mut first = head.first_bias;
        let mut linear = [0.0; 2];
        for (side, view) in views.into_iter().enumerate() {
            let View { king, features } = factors::mirrored(*variant, view);
            linear[side] = features.iter().map(|&it| head.linear[usize::from(it)]).sum();
            for strip in strips {
                let mut accumulator = strip.bias();
                for &feature in &features {
                    accumulator.add(&strip.feature(*variant, king, feature.into()));
                }
                for (output, sum) in first.iter_mut().enumerate() {
                    let weights = strip.rows[strip.first_layer_row(side, output)].0.map(rounded);
                    *sum += dot(&accumulator.0.map(clipped_relu), &weights);
                }
            }
        }
        let second: [f32; SECOND] = std::array::from_fn(|output| {
            let weights = head.second_weights.map(|weights| rounded(weights[output]));
            head.second_bias[output] + dot(&first.map(clipped_relu), &weights)
        });
        let layers = head.output_bias + dot(&second.map(clipped_relu), &head.output_weights);
        let scaling = Scaling::of(board);
        scaling.layers * layers + scaling.linear * (linear[0] - linear[1]) / 2.0
    }
}

/// Returns how far from zero a channel's weight in a row of its strip starts at most, unless it starts at zero.
fn initial_spread(variant: Variant, row: usize, channel: usize) -> Option<f32> {
    match Strip::row_kind(variant, row) {
        // A filter starts on its centre and the four squares beside it.
        RowKind::Feature if variant.has_filters() => {
            let [files, ranks] = filters::offset(variant, channel, row);
            (files.abs() + ranks.abs() <= 1).then_some(0.5)
        }
        RowKind::Feature | RowKind::FirstLayer => Some(0.05),
        RowKind::Refinement | RowKind::Bias => None,
    }
}

#[inline(always)]
pub fn dot<const N: usize>(left: &[f32; N], right: &[f32; N]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}
