//! The forward pass of play, and the evaluator around it.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use rten_simd::SimdOp;
use rustc_hash::FxHashMap;
use sparring_games::Shape;
use sparring_network::{Architecture, Conv, Folded, FoldedLayer, Linear, Ops, wdl_and_margin};
use sparring_search::{Batch, Evaluator};

use crate::Quantisation;
use crate::activation::Activation;
use crate::convolution::Convolution;
use crate::int8::Int8Convolution;
use crate::linear::{self, LinearLayer, Wanted};
use crate::pooling::Pooling;
use crate::tensor::{Aligned, Tensor};
use crate::tiling::Tiling;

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
    convolutions: FxHashMap<String, ConvLayer>,
    linear: FxHashMap<String, LinearLayer>,
}

struct ConvLayer {
    arithmetic: Arithmetic,
    scale: Aligned,
    bias: Aligned,
}

enum Arithmetic {
    Products(Convolution),
    Int8(Int8Convolution),
}

impl SimdNetwork {
    pub fn new(network: &Folded, shape: Shape, quantisation: Option<Quantisation>) -> Self {
        let mut convolutions = FxHashMap::default();
        let mut linear = FxHashMap::default();
        for (name, FoldedLayer { shape: size, weight, bias }) in &network.layers {
            let &[outputs, kernel, _, inputs] = &size[..] else {
                linear.insert(name.clone(), LinearLayer::new(weight, bias));
                continue;
            };
            let size = [outputs, kernel, inputs];
            let mut scale = Aligned::padded_copy(&vec![1.0; outputs]);
            let float = || Convolution::new(weight, size, Tiling::new(&shape));
            let arithmetic = match quantisation {
                None => Arithmetic::Products(float()),
                Some(Quantisation::Int16) => Arithmetic::Products(float().quantised()),
                Some(Quantisation::Int8) => {
                    Arithmetic::Int8(Int8Convolution::new(weight, size, &shape, &mut scale))
                }
            };
            convolutions.insert(
                name.clone(),
                ConvLayer { arithmetic, scale, bias: Aligned::padded_copy(bias) },
            );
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
        let shape = &layers.shape;
        let at_once = (SQUARES_AT_ONCE / shape.squares()).next_power_of_two();
        for first in (0..batch.len()).step_by(at_once) {
            let rows = first..batch.len().min(first + at_once);
            let bytes = &batch.inputs[rows.start * shape.input_len()..rows.end * shape.input_len()];
            let planes = Tensor::new(bytes, shape.squares(), shape.planes.len());
            let mut pass = Pass { layers, scratch, batch, rows: rows.clone() };
            let Ok(heads) = layers.architecture.forward(&mut pass, &planes);
            batch.logits.extend_from_slice(&heads.policy.values[..heads.policy.channels]);
            batch.values.extend((0..rows.len()).map(|row| {
                wdl_and_margin(std::array::from_fn(|index| heads.value.position(row)[index]), shape)
            }));
        }
        Ok(())
    }

    fn batch_for_play(&self) -> usize {
        3
    }
}

/// Evaluates some `rows` of a batch.
struct Pass<'a> {
    layers: &'a Layers,
    scratch: &'a mut Aligned,
    batch: &'a Batch,
    rows: Range<usize>,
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
        let ConvLayer { arithmetic, scale, bias } = &self.layers.convolutions[&layer.name];
        let activation = Activation { scale, bias, skip };
        Ok(match arithmetic {
            Arithmetic::Products(convolution) => {
                convolution.apply(board, Some(activation), self.scratch)
            }
            Arithmetic::Int8(convolution) => convolution.apply(board, activation),
        })
    }

    /// A per-move head gives one vector, with the logit of each legal move of each position in turn.
    fn linear(&mut self, layer: Linear, input: &Tensor) -> Result<Tensor, Infallible> {
        let weights = &self.layers.linear[&layer.name];
        let mut results = Vec::new();
        if !layer.is_per_move {
            results.reserve(input.positions * layer.outputs);
            weights.apply(input, Wanted::all(input.positions, layer.outputs), &mut results);
            return Ok(Tensor::new(&results, 1, layer.outputs));
        }
        results.reserve(self.batch.actions.len());
        for (place, row) in self.rows.clone().enumerate() {
            let legal = self.batch.actions[self.batch.span(row)].iter();
            let wanted = legal.map(|&action| Wanted::action(place, action, layer.outputs));
            weights.apply(input, wanted, &mut results);
        }
        let values = Aligned::padded_copy(&results);
        Ok(Tensor { values, positions: 1, squares: 1, channels: results.len() })
    }

    fn relu(&mut self, mut input: Tensor) -> Result<Tensor, Infallible> {
        linear::relu(&mut input);
        Ok(input)
    }

    fn global_pool(&mut self, board: &Tensor) -> Result<Tensor, Infallible> {
        Ok(Pooling(board).dispatch())
    }

    fn broadcast(&mut self, vector: &Tensor, _: &Tensor) -> Result<Tensor, Infallible> {
        Ok(Tensor { values: Aligned::padded_copy(&vector.values), ..*vector })
    }
}
