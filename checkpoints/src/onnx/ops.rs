//! The network's operations as ONNX nodes.

use std::convert::Infallible;

use sparring_network::{Conv, Folded, Linear, Ops};

use super::layout::TensorLayout;
use super::proto::Graph;

/// A value of the graph.
pub struct Tensor {
    pub name: String,
    is_board: bool,
}

impl Tensor {
    pub fn board(name: String) -> Self {
        Self { name, is_board: true }
    }

    fn vector(name: String) -> Self {
        Self { name, is_board: false }
    }
}

pub struct GraphOps<'a> {
    pub graph: &'a mut Graph,
    pub layout: &'a TensorLayout,
    pub network: &'a Folded,
}

impl Ops for GraphOps<'_> {
    type Tensor = Tensor;
    type Error = Infallible;

    const IS_TRAINING: bool = false;

    fn conv_relu(
        &mut self,
        layer: Conv,
        board: &Tensor,
        skip: Option<&Tensor>,
    ) -> Result<Tensor, Infallible> {
        let mut sum =
            self.layout.convolve(self.graph, &board.name, &self.network.layers[&layer.name]);
        if let Some(skip) = skip {
            sum = self.graph.add("Add", &[&sum, &skip.name], Vec::new());
        }
        self.relu(Tensor::board(sum))
    }

    fn linear(&mut self, layer: Linear, input: &Tensor) -> Result<Tensor, Infallible> {
        let layer = &self.network.layers[&layer.name];
        Ok(if input.is_board {
            Tensor::board(self.layout.convolve(self.graph, &input.name, layer))
        } else {
            Tensor::vector(self.graph.linear(&input.name, &layer.weight, &layer.bias))
        })
    }

    fn relu(&mut self, input: Tensor) -> Result<Tensor, Infallible> {
        Ok(Tensor { name: self.graph.relu(&input.name), ..input })
    }

    fn global_pool(&mut self, board: &Tensor) -> Result<Tensor, Infallible> {
        Ok(Tensor::vector(self.layout.pool(self.graph, &board.name)))
    }

    fn broadcast(&mut self, vector: &Tensor, _board: &Tensor) -> Result<Tensor, Infallible> {
        Ok(Tensor::board(self.layout.broadcast(self.graph, &vector.name)))
    }
}
