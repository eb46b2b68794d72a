use std::ops::Range;
use std::sync::atomic::AtomicUsize;

use sparring_backend::{Device, Precision};
use sparring_games::Shape;
use sparring_network::{Architecture, Folded, wdl_and_margin};
use sparring_search::{Batch, Evaluator};
use tch::{Kind, Tensor};

use crate::device::torch_device;
use crate::folded::FoldedNetwork;
use crate::layers::{self, Result};
use crate::memory::in_fitting_pieces;
use crate::runtime::prepare_thread;
use crate::upload;

// These limits fall when memory runs out, and are shared by all networks. On a CPU, a larger batch would fall
// out of the core's cache.
static LARGEST_CPU_BATCH: AtomicUsize = AtomicUsize::new(512);
static LARGEST_GPU_BATCH: AtomicUsize = AtomicUsize::new(usize::MAX);

/// A network with batch norm folded in, ready to evaluate positions on one device.
pub struct Inference {
    shape: Shape,
    device: tch::Device,
    network: FoldedNetwork,
    inputs: Vec<u8>,
    indices: Vec<i64>,
    answers: Vec<f32>,
}

impl Inference {
    pub fn load(
        network: &Folded,
        shape: Shape,
        device: Device,
        precision: Precision,
    ) -> Result<Self> {
        prepare_thread();
        Ok(Self {
            shape,
            device: torch_device(device),
            network: FoldedNetwork::new(network, shape, device, precision)?,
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
            drop(self.network.forward(&inputs)?);
        }
        // Reading a result waits for the device.
        self.network.forward(&inputs)?.1.f_double_value(&[0, 0]).map(drop)
    }

    /// Only the legal logits and the values come back from the device, in one copy.
    fn evaluate_rows(&mut self, batch: &mut Batch, rows: Range<usize>) -> Result<()> {
        let input_len = self.shape.input_len();
        let positions = padded(rows.len());
        let group_size = layers::group_size(&self.shape, positions, self.device);
        self.inputs.clear();
        self.inputs.extend_from_slice(&batch.inputs[rows.start * input_len..rows.end * input_len]);
        self.inputs.resize(positions * input_len, 0);
        self.indices.clear();
        for (place, row) in rows.clone().enumerate() {
            let legal = &batch.actions[batch.span(row)];
            let index =
                |&action: &u16| layers::policy_index(&self.shape, group_size, place, action.into());
            self.indices.extend(legal.iter().map(|action| index(action) as i64));
        }
        let (policy, value) = self.network.forward(&upload(&self.inputs, self.device)?)?;
        let logits =
            policy.f_view([-1])?.f_index_select(0, &upload(&self.indices, self.device)?)?;
        let answers = Tensor::f_cat(&[logits, value.f_view([-1])?], 0)?.f_to_kind(Kind::Float)?;
        let count = self.indices.len() + rows.len() * Architecture::VALUE_OUTPUTS;
        self.answers.resize(count, 0.0);
        answers.f_copy_data(&mut self.answers, count)?;
        let (logits, values) = self.answers.split_at(self.indices.len());
        batch.logits.extend_from_slice(logits);
        batch
            .values
            .extend(values.as_chunks().0.iter().map(|&row| wdl_and_margin(row, &self.shape)));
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
