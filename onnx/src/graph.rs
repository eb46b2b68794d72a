//! Builds an ONNX graph node by node. Values are known by their names.

use crate::proto::{
    self, Attribute, Dimension, Graph, Node, Tensor, TensorShape, TensorType, Type, ValueInfo,
};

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
        let output = vec![name.clone()];
        let op_type = operator.into();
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

    pub fn floats(&mut self, name: &str, shape: &[usize], values: &[f32]) -> String {
        let bytes = values.iter().flat_map(|x| x.to_le_bytes()).collect();
        self.constant(name.into(), shape, proto::FLOAT, bytes)
    }

    pub fn integers(&mut self, values: &[i64]) -> String {
        let bytes = values.iter().flat_map(|x| x.to_le_bytes()).collect();
        let name = format!("constant{}", self.initializer.len());
        self.constant(name, &[values.len()], proto::INT64, bytes)
    }

    /// Adds a layer's weight and bias, under the names by which [`Export`](crate::Export) finds them again.
    pub fn layer(
        &mut self,
        name: &str,
        shape: &[usize],
        weight: &[f32],
        bias: &[f32],
    ) -> [String; 2] {
        let weight = self.floats(&format!("{name}.weight"), shape, weight);
        [weight, self.floats(&format!("{name}.bias"), &[bias.len()], bias)]
    }

    fn constant(
        &mut self,
        name: String,
        shape: &[usize],
        data_type: i32,
        raw_data: Vec<u8>,
    ) -> String {
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.initializer.push(Tensor {
            dims,
            data_type,
            name: name.clone(),
            raw_data,
            ..Tensor::default()
        });
        name
    }

    /// Adds a node that selects the columns of a matrix at these `indices`.
    pub fn columns(&mut self, input: &str, indices: &[i64]) -> String {
        let indices = self.integers(indices);
        self.add("Gather", &[input, &indices], vec![int("axis", 1)])
    }
}
