//! The network's operations as ONNX nodes. A board is `[batch, channels, ranks, files]`.

use std::convert::Infallible;

use sparring_network::{Conv, Folded, FoldedLayer, Linear, Ops, transposed};

use crate::graph::{int, ints};
use crate::proto::Graph;

const BOARD_AXES: &[i64] = &[2, 3];

pub struct GraphOps<'a> {
    pub graph: &'a mut Graph,
    pub network: &'a Folded,
}

impl GraphOps<'_> {
    /// A convolution, or a linear layer applied to every square.
    fn convolve(&mut self, name: &str, input: &str) -> String {
        let FoldedLayer { shape, weight, bias } = &self.network.layers[name];
        let side = if shape.len() == 4 { shape[1] } else { 1 };
        let outputs = bias.len();
        let taps = side * side;
        let inputs = weight.len() / outputs / taps;
        let filters = weight.chunks(taps * inputs).flat_map(|filter| transposed(filter, inputs));
        let weight: Vec<_> = filters.collect();
        let [weight, bias] = self.graph.layer(name, &[outputs, inputs, side, side], &weight, bias);
        let window =
            [("kernel_shape", [side as i64; 2]), ("strides", [1; 2]), ("dilations", [1; 2])];
        let mut attributes = Vec::from(window.map(|(name, values)| ints(name, &values)));
        attributes.push(ints("pads", &[side as i64 / 2; 4]));
        self.graph.add("Conv", &[input, &weight, &bias], attributes)
    }
}

/// A tensor is the name of a value of the graph.
impl Ops for GraphOps<'_> {
    type Tensor = String;
    type Error = Infallible;

    const IS_TRAINING: bool = false;

    fn conv_relu(
        &mut self,
        layer: Conv,
        board: &String,
        skip: Option<&String>,
    ) -> Result<String, Infallible> {
        let mut sum = self.convolve(&layer.name, board);
        if let Some(skip) = skip {
            sum = self.graph.add("Add", &[&sum, skip], Vec::new());
        }
        self.relu(sum)
    }

    fn linear(&mut self, layer: Linear, input: &String) -> Result<String, Infallible> {
        if layer.is_per_move {
            return Ok(self.convolve(&layer.name, input));
        }
        let FoldedLayer { weight, bias, .. } = &self.network.layers[&layer.name];
        let size = [bias.len(), weight.len() / bias.len()];
        let [weight, bias] = self.graph.layer(&layer.name, &size, weight, bias);
        Ok(self.graph.add("Gemm", &[input, &weight, &bias], vec![int("transB", 1)]))
    }

    fn relu(&mut self, input: String) -> Result<String, Infallible> {
        Ok(self.graph.add("Relu", &[&input], Vec::new()))
    }

    fn global_pool(&mut self, board: &String) -> Result<String, Infallible> {
        let over_board = || vec![ints("axes", BOARD_AXES), int("keepdims", 0)];
        let [mean, maximum] =
            ["ReduceMean", "ReduceMax"].map(|how| self.graph.add(how, &[board], over_board()));
        Ok(self.graph.add("Concat", &[&mean, &maximum], vec![int("axis", 1)]))
    }

    fn broadcast(&mut self, vector: &String, _board: &String) -> Result<String, Infallible> {
        let axes = self.graph.integers(BOARD_AXES);
        Ok(self.graph.add("Unsqueeze", &[vector, &axes], Vec::new()))
    }
}
