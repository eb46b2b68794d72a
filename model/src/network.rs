//! The network for training.

use std::collections::HashMap;

use sparring_backend::Precision;
use sparring_games::Shape;
use sparring_network::{
    Architecture, Conv, Heads, Linear, NORM_EPSILON, NORM_MOMENTUM, Ops, ParameterKind,
};
use tch::{Kind, Tensor};

use crate::layers::{self, Result};

/// The statistics that batch norm normalises by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Uses the batch's statistics, and updates the running ones.
    Train,
    /// Uses the batch's statistics, and leaves updating the running ones to another shard.
    TrainShard,
    /// Uses the running statistics.
    Evaluate,
}

/// The trainable network, as views into one flat f32 tensor. Several may share that tensor, and
/// an optimiser updates it in place.
pub struct Network {
    architecture: Architecture,
    shape: Shape,
    kind: Kind,
    tensors: HashMap<String, Tensor>,
    trainable: Vec<Tensor>,
}

impl Network {
    pub fn new(
        architecture: Architecture,
        values: &Tensor,
        shape: Shape,
        precision: Precision,
    ) -> Result<Self> {
        let mut tensors = HashMap::new();
        let mut trainable = Vec::new();
        for part in architecture.parameters() {
            let size: Vec<i64> = part.shape.iter().map(|&length| length as i64).collect();
            let slice = values.f_narrow(0, part.range.start as i64, part.range.len() as i64)?;
            let mut tensor = slice.f_view(&size[..])?.f_data()?;
            if part.kind < ParameterKind::Mean {
                tensor = tensor.f_set_requires_grad(true)?;
                trainable.push(tensor.shallow_clone());
            }
            tensors.insert(part.name, tensor);
        }
        Ok(Self { architecture, shape, kind: crate::device::kind(precision), tensors, trainable })
    }

    /// `inputs` are encoded positions, as bytes on the network's device. The heads of the moves are
    /// `[batch, actions]` in the network's precision, and the value head is `[batch, 4]` in f32.
    pub fn forward(&self, inputs: &Tensor, mode: Mode) -> Result<Heads<Tensor>> {
        let board = layers::board(inputs, &self.shape, self.kind)?;
        let heads = self.architecture.forward(&mut Pass { network: self, mode }, &board)?;
        heads.try_map_moves(layers::by_position, |value| value.f_to_kind(Kind::Float))
    }

    /// The gradient of `loss`, laid out as the trainable start of the flat tensor.
    pub fn gradient(&self, loss: &Tensor) -> Result<Tensor> {
        let gradients = Tensor::f_run_backward(&[loss], &self.trainable, false, false)?;
        // A head that the loss leaves out has no gradient.
        let flatten = |(gradient, tensor): (&Tensor, &Tensor)| match gradient.defined() {
            true => gradient.f_reshape([-1]),
            false => tensor.f_zeros_like()?.f_view([-1]),
        };
        let flat: Result<Vec<_>> = gradients.iter().zip(&self.trainable).map(flatten).collect();
        Tensor::f_cat(&flat?, 0)
    }
}

/// One forward pass of a [`Network`].
struct Pass<'a> {
    network: &'a Network,
    mode: Mode,
}

impl Pass<'_> {
    fn tensor(&self, layer: &str, name: &str) -> &Tensor {
        &self.network.tensors[&format!("{layer}.{name}")]
    }

    /// Returns the tensor in the precision of the pass.
    fn cast(&self, layer: &str, name: &str) -> Result<Tensor> {
        self.tensor(layer, name).f_to_kind(self.network.kind)
    }
}

impl Ops for Pass<'_> {
    type Tensor = Tensor;
    type Error = tch::TchError;

    const IS_TRAINING: bool = true;

    fn conv_relu(
        &mut self,
        Conv { name, .. }: Conv,
        board: &Tensor,
        skip: Option<&Tensor>,
    ) -> Result<Tensor> {
        let running =
            |statistic| (self.mode != Mode::TrainShard).then(|| self.tensor(&name, statistic));
        let convolved = layers::convolve(board, &self.cast(&name, "weight")?, None)?;
        let mut normed = convolved.f_flatten(0, 3)?.f_batch_norm(
            Some(self.tensor(&name, "scale")),
            Some(self.tensor(&name, "bias")),
            running("mean"),
            running("variance"),
            self.mode != Mode::Evaluate,
            NORM_MOMENTUM,
            NORM_EPSILON.into(),
            true,
        )?;
        // Working in place keeps the activations in the device's cache. Doing so on a view would make autograd
        // copy the gradient, so the shape is restored last.
        let mut sum = match skip {
            Some(skip) if skip.size() == convolved.size() => {
                normed.f_add_(&skip.f_flatten(0, 3)?)?
            }
            Some(per_channel) => normed.f_view_as(&convolved)?.f_add(per_channel)?,
            None => normed,
        };
        sum.f_relu_()?.f_view_as(&convolved)
    }

    fn linear(&mut self, Linear { name, .. }: Linear, input: &Tensor) -> Result<Tensor> {
        input.f_linear(
            &self.cast(&name, "weight")?.f_flatten(1, -1)?,
            Some(self.cast(&name, "bias")?),
        )
    }

    fn relu(&mut self, input: Tensor) -> Result<Tensor> {
        layers::relu(input)
    }

    fn global_pool(&mut self, board: &Tensor) -> Result<Tensor> {
        layers::pool(board)
    }

    fn broadcast(&mut self, vector: &Tensor, board: &Tensor) -> Result<Tensor> {
        layers::broadcast(vector, board)
    }
}
