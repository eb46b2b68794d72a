use std::ops::Range;
use std::sync::atomic::AtomicUsize;

use sparring_checkpoints::{Architecture, Folded};
use sparring_games::Shape;
use sparring_search::{Batch, Evaluator};
use tch::{Kind, Tensor};

use crate::layers::{self, Result};
use crate::runtime::in_fitting_pieces;
use crate::{Device, Precision, prepare_thread, upload};

// What one network learns about memory also holds for the next. On a CPU, a larger batch would
// fall out of the core's cache.
static LARGEST_CPU_BATCH: AtomicUsize = AtomicUsize::new(512);
static LARGEST_GPU_BATCH: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Layer {
    weight: Tensor,
    bias: Tensor,
}

impl Layer {
    fn convolve(&self, input: &Tensor) -> Result<Tensor> {
        layers::convolve(input, &self.weight, Some(&self.bias))
    }

    fn linear(&self, input: &Tensor) -> Result<Tensor> {
        input.f_linear(&self.weight, Some(&self.bias))
    }
}

/// A network with batch norm folded in, ready to evaluate positions on one device.
pub struct Inference {
    shape: Shape,
    device: tch::Device,
    kind: Kind,
    stem: Layer,
    blocks: Vec<(Layer, Option<Layer>, Layer)>,
    policy: Layer,
    value_hidden: Layer,
    value_output: Layer,

    inputs: Vec<u8>,
    indices: Vec<i64>,
    answers: Vec<f32>,
}

impl Inference {
    pub fn new(
        network: &Folded,
        shape: Shape,
        device: Device,
        precision: Precision,
    ) -> Result<Self> {
        prepare_thread();
        let kind = precision.kind();
        let layer = |layer: &sparring_checkpoints::Layer| -> Result<Layer> {
            let weight = upload(&layer.weight, device.0)?.f_to_kind(kind)?;
            let outputs = layer.shape[0] as i64;
            let weight = match layer.shape.len() {
                4 => weight.f_view([outputs, 3, 3, -1])?,
                _ => weight.f_view([outputs, -1])?,
            };
            Ok(Layer { weight, bias: upload(&layer.bias, device.0)?.f_to_kind(kind)? })
        };
        let blocks = network.blocks.iter().map(|block| {
            Ok((
                layer(&block.first)?,
                block.pool.as_ref().map(layer).transpose()?,
                layer(&block.second)?,
            ))
        });
        Ok(Self {
            shape,
            device: device.0,
            kind,
            stem: layer(&network.stem)?,
            blocks: blocks.collect::<Result<_>>()?,
            policy: layer(&network.policy)?,
            value_hidden: layer(&network.value_hidden)?,
            value_output: layer(&network.value_output)?,

            inputs: Vec::new(),
            indices: Vec::new(),
            answers: Vec::new(),
        })
    }

    /// Runs the bare network `times` times on positions that stay on the device.
    pub fn run_bare(&self, batch: &Batch, times: usize) -> Result<()> {
        prepare_thread();
        let inputs = upload(&batch.inputs, self.device)?;
        for _ in 1..times {
            drop(self.forward(&inputs)?);
        }
        // Reading a result waits for the device.
        self.forward(&inputs)?.1.f_double_value(&[0, 0]).map(drop)
    }

    fn forward(&self, inputs: &Tensor) -> Result<(Tensor, Tensor)> {
        let board = layers::board(inputs, &self.shape, self.kind)?;
        let mut trunk = layers::relu(self.stem.convolve(&board)?)?;
        for (first, pool, second) in &self.blocks {
            let mut inner = first.convolve(&trunk)?;
            if let Some(pool) = pool {
                let summary = pool.linear(&layers::pool(&trunk)?)?;
                inner = inner.f_add_(&layers::spread(&summary, &inner)?)?;
            }
            trunk = layers::relu(second.convolve(&layers::relu(inner)?)?.f_add_(&trunk)?)?;
        }
        let hidden = layers::relu(self.value_hidden.linear(&layers::pool(&trunk)?)?)?;
        Ok((self.policy.linear(&trunk)?, self.value_output.linear(&hidden)?))
    }

    /// Only the legal logits and the values come back from the device, in one copy.
    fn evaluate_rows(&mut self, batch: &mut Batch, rows: Range<usize>) -> Result<()> {
        let (input_len, positions) = (self.shape.input_len(), padded(rows.len()));
        let lanes = layers::lanes(&self.shape, positions, self.device);
        self.inputs.clear();
        self.inputs.extend_from_slice(&batch.inputs[rows.start * input_len..rows.end * input_len]);
        self.inputs.resize(positions * input_len, 0);
        self.indices.clear();
        for (place, row) in rows.clone().enumerate() {
            let legal = &batch.actions[batch.span(row)];
            let index =
                |&action: &u16| layers::policy_index(&self.shape, lanes, place, action.into());
            self.indices.extend(legal.iter().map(|action| index(action) as i64));
        }
        let (policy, value) = self.forward(&upload(&self.inputs, self.device)?)?;
        let logits =
            policy.f_view([-1])?.f_index_select(0, &upload(&self.indices, self.device)?)?;
        let answers = Tensor::f_cat(&[logits, value.f_view([-1])?], 0)?.f_to_kind(Kind::Float)?;
        let count = self.indices.len() + rows.len() * Architecture::VALUE_OUTPUTS;
        self.answers.resize(count, 0.0);
        answers.f_copy_data(&mut self.answers, count)?;
        let (logits, values) = self.answers.split_at(self.indices.len());
        batch.logits.extend_from_slice(logits);
        let has_margins = self.shape.max_margin > 0;
        batch
            .values
            .extend(values.as_chunks().0.iter().map(|&row| chances_and_margin(row, has_margins)));
        Ok(())
    }
}

impl Evaluator for Inference {
    fn evaluate(&mut self, batch: &mut Batch) -> anyhow::Result<()> {
        prepare_thread();
        batch.logits.clear();
        batch.values.clear();
        let largest = if self.device.is_cuda() { &LARGEST_GPU_BATCH } else { &LARGEST_CPU_BATCH };
        Ok(in_fitting_pieces(batch.len(), largest, |rows| self.evaluate_rows(batch, rows))?)
    }
}

/// Kernels are compiled for each batch size, so sizes are rounded up to a few per doubling.
fn padded(rows: usize) -> usize {
    rows.next_multiple_of((rows.next_power_of_two() / 8).max(rows.min(2)))
}

fn chances_and_margin([win, draw, loss, margin]: [f32; 4], has_margins: bool) -> [f32; 4] {
    let highest = win.max(draw).max(loss);
    let [win, draw, loss] = [win, draw, loss].map(|logit| (logit - highest).exp());
    let total = win + draw + loss;
    [win / total, draw / total, loss / total, if has_margins { margin } else { 0.0 }]
}
