//! The forward pass of training.

use std::convert::Infallible;

use rten_simd::SimdOp;
use sparring_network::{Conv, Linear, Ops};

use super::batch_norm::{Measure, Normalise};
use super::tape::{Id, Operation, Step, Tape};
use crate::convolution::Convolution;
use crate::linear::{self, LinearLayer, Wanted};
use crate::pooling::Pooling;
use crate::tensor::{Aligned, Tensor};

impl Tape<'_> {
    fn push(&mut self, input: Id, operation: Operation, value: Tensor) -> Result<Id, Infallible> {
        self.steps.push(Step { input, operation });
        self.values.push(value);
        Ok(self.steps.len())
    }

    pub(super) fn linear_layer(&self, Linear { name, .. }: &Linear) -> LinearLayer {
        LinearLayer::new(self.tensor(name, "weight"), self.tensor(name, "bias"))
    }

    /// Lists the outputs of a linear layer that the loss needs. Every position has the same number.
    pub(super) fn wanted(&self, layer: &Linear, positions: usize) -> Vec<Wanted> {
        if !layer.is_per_move {
            return Wanted::all(positions, layer.outputs).collect();
        }
        let mut wanted = Vec::with_capacity(self.actions.len());
        for (row, actions) in self.actions.chunks(self.actions.len() / positions).enumerate() {
            wanted.extend(actions.iter().map(|&action| Wanted::action(row, action, layer.outputs)));
        }
        wanted
    }
}

impl Ops for Tape<'_> {
    type Tensor = Id;
    type Error = Infallible;

    const IS_TRAINING: bool = true;

    fn conv_relu(&mut self, layer: Conv, &input: &Id, skip: Option<&Id>) -> Result<Id, Infallible> {
        let name = &layer.name;
        let board = &self.values[input];
        let skip = skip.copied();
        let size = [layer.outputs, layer.kernel, board.channels];
        let convolution = Convolution::new(self.tensor(name, "weight"), size, self.network.tiling);
        let convolved = convolution.apply(board, None, &mut self.scratch);
        let statistics = Box::new(Measure(&convolved).dispatch());
        self.write(name, "mean", &statistics.mean);
        self.write(name, "variance", &statistics.unbiased_variance);
        let normalise = Normalise {
            convolved: &convolved,
            statistics: &statistics,
            gamma: self.tensor(name, "scale"),
            beta: self.tensor(name, "bias"),
            skip: skip.map(|skip| &self.values[skip]),
        };
        let value = normalise.dispatch();
        self.push(input, Operation::ConvRelu { layer, skip, convolved, statistics }, value)
    }

    fn linear(&mut self, layer: Linear, &input: &Id) -> Result<Id, Infallible> {
        let positions = self.values[input].positions;
        let wanted = self.wanted(&layer, positions);
        let mut results = Vec::with_capacity(wanted.len());
        self.linear_layer(&layer).apply(&self.values[input], wanted.into_iter(), &mut results);
        self.push(
            input,
            Operation::Linear(layer),
            Tensor::new(&results, 1, results.len() / positions),
        )
    }

    fn relu(&mut self, input: Id) -> Result<Id, Infallible> {
        let given = &self.values[input];
        let mut value = Tensor { values: Aligned::padded_copy(&given.values), ..*given };
        linear::relu(&mut value);
        self.push(input, Operation::Relu, value)
    }

    fn global_pool(&mut self, &board: &Id) -> Result<Id, Infallible> {
        self.push(board, Operation::GlobalPool, Pooling(&self.values[board]).dispatch())
    }

    fn broadcast(&mut self, &vector: &Id, _: &Id) -> Result<Id, Infallible> {
        Ok(vector)
    }
}
