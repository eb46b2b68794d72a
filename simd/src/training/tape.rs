//! The forward pass records each operation and its result on a tape, which the backward pass reads in reverse.

use std::ops::Range;

use rustc_hash::FxHashMap;
use sparring_games::Shape;
use sparring_network::{Architecture, Conv, Linear};

use super::batch_norm::Statistics;
use crate::tensor::{Aligned, Tensor};
use crate::tiling::Tiling;

/// What the passes of one architecture on one size of board share.
pub struct Layout {
    pub architecture: Architecture,
    pub shape: Shape,
    pub tiling: Tiling,
    /// Where each tensor lies in the weights.
    pub ranges: FxHashMap<String, Range<usize>>,
    /// How many of the weights are batch norm's running means and variances.
    pub statistics: usize,
}

impl Layout {
    pub fn new(architecture: Architecture, shape: Shape) -> Self {
        let ranges = architecture.parameters().into_iter().map(|part| (part.name, part.range));
        let statistics = architecture.size() - architecture.trainable();
        Self {
            architecture,
            shape,
            tiling: Tiling::new(&shape),
            ranges: ranges.collect(),
            statistics,
        }
    }

    pub fn range(&self, layer: &str, tensor: &str) -> Range<usize> {
        self.ranges[&format!("{layer}.{tensor}")].clone()
    }
}

/// An index in [`Tape::values`].
pub type Id = usize;
pub const PLANES: Id = 0;

/// The operation that made a value from the value `input`.
pub struct Step {
    pub input: Id,
    pub operation: Operation,
}

pub enum Operation {
    ConvRelu { layer: Conv, skip: Option<Id>, convolved: Tensor, statistics: Box<Statistics> },
    Linear(Linear),
    Relu,
    GlobalPool,
}

pub struct Tape<'a> {
    pub network: &'a Layout,
    pub weights: &'a [f32],
    pub actions: &'a [u16],
    /// The planes, and then what each of the `steps` made.
    pub values: Vec<Tensor>,
    pub steps: Vec<Step>,
    /// The gradient and then the batch's statistics, laid out as the weights.
    pub result: Vec<f32>,
    pub scratch: Aligned,
}

impl<'a> Tape<'a> {
    pub fn tensor(&self, layer: &str, tensor: &str) -> &'a [f32] {
        &self.weights[self.network.range(layer, tensor)]
    }

    /// Stores `numbers`, less any padding, at a tensor's place in the `result`.
    pub fn write(&mut self, layer: &str, tensor: &str, numbers: &[f32]) {
        let part = &mut self.result[self.network.range(layer, tensor)];
        part.copy_from_slice(&numbers[..part.len()]);
    }
}
