//! One of a server's threads: it stages a batch, runs the network on it, and hands out the answers.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use anyhow::anyhow;
use sparring_backend::Usage;
use sparring_network::{Architecture, Folded, wdl_and_margin};
use sparring_search::{catch_panic, lock};
use tch::{Kind, Tensor};

use super::ServerOptions;
use super::queue::{Job, Queue};
use crate::cuda::{Event, Graph, Stream, copy_async, with_cudnn_benchmark};
use crate::device::{Launched, torch_device};
use crate::folded::FoldedNetwork;
use crate::layers::{self, Result};
use crate::memory::{
    catch_out_of_memory, in_fitting_pieces, is_out_of_memory, warn_of_smaller_pieces,
};
use crate::runtime::{pinned, prepare_thread};
use crate::unpacker::Unpacker;
use crate::upload;

/// The policy's logits, `[rows, actions]`, and the value head's, `[rows, 4]`.
type Heads = [Tensor; 2];

pub struct Instance<'a> {
    options: &'a ServerOptions,
    sizes: Vec<usize>,
    /// A captured graph for each of `sizes` that the device has memory for, unless CUDA graphs are off.
    graphs: Vec<(Graph, Heads)>,
    /// The most rows that are evaluated at once. It falls when the device runs out of memory.
    largest_piece: usize,
    network: FoldedNetwork,
    weights_version: u64,
    unpacker: Unpacker,
    /// The requests' packed positions are gathered in this pinned buffer, so that they take one copy to the device.
    staging: Tensor,
    /// Packed positions on the device. Rows beyond a batch's end keep whatever they held.
    inputs: Tensor,
}

/// The answers to the rows of a batch so far.
#[derive(Default)]
struct Answers {
    logits: Vec<f32>,
    values: Vec<[f32; 4]>,
    usage: Usage,
}

impl<'a> Instance<'a> {
    /// Warms up, calls `started`, and serves until the queue is closed. Only the start can fail.
    pub fn run(
        network: Folded,
        options: &'a ServerOptions,
        queue: &Queue,
        started: impl FnOnce(),
    ) -> Result<()> {
        prepare_thread();
        let stream = options.streams.then(|| Stream::enter(options.device)).transpose()?;
        let mut instance = Self::new(&network, options)?;
        instance.warm_up(stream.as_ref())?;
        drop(network);
        started();
        instance.serve(queue);
        Ok(())
    }

    fn new(network: &Folded, options: &'a ServerOptions) -> Result<Self> {
        let ServerOptions { device, calibration, packing, .. } = options;
        let mut network =
            FoldedNetwork::new(network, packing.shape(), *device, calibration.precision)?;
        network.is_fused = options.fused;
        let sizes = options.batch_sizes();
        let size = [sizes[sizes.len() - 1] as i64, packing.bytes() as i64];
        Ok(Self {
            options,
            sizes,
            graphs: Vec::new(),
            largest_piece: calibration.batch,
            network,
            weights_version: 0,
            unpacker: Unpacker::new(packing, *device)?,
            staging: pinned(
                Tensor::f_zeros(size, (Kind::Uint8, tch::Device::Cpu))?,
                torch_device(*device),
            )?,
            inputs: Tensor::f_zeros(size, (Kind::Uint8, torch_device(*device)))?,
        })
    }

    /// Runs a batch of each size, so that cuDNN makes its plans now and not on some player's clock. It stops at
    /// the first size that the device has no memory for.
    fn warm_up(&mut self, stream: Option<&Stream>) -> Result<()> {
        if self.options.simulated.is_some() {
            return Ok(());
        }
        // In PyTorch 2.9, threads that make their first product together corrupt cuBLAS's table of workspaces.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = lock(&ONE_AT_A_TIME);
        for index in 0..self.sizes.len() {
            match self.warm_up_at(self.sizes[index], stream) {
                Err(error) if index > 0 && is_out_of_memory(&error) => {
                    self.largest_piece = self.sizes[index - 1];
                    warn_of_smaller_pieces(self.largest_piece);
                    break;
                }
                result => result?,
            }
        }
        Event::record(self.options.device)?.wait()
    }

    fn warm_up_at(&mut self, size: usize, stream: Option<&Stream>) -> Result<()> {
        let forward = || catch_out_of_memory(|| self.forward(size));
        if self.options.cudnn_benchmark && size >= self.options.calibration.batch {
            drop(with_cudnn_benchmark(forward)?);
        } else {
            drop(forward()?);
        }
        if self.options.graphs {
            let stream = stream.ok_or(tch::TchError::Torch("it needs streams".into()))?;
            let graph = Graph::capture(self.options.device, stream, forward)?;
            self.graphs.push(graph);
        }
        Ok(())
    }

