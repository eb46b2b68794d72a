//! Builds an ONNX graph node by node. Values are known by their names.

use super::proto::{
    self, Attribute, Dimension, Graph, Node, Tensor, TensorShape, TensorType, Type, ValueInfo,
};
use crate::Layer;

pub fn int(name: &str, value: i64) -> Attribute {
    Attribute { name: name.into(), i: Some(value), ints: Vec::new(), kind: proto::ATTRIBUTE_INT }
}

pub fn ints(name: &str, values: &[i64]) -> Attribute {
    Attribute { name: name.into(), i: None, ints: values.into(), kind: proto::ATTRIBUTE_INTS }
}

/// An f32 input or output, with a free batch size before `sizes`.
pub fn port(name: &str, sizes: &[usize]) -> ValueInfo {
    let batch = Dimension { dim_value: None, dim_param: Some("batch".into()) };
    let fixed =
        sizes.iter().map(|&size| Dimension { dim_value: Some(size as i64), dim_param: None });
    let shape = Some(TensorShape { dim: [batch].into_iter().chain(fixed).collect() });
    let tensor_type = Some(TensorType { elem_type: proto::FLOAT, shape });
    ValueInfo { name: name.into(), kind: Some(Type { tensor_type }) }
}

impl Graph {
    pub fn add(&mut self, operator: &str, inputs: &[&str], attribute: Vec<Attribute>) -> String {
        let name = format!("{}{}", operator.to_lowercase(), self.node.len());
        let input = inputs.iter().map(|&input| input.into()).collect();
        let (output, op_type) = (vec![name.clone()], operator.into());
        self.node.push(Node { input, output, name: format!("make_{name}"), op_type, attribute });
        name
    }

    /// Makes the last node's value an output of the graph.
    pub fn expose(&mut self, name: &str, sizes: &[usize]) {
        if let Some(node) = self.node.last_mut() {
            node.output = vec![name.into()];
        }
        self.output.push(port(name, sizes));
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(shape, proto::FLOAT, values.iter().flat_map(|x| x.to_le_bytes()).collect())
    }

    pub fn integers(&mut self, values: &[i64]) -> String {
        self.constant(
            &[values.len()],
            proto::INT64,
            values.iter().flat_map(|x| x.to_le_bytes()).collect(),
        )
    }

    fn constant(&mut self, shape: &[usize], data_type: i32, raw_data: Vec<u8>) -> String {
        let name = format!("constant{}", self.initializer.len());
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.initializer.push(Tensor { dims, data_type, name: name.clone(), raw_data });
        name
    }

    /// A 3×3 convolution, or a linear layer applied to every square.
    pub fn convolve(&mut self, input: &str, layer: &Layer) -> String {
        let side = if layer.shape.len() == 4 { 3 } else { 1 };
        let (outputs, taps) = (layer.bias.len(), side * side);
        let inputs = layer.weight.len() / outputs / taps;
        let channels_first = layer.weight.chunks(taps * inputs).flat_map(|filter| {
            (0..inputs).flat_map(move |channel| filter.iter().skip(channel).step_by(inputs))
        });
        let weight = self
            .floats(&[outputs, inputs, side, side], &channels_first.copied().collect::<Vec<_>>());
        let bias = self.floats(&[outputs], &layer.bias);
        let window =
            [("kernel_shape", [side as i64; 2]), ("strides", [1; 2]), ("dilations", [1; 2])];
        let mut attributes = Vec::from(window.map(|(name, values)| ints(name, &values)));
        attributes.push(ints("pads", &[side as i64 / 2; 4]));
        self.add("Conv", &[input, &weight, &bias], attributes)
    }

    pub fn linear(&mut self, input: &str, weight: &[f32], bias: &[f32]) -> String {
        let weight = self.floats(&[bias.len(), weight.len() / bias.len()], weight);
        let bias = self.floats(&[bias.len()], bias);
        self.add("Gemm", &[input, &weight, &bias], vec![int("transB", 1)])
    }

    pub fn relu(&mut self, input: &str) -> String {
        self.add("Relu", &[input], Vec::new())
    }

    /// Each channel's mean over the board, then each one's maximum.
    pub fn pool(&mut self, input: &str) -> String {
        let over_board = || vec![ints("axes", &[2, 3]), int("keepdims", 0)];
        let [mean, maximum] =
            ["ReduceMean", "ReduceMax"].map(|how| self.add(how, &[input], over_board()));
        self.add("Concat", &[&mean, &maximum], vec![int("axis", 1)])
    }
}
