//! The forward pass, and the evaluator around it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use sparring_games::Shape;
use sparring_network::{Architecture, Conv, Folded, Linear, Ops, wdl_and_margin};
use sparring_search::{Batch, Evaluator};

use crate::convolution::Convolution;
use crate::linear::LinearLayer;
use crate::tensor::{Aligned, Tensor};
use crate::tiles::Axis;

/// A batch goes through in parts of about this many squares, whose activations stay in the cache.
const SQUARES_AT_ONCE: usize = 1024;

/// A network made ready for one size of board. Clones share the weights.
pub struct SimdNetwork {
    layers: Arc<Layers>,
    scratch: Aligned,
}

struct Layers {
    architecture: Architecture,
    shape: Shape,
    convolutions: HashMap<String, Convolution>,
    linear: HashMap<String, LinearLayer>,
}

impl SimdNetwork {
    pub fn new(network: &Folded, shape: Shape) -> Self {
        let axes = [shape.ranks, shape.files].map(Axis::new);
        let (mut convolutions, mut linear) = (HashMap::new(), HashMap::new());
        for (name, layer) in &network.layers {
            if layer.shape.len() == 4 {
                convolutions.insert(name.clone(), Convolution::new(layer, axes));
            } else {
                linear.insert(name.clone(), LinearLayer::new(layer));
            }
        }
        let layers = Layers { architecture: network.architecture, shape, convolutions, linear };
        Self { layers: Arc::new(layers), scratch: Aligned::zeros(0) }
    }
}

impl Clone for SimdNetwork {
    fn clone(&self) -> Self {
        Self { layers: self.layers.clone(), scratch: Aligned::zeros(0) }
    }
}

impl Evaluator for SimdNetwork {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        batch.logits.clear();
        batch.values.clear();
        let Self { layers, scratch } = self;
        let at_once = (SQUARES_AT_ONCE / layers.shape.squares()).next_power_of_two();
        for first in (0..batch.len()).step_by(at_once) {
            let rows = first..batch.len().min(first + at_once);
            let mut pass = Pass { layers, scratch, batch, rows: rows.clone() };
            let planes = pass.planes();
            let Ok(heads) = layers.architecture.forward(&mut pass, &planes);
            batch.logits.extend_from_slice(&heads.policy.values[..heads.policy.channels]);
            batch.values.extend((0..rows.len()).map(|row| {
                let outputs = std::array::from_fn(|index| heads.value.position(row)[index]);
                wdl_and_margin(outputs, &layers.shape)
            }));
        }
        Ok(())
    }
}

/// Evaluates some `rows` of a batch.
struct Pass<'a> {
    layers: &'a Layers,
    scratch: &'a mut Aligned,
    batch: &'a Batch,
    rows: Range<usize>,
}

impl Pass<'_> {
    fn planes(&self) -> Tensor {
        let shape = &self.layers.shape;
        let mut planes = Tensor::zeros(self.rows.len(), shape.squares(), shape.planes.len());
        let bytes =
            self.batch.inputs[self.rows.start * shape.input_len()..].chunks(planes.channels);
        let width = planes.width();
        for (square, bytes) in planes.values.chunks_mut(width).zip(bytes) {
            square.iter_mut().zip(bytes).for_each(|(number, &byte)| *number = byte.into());
        }
        planes
    }

    /// One vector, with the logit of each legal move of each position in turn.
    fn legal_logits(&self, layer: &LinearLayer, board: &Tensor) -> Tensor {
        let (batch, move_planes) = (self.batch, self.layers.shape.move_planes);
        let first = batch.span(self.rows.start).start;
        let mut logits = Tensor::zeros(1, 1, batch.span(self.rows.end - 1).end - first);
        for (place, row) in self.rows.clone().enumerate() {
            let (position, width, span) = (board.position(place), board.width(), batch.span(row));
            let wanted = batch.actions[span.clone()].iter().map(|&action| {
                let (square, plane) = (action / move_planes as u16, action % move_planes as u16);
                (&position[usize::from(square) * width..][..width], plane.into())
            });
            layer.apply(wanted, &mut logits.values[span.start - first..]);
        }
        logits
    }
}

impl Ops for Pass<'_> {
    type Tensor = Tensor;
    type Error = Infallible;

    const IS_TRAINING: bool = false;

    fn conv_relu(
        &mut self,
        layer: Conv,
        board: &Tensor,
        skip: Option<&Tensor>,
    ) -> Result<Tensor, Infallible> {
        Ok(self.layers.convolutions[&layer.name].apply(board, skip, self.scratch))
    }

    fn linear(&mut self, layer: Linear, input: &Tensor) -> Result<Tensor, Infallible> {
        let weights = &self.layers.linear[&layer.name];
        if layer.is_per_move {
            return Ok(self.legal_logits(weights, input));
        }
        let mut result = Tensor::zeros(input.positions, input.squares, layer.outputs);
        let width = result.width();
        for (input, result) in
            input.values.chunks(input.width()).zip(result.values.chunks_mut(width))
        {
            weights.apply((0..layer.outputs).map(|output| (input, output)), result);
        }
        Ok(result)
    }

    fn relu(&mut self, mut input: Tensor) -> Result<Tensor, Infallible> {
        // Unlike `max`, this keeps a NaN.
        input.values.iter_mut().for_each(|x| *x = if *x < 0.0 { 0.0 } else { *x });
        Ok(input)
    }

    fn global_pool(&mut self, board: &Tensor) -> Result<Tensor, Infallible> {
        let mut pooled = Tensor::zeros(board.positions, 1, 2 * board.channels);
        for position in 0..board.positions {
            let (means, maxima) = pooled.position_mut(position).split_at_mut(board.channels);
            for square in board.position(position).chunks(board.width()) {
                for ((sum, highest), &x) in means.iter_mut().zip(&mut *maxima).zip(square) {
                    (*sum, *highest) = (*sum + x, if x > *highest { x } else { *highest });
                }
            }
            means.iter_mut().for_each(|sum| *sum /= board.squares as f32);
        }
        Ok(pooled)
    }

    fn broadcast(&mut self, vector: &Tensor, _: &Tensor) -> Result<Tensor, Infallible> {
        let mut copy = Tensor::zeros(vector.positions, 1, vector.channels);
        copy.values.copy_from_slice(&vector.values);
        Ok(copy)
    }
}
