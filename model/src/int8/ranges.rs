//! How large each convolution's activations get, which sets the scale of their bytes.

use std::collections::HashMap;

use sparring_network::{Conv, Linear, Ops};
use tch::Tensor;

use crate::folded::FoldedNetwork;
use crate::layers::Result;

#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub output: f64,
    /// The largest magnitude in the `skip`, or 0 without one.
    pub skip: f64,
}

/// Runs a network in floating point, and records each convolution's range by its name.
pub struct Recorder<'a> {
    pub network: &'a FoldedNetwork,
    pub ranges: HashMap<String, Range>,
}

impl Ops for Recorder<'_> {
    type Tensor = Tensor;
    type Error = tch::TchError;

    const IS_TRAINING: bool = false;

    fn conv_relu(&mut self, layer: Conv, board: &Tensor, skip: Option<&Tensor>) -> Result<Tensor> {
        let largest = |tensor: &Tensor| tensor.f_abs()?.f_max()?.f_double_value(&[]);
        let (name, output) = (layer.name.clone(), self.network.conv_relu(layer, board, skip)?);
        let range = Range { output: largest(&output)?, skip: skip.map_or(Ok(0.0), largest)? };
        self.ranges.insert(name, range);
        Ok(output)
    }

    fn linear(&mut self, layer: Linear, input: &Tensor) -> Result<Tensor> {
        self.network.linear(layer, input)
    }

    fn relu(&mut self, input: Tensor) -> Result<Tensor> {
        self.network.relu(input)
    }

    fn global_pool(&mut self, board: &Tensor) -> Result<Tensor> {
        self.network.global_pool(board)
    }

    fn broadcast(&mut self, vector: &Tensor, board: &Tensor) -> Result<Tensor> {
        self.network.broadcast(vector, board)
    }
}