    /// A failure goes to the clients whose batch it was.
    fn serve(mut self, queue: &Queue) {
        let largest_piece = AtomicUsize::new(self.largest_piece);
        while let Some(jobs) = queue.next_batch() {
            let mut answers = Answers::default();
            let result = catch_panic(|| {
                if let Some((weights, version)) = queue.weights_after(self.weights_version) {
                    copy_async(&mut self.network.weights, &weights)?;
                    self.weights_version = version;
                }
                let rows = jobs.iter().map(|job| job.batch.len()).sum();
                let evaluate = |piece| self.evaluate(&jobs, piece, &mut answers);
                Ok(in_fitting_pieces(rows, &largest_piece, evaluate)?)
            });
            queue.finish(answers.usage);
            let mut logits = answers.logits.into_iter();
            let mut values = answers.values.into_iter();
            for Job { mut batch, reply, ready } in jobs {
                let rows = batch.len();
                batch.logits.clear();
                batch.logits.extend(logits.by_ref().take(batch.actions.len()));
                batch.values.clear();
                batch.values.extend(values.by_ref().take(rows));
                // A client that has given up no longer listens.
                let _ = reply.send(result.as_ref().map(|()| batch).map_err(|e| anyhow!("{e:#}")));
                ready.wake();
            }
        }
    }

    /// Evaluates some of the rows that `jobs` have between them.
    fn evaluate(&mut self, jobs: &[Job], rows: Range<usize>, answers: &mut Answers) -> Result<()> {
        let ServerOptions { device, packing, simulated, .. } = self.options;
        let moves = self.stage(jobs, &rows)?;
        let positions = rows.len();
        let legal = moves.len() - positions;
        let sent = upload(&moves, torch_device(*device))?;
        let size = self.sizes.partition_point(|&size| size < positions);
        let mut numbers = vec![0.0; legal + positions * Architecture::VALUE_OUTPUTS];
        let (output, launched) = match simulated {
            Some(gpu) => {
                (Tensor::f_from_slice(&numbers)?, Launched::Simulated(gpu.launch(self.sizes[size])))
            }
            None => {
                let output = match self.graphs.get(size) {
                    Some((graph, heads)) => {
                        graph.replay().and_then(|()| select(heads, &sent, positions))?
                    }
                    None => select(&self.forward(self.sizes[size])?, &sent, positions)?,
                };
                // A copy that does not block lands in pinned memory.
                let output = output.f_to_device_(tch::Device::Cpu, Kind::Float, true, false)?;
                (output, Launched::Real(Event::record(*device)?))
            }
        };
        launched.wait()?;
        let count = numbers.len();
        output.f_copy_data(&mut numbers, count)?;

        let (logits, values) = numbers.split_at(legal);
        answers.logits.extend_from_slice(logits);
        let values = values.as_chunks().0.iter();
        answers.values.extend(values.map(|&row| wdl_and_margin(row, &packing.shape())));
        answers.usage.positions += positions as u64;
        answers.usage.rows += self.sizes[size] as u64;
        answers.usage.bytes_to_device +=
            (positions * packing.bytes() + size_of_val(&moves[..])) as u64;
        Ok(())
    }

    /// Queues the copy of `rows` to the start of `inputs`. Returns how many legal moves each of
    /// them has, followed by those moves' actions.
    fn stage(&mut self, jobs: &[Job], rows: &Range<usize>) -> Result<Vec<i16>> {
        let bytes = self.options.packing.bytes();
        // SAFETY: the tensor is contiguous host memory with that many bytes, and `self` alone refers to it. The
        // device has finished reading it, because `evaluate` waits for each batch.
        let staging = unsafe {
            std::slice::from_raw_parts_mut(
                self.staging.data_ptr().cast::<u8>(),
                self.staging.numel(),
            )
        };
        let mut moves = vec![0; rows.len()];
        let mut first = 0;
        let mut staged = 0;
        for Job { batch, .. } in jobs {
            let [start, end] =
                [rows.start, rows.end].map(|row| row.saturating_sub(first).min(batch.len()));
            first += batch.len();
            if start == end {
                continue;
            }
            let planes = &batch.inputs[start * bytes..end * bytes];
            staging[staged * bytes..][..planes.len()].copy_from_slice(planes);
            for row in start..end {
                moves[staged] = batch.span(row).len() as i16;
                staged += 1;
            }
            let actions = &batch.actions[batch.span(start).start..batch.span(end - 1).end];
            moves.extend(actions.iter().map(|action| action.cast_signed()));
        }
        let filled = |tensor: &Tensor| tensor.f_narrow(0, 0, staged as i64);
        copy_async(&mut filled(&self.inputs)?, &filled(&self.staging)?)?;
        Ok(moves)
    }

    fn forward(&self, rows: usize) -> Result<Heads> {
        let planes = self.unpacker.unpack(&self.inputs.f_narrow(0, 0, rows as i64)?)?;
        let (policy, value) = self.network.forward(&planes)?;
        Ok([layers::by_position(&policy)?, value])
    }
}

/// Gathers all that goes back to the host, in f32: the logits of the legal moves, and then the values. `moves`
/// is what [`Instance::stage`] returned for these `positions`.
fn select([policy, value]: &Heads, moves: &Tensor, positions: usize) -> Result<Tensor> {
    let legal = (moves.numel() - positions) as i64;
    let positions = positions as i64;
    // tch has no u16, so the numbers came as i16.
    let moves = moves.f_to_kind(Kind::Int64)?.f_bitwise_and_(i64::from(u16::MAX))?;
    let rows = Tensor::f_repeat_interleave(&moves.f_narrow(0, 0, positions)?, legal)?;
    let logits = policy.f_index(&[Some(rows), Some(moves.f_narrow(0, positions, legal)?)])?;
    let values = value.f_narrow(0, 0, positions)?.f_reshape([-1])?;
    Tensor::f_cat(&[logits, values], 0)?.f_to_kind(Kind::Float)
}
