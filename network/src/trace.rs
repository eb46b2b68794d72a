//! Runs the forward pass on shapes alone, to list the layers.

use std::convert::Infallible;

use crate::{Architecture, Conv, Linear, Ops};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayerKind {
    Conv { initial_scale: f32, is_stem: bool },
    Linear { gain: f32 },
}

pub struct Layer {
    pub name: String,
    pub kind: LayerKind,
    /// The shape of the layer's weight.
    pub shape: Vec<usize>,
}

struct Tracer<const IS_TRAINING: bool>(Vec<Layer>);

/// A tensor is the shape of its channels: `[channels]`, or `[2, channels]` after pooling.
impl<const IS_TRAINING: bool> Ops for Tracer<IS_TRAINING> {
    type Tensor = Vec<usize>;
    type Error = Infallible;

    const IS_TRAINING: bool = IS_TRAINING;

    fn conv_relu(
        &mut self,
        Conv { name, kernel, outputs, initial_scale }: Conv,
        board: &Vec<usize>,
        _skip: Option<&Vec<usize>>,
    ) -> Result<Vec<usize>, Infallible> {
        let kind = LayerKind::Conv { initial_scale, is_stem: self.0.is_empty() };
        self.0.push(Layer { name, kind, shape: [&[outputs, kernel, kernel], &board[..]].concat() });
        Ok(vec![outputs])
    }

    fn linear(
        &mut self,
        Linear { name, outputs, gain, .. }: Linear,
        input: &Vec<usize>,
    ) -> Result<Vec<usize>, Infallible> {
        let shape = [&[outputs], &input[..]].concat();
        self.0.push(Layer { name, kind: LayerKind::Linear { gain }, shape });
        Ok(vec![outputs])
    }

    fn relu(&mut self, input: Vec<usize>) -> Result<Vec<usize>, Infallible> {
        Ok(input)
    }

    fn global_pool(&mut self, board: &Vec<usize>) -> Result<Vec<usize>, Infallible> {
        Ok([&[2], &board[..]].concat())
    }

    fn broadcast(&mut self, vector: &Vec<usize>, _: &Vec<usize>) -> Result<Vec<usize>, Infallible> {
        Ok(vector.clone())
    }
}

impl Architecture {
    /// Lists the layers in the order in which they run.
    pub(crate) fn layers<const IS_TRAINING: bool>(&self) -> Vec<Layer> {
        let mut tracer = Tracer::<IS_TRAINING>(Vec::new());
        let Ok(_) = self.forward(&mut tracer, &vec![self.planes]);
        tracer.0
    }
}
