//! Backpropagation. The forward pass keeps each result and notes each step on a tape, which is then
//! read backwards.

mod backward;
mod batch_norm;
mod forward;
mod weight_gradient;

use std::ops::Range;

use rustc_hash::FxHashMap;
use sparring_games::Shape;
use sparring_network::{Architecture, Conv, Heads, Linear};

use self::batch_norm::Statistics;
use crate::tensor::{Aligned, Tensor};
use crate::tiling::Tiling;

/// Works out the gradients of one architecture on one size of board.
pub struct SimdBackprop {
    architecture: Architecture,
    shape: Shape,
    tiling: Tiling,
    /// Where each tensor lies in the weights.
    ranges: FxHashMap<String, Range<usize>>,
    size: usize,
}

/// Both parts together are laid out as the weights.
pub struct Gradient {
    pub trainable: Vec<f32>,
    /// The batch's means and unbiased variances, for batch norm's running ones.
    pub statistics: Vec<f32>,
}

impl SimdBackprop {
    pub fn new(architecture: Architecture, shape: Shape) -> Self {
        let ranges = architecture.parameters().into_iter().map(|part| (part.name, part.range));
        let (tiling, size) = (Tiling::new(&shape), architecture.size());
        Self { architecture, shape, tiling, ranges: ranges.collect(), size }
    }

    /// `weights` are the trainable ones. `inputs` are the positions' planes, and `actions` has equally
    /// many for each position. `loss` is given each head by rows, with a column for each of those actions,
    /// and returns the gradient of each.
    pub fn gradient<E>(
        &self,
        weights: &[f32],
        inputs: &[u8],
        actions: &[u16],
        loss: impl FnOnce(Heads<Vec<f32>>) -> Result<Vec<Vec<f32>>, E>,
    ) -> Result<Gradient, E> {
        let planes = Tensor::new(inputs, self.shape.squares(), self.shape.planes.len());
        let mut tape = Tape {
            network: self,
            weights,
            actions,
            values: vec![planes],
            steps: Vec::new(),
            result: vec![0.0; self.size],
            scratch: Aligned::zeros(0),
        };
        let Ok(heads) = self.architecture.forward(&mut tape, &PLANES);
        let outputs = heads.try_map(|&head| Ok(tape.values[head].unpadded()))?;
        let mut trainable = tape.backward(heads.iter().copied().zip(loss(outputs)?));
        let statistics = trainable.split_off(weights.len());
        Ok(Gradient { trainable, statistics })
    }

    fn range(&self, layer: &str, tensor: &str) -> Range<usize> {
        self.ranges[&format!("{layer}.{tensor}")].clone()
    }
}

/// An index in [`Tape::values`].
type Id = usize;
const PLANES: Id = 0;

/// What made a value from the value `input`.
struct Step {
    input: Id,
    operation: Operation,
}

enum Operation {
    ConvRelu { layer: Conv, skip: Option<Id>, convolved: Tensor, statistics: Box<Statistics> },
    Linear(Linear),
    Relu,
    GlobalPool,
}

struct Tape<'a> {
    network: &'a SimdBackprop,
    weights: &'a [f32],
    actions: &'a [u16],
    /// The planes, and then what each of the `steps` made.
    values: Vec<Tensor>,
    steps: Vec<Step>,
    /// The parts of the [`Gradient`].
    result: Vec<f32>,
    scratch: Aligned,
}

impl<'a> Tape<'a> {
    fn tensor(&self, layer: &str, tensor: &str) -> &'a [f32] {
        &self.weights[self.network.range(layer, tensor)]
    }

    /// `numbers` may be padded.
    fn write(&mut self, layer: &str, tensor: &str, numbers: &[f32]) {
        let part = &mut self.result[self.network.range(layer, tensor)];
        part.copy_from_slice(&numbers[..part.len()]);
    }
}
