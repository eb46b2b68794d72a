use std::collections::HashMap;

use sparring_checkpoints::{Architecture, NORM_EPSILON, Role};
use sparring_games::Shape;
use tch::{Kind, Tensor};

use crate::Precision;
use crate::layers::{self, Result};

/// How quickly batch norm's running statistics follow the batches.
const NORM_MOMENTUM: f64 = 0.1;

/// What batch norm normalises by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The batch, updating the running statistics.
    Train,
    /// The batch, leaving the statistics to another thread.
    TrainShard,
    /// The running statistics.
    Evaluate,
}

pub struct Outputs {
    /// Logits, `[batch, actions]`, in the network's precision.
    pub policy: Tensor,
    /// What each move is worth, laid out as `policy`. It only helps training, and is not played with.
    pub move_values: Tensor,
    /// Win, draw and loss logits and the margin, `[batch, 4]`, in f32.
    pub value: Tensor,
}

impl Outputs {
    /// A stand-in for a loss, which reaches every head.
    pub fn sum_of(&self, term: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
        term(&self.policy)?.f_add(&term(&self.move_values)?)?.f_add(&term(&self.value)?)
    }
}

/// The trainable network, as views into one flat f32 tensor. Several may share that tensor, and
/// an optimiser updates it in place.
pub struct Network {
    blocks: usize,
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
        let (mut tensors, mut trainable) = (HashMap::new(), Vec::new());
        for part in architecture.parts() {
            let size: Vec<i64> = part.shape.iter().map(|&length| length as i64).collect();
            let slice = values.f_narrow(0, part.range.start as i64, part.range.len() as i64)?;
            let mut tensor = slice.f_view(&size[..])?.f_data()?;
            if part.role < Role::Mean {
                tensor = tensor.f_set_requires_grad(true)?;
                trainable.push(tensor.shallow_clone());
            }
            tensors.insert(part.name, tensor);
        }
        Ok(Self { blocks: architecture.blocks, shape, kind: precision.kind(), tensors, trainable })
    }

    /// `inputs` are encoded positions, as bytes on the network's device.
    pub fn forward(&self, inputs: &Tensor, mode: Mode) -> Result<Outputs> {
        let board = layers::board(inputs, &self.shape, self.kind)?;
        let mut trunk = layers::relu(self.normed_convolution("stem", &board, mode)?)?;
        for block in 0..self.blocks {
            let mut inner =
                self.normed_convolution(&format!("block{block}.conv1"), &trunk, mode)?;
            if Architecture::pools(block) {
                let summary = self.linear(&format!("block{block}.pool"), &layers::pool(&trunk)?)?;
                inner = inner.f_add(&layers::spread(&summary, &inner)?)?;
            }
            let name = format!("block{block}.conv2");
            let change = self.normed_convolution(&name, &layers::relu(inner)?, mode)?;
            trunk = layers::relu(change.f_add(&trunk)?)?;
        }
        let hidden = layers::relu(self.linear("value.hidden", &layers::pool(&trunk)?)?)?;
        Ok(Outputs {
            policy: layers::by_position(&self.linear("policy", &trunk)?)?,
            move_values: layers::by_position(&self.linear("move_values", &trunk)?)?,
            value: self.linear("value.output", &hidden)?.f_to_kind(Kind::Float)?,
        })
    }

    /// The gradient of `loss`, laid out as the trainable start of the flat tensor.
    pub fn gradient(&self, loss: &Tensor) -> Result<Tensor> {
        let gradients = Tensor::f_run_backward(&[loss], &self.trainable, false, false)?;
        let flat: Result<Vec<_>> = gradients.iter().map(|part| part.f_reshape([-1])).collect();
        Tensor::f_cat(&flat?, 0)
    }

    fn tensor(&self, layer: &str, name: &str) -> &Tensor {
        &self.tensors[&format!("{layer}.{name}")]
    }

    fn normed_convolution(&self, layer: &str, input: &Tensor, mode: Mode) -> Result<Tensor> {
        let weight = self.tensor(layer, "weight").f_to_kind(self.kind)?;
        let statistic = |name| (mode != Mode::TrainShard).then(|| self.tensor(layer, name));
        let convolved = layers::convolve(input, &weight, None)?;
        let normed = convolved.f_flatten(0, 3)?.f_batch_norm(
            Some(self.tensor(layer, "scale")),
            Some(self.tensor(layer, "bias")),
            statistic("mean"),
            statistic("variance"),
            mode != Mode::Evaluate,
            NORM_MOMENTUM,
            NORM_EPSILON.into(),
            true,
        )?;
        normed.f_view_as(&convolved)
    }

    fn linear(&self, layer: &str, input: &Tensor) -> Result<Tensor> {
        let weight = self.tensor(layer, "weight").f_to_kind(self.kind)?.f_flatten(1, -1)?;
        input.f_linear(&weight, Some(self.tensor(layer, "bias").f_to_kind(self.kind)?))
    }
}
