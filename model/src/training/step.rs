//! A training step. On a CPU each thread takes a shard of the batch. When pipelined, as on a GPU, the thread
//! pool prepares a batch while the device works on the one before.

use std::sync::Arc;

use rand::Rng;
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_backend::update::Rates;
use sparring_backend::{
    Device, Learner, Optimiser, Precision, SimulatedGpu, Snapshot, Step, StepStatistics, Tensors,
    TrainingSettings,
};
use sparring_games::random::{self, Random};
use sparring_games::{Packing, Shape};
use tch::{TchError, Tensor};

use super::captured::CapturedStep;
use super::loss_scale::LossScale;
use super::targets::{Padded, Targets};
use super::update::State;
use crate::cuda::Event;
use crate::device::{Launched, kind, torch_device};
use crate::layers::Result;
use crate::memory::{catch_out_of_memory, is_out_of_memory, wait_for_memory};
use crate::runtime::prepare_thread;
use crate::unpacker::Unpacker;
use crate::{Mode, Network};

/// For a simulated GPU, a forward and a backward pass together cost this many evaluations.
const EVALUATIONS_PER_SAMPLE: usize = 3;
/// A pipelined batch is drawn in chunks of this many positions, so that many threads can share the work.
const CHUNK: usize = 32;
/// Batch norm needs two positions, so a micro-batch of that size waits for memory instead of being halved.
const LEAST_MICRO_BATCH: usize = 2;

/// How a network is to be trained.
#[derive(Clone)]
pub struct Setup {
    pub shape: Shape,
    pub settings: TrainingSettings,
    pub pool: Arc<ThreadPool>,
    pub device: Device,
    pub precision: Precision,
    /// With a packing, training is pipelined. Without one, each thread takes a shard of the batch.
    pub packing: Option<Arc<Packing>>,
    /// Whether steps replay a CUDA graph.
    pub graph: bool,
    pub simulated: Option<Arc<SimulatedGpu>>,
}

impl Setup {
    pub fn learner(&self, snapshot: &Snapshot) -> anyhow::Result<Learner> {
        let mut optimiser = LibtorchOptimiser::new(self, snapshot)?;
        if let Some(packing) = self.packing.as_ref().filter(|_| self.graph) {
            optimiser.capture(packing, snapshot)?;
        }
        Ok(Learner::new(snapshot, self.settings, self.precision, Box::new(optimiser)))
    }
}

/// The network as one thread sees it. Its tensors are views of the optimiser's weights.
struct Shard {
    network: Network,
    unpacker: Option<Unpacker>,
    /// Only training in f16 has one.
    loss_scale: Option<LossScale>,
}

impl Shard {
    /// Returns the gradient and the four loss terms.
    fn gradient(
        &self,
        targets: &Targets,
        mode: Mode,
        settings: &TrainingSettings,
    ) -> Result<(Tensor, Tensor)> {
        catch_out_of_memory(|| {
            let planes = match &self.unpacker {
                Some(unpacker) => unpacker.unpack(&targets.inputs)?,
                None => targets.inputs.shallow_clone(),
            };
            let heads = targets.of_legal_moves(self.network.forward(&planes, mode)?)?;
            let (total, losses) = targets.loss(&heads, settings)?;
            let gradient = match &self.loss_scale {
                Some(scale) => scale.gradient(&total, |scaled| self.network.gradient(scaled))?,
                None => self.network.gradient(&total)?,
            };
            Ok((gradient, losses))
        })
    }
}

/// Gives a shard the targets of one of its micro-batches, by its index and size.
type MicroBatches<'a> = dyn Fn(usize, usize, &mut Random) -> Result<Targets> + Sync + 'a;

struct LibtorchOptimiser {
    setup: Setup,
    state: State,
    shards: Vec<Shard>,
    /// The number of micro-batches in a shard. It doubles when the device runs out of memory.
    micro_batches: usize,
    captured: Option<CapturedStep>,
    /// The last step, which the device may still be working on.
    launched: Option<Launched>,
    /// The losses and the number of steps since they were last taken. They stay on the device until then.
    loss_sum: Option<(Tensor, u64)>,
    /// The last step's gradient, summed over the shards.
    gradient: Tensor,
}

impl LibtorchOptimiser {
    fn new(setup: &Setup, snapshot: &Snapshot) -> Result<Self> {
        prepare_thread();
        let Setup { shape, settings, device, precision, ref packing, .. } = *setup;
        let shards =
            if packing.is_some() { 1 } else { settings.shards(setup.pool.current_num_threads()) };
        let state =
            State::new(snapshot, settings.muon, shards, torch_device(device), kind(precision))?;
        let shard = |_| {
            let network =
                Network::new(snapshot.architecture, &state.tensors.weights, shape, precision)?;
            let unpacker = packing.as_ref().map(|packing| Unpacker::new(packing, device));
            let loss_scale =
                (precision == Precision::F16).then(|| LossScale::new(torch_device(device)));
            Ok(Shard {
                network,
                unpacker: unpacker.transpose()?,
                loss_scale: loss_scale.transpose()?,
            })
        };
        Ok(Self {
            setup: setup.clone(),
            shards: (0..shards).map(shard).collect::<Result<_>>()?,
            state,
            micro_batches: 1,
            captured: None,
            launched: None,
            loss_sum: None,
            gradient: Tensor::new(),
        })
    }

    /// Captures the CUDA graph that later steps replay, and undoes its warm-up by restoring `snapshot`.
    fn capture(&mut self, packing: &Packing, snapshot: &Snapshot) -> Result<()> {
        let Setup { shape, settings, device, .. } = self.setup;
        // A batch in which a position has more legal moves than this runs without the graph. That is rare.
        let columns = shape.actions().min(6 * shape.squares());
        let blank = Padded::blank(settings.batch, packing.bytes(), columns);
        self.state.set_rates(Rates::new(0.0, 0.0, 1, 1.0))?;
        let captured = CapturedStep::new(device, &blank, |targets| {
            let (gradient, losses) = self.shards[0].gradient(targets, Mode::Train, &settings)?;
            self.state.update(std::slice::from_ref(&gradient))?;
            Ok((gradient, losses))
        });
        self.state.restore(&snapshot.tensors)?;
        self.captured = Some(captured?);
        Ok(())
    }

    /// Draws a whole batch on all threads, with its planes packed.
    fn draw_packed(&self, step: &Step<'_>, packing: &Arc<Packing>) -> Padded {
        let batch = self.setup.settings.batch;
        let seed = step.random(None).random();
        let chunk = |first: usize| {
            let rows = CHUNK.min(batch - first);
            let mut samples =
                (step.draw)(rows, &mut random::stream(seed, "chunk", &[first as u64]));
            samples.batch.pack(packing);
            samples
        };
        let chunks = (0..batch).into_par_iter().step_by(CHUNK).map(chunk);
        Padded::new(&self.setup.pool.install(|| chunks.collect::<Vec<_>>()))
    }

    /// Queues a step on the device, once the last one is done. Returns its losses.
    fn launch(&mut self, step: &Step<'_>, samples: &Padded) -> Result<Tensor> {
        let Setup { settings: TrainingSettings { batch, .. }, device, .. } = self.setup;
        self.launched.take().map(Launched::wait).transpose()?;
        self.state.set_rates(step.rates)?;
        if let Some(gpu) = &self.setup.simulated {
            samples.upload(torch_device(device))?;
            self.launched = Some(Launched::Simulated(gpu.launch(EVALUATIONS_PER_SAMPLE * batch)));
            self.gradient = Tensor::f_from_slice(&[0f32])?;
            return Tensor::f_from_slice(&[0f32; 4]);
        }
        let losses = match self.captured.as_mut().filter(|captured| captured.fits(samples)) {
            Some(captured) => {
                self.gradient = captured.gradient.shallow_clone();
                captured.replay(&samples.upload(torch_device(device))?)?
            }
            None => self.step_without_graph(step, &|index, size, _| {
                let first = (index * size).min(batch - size);
                samples.upload_rows(first..first + size, torch_device(device))
            })?,
        };
        self.launched = Some(Launched::Real(Event::record(device)?));
        Ok(losses)
    }

    /// Takes a step whose shards each draw their own samples. Returns its losses.
    fn update_by_shards(&mut self, step: &Step<'_>) -> Result<Tensor> {
        let device = torch_device(self.setup.device);
        self.state.set_rates(step.rates)?;
        // Staying on the pool for the whole step keeps its threads from going to sleep halfway.
        self.setup.pool.clone().install(|| {
            self.step_without_graph(step, &|_, size, random| {
                Padded::new(&[(step.draw)(size, random)]).upload(device)
            })
        })
    }

    /// Returns the step's losses.
    fn step_without_graph(&mut self, step: &Step<'_>, draw: &MicroBatches<'_>) -> Result<Tensor> {
        // The last gradient's memory may be needed for this one.
        self.gradient = Tensor::new();
        let (gradients, losses) = loop {
            match self.gradients(step, draw) {
                Err(error) if self.can_halve() && is_out_of_memory(&error) => {
                    self.micro_batches *= 2;
                }
                result => break result?,
            }
        };
        self.state.update(&gradients)?;
        self.gradient = gradients[0].shallow_clone();
        Ok(losses)
    }

    fn can_halve(&self) -> bool {
        self.micro_batch_size() > LEAST_MICRO_BATCH
    }

    /// Returns each shard's gradient, and the mean losses.
    fn gradients(
        &mut self,
        step: &Step<'_>,
        draw: &MicroBatches<'_>,
    ) -> Result<(Vec<Tensor>, Tensor)> {
        let size = self.micro_batch_size();
        let can_halve = self.can_halve();
        let Self { setup: Setup { settings, .. }, micro_batches, .. } = *self;
        let of_shard = |(index, shard): (usize, &mut Shard)| {
            let random = &mut step.random(Some(index));
            let mode = if index == 0 { Mode::Train } else { Mode::TrainShard };
            let of_part = |part| {
                let mut attempt = || shard.gradient(&draw(part, size, random)?, mode, &settings);
                if can_halve { attempt() } else { wait_for_memory(attempt) }
            };
            mean((0..micro_batches).map(of_part))
        };
        let results: Result<Vec<_>> = match &mut self.shards[..] {
            [only] => of_shard((0, only)).map(|result| vec![result]),
            shards => shards.par_iter_mut().enumerate().map(of_shard).collect(),
        };
        let (gradients, losses): (Vec<_>, Vec<_>) = results?.into_iter().unzip();
        let losses = Tensor::f_stack(&losses, 0)?.f_sum_dim_intlist(0, false, None)?;
        Ok((gradients, losses.f_div_scalar(self.shards.len() as f64)?))
    }
}

impl Optimiser for LibtorchOptimiser {
    fn step(&mut self, step: &Step<'_>) -> anyhow::Result<()> {
        prepare_thread();
        let losses = match &self.setup.packing {
            Some(packing) => self.launch(step, &self.draw_packed(step, packing))?,
            None => self.update_by_shards(step)?,
        };
        self.loss_sum = Some(match self.loss_sum.take() {
            Some((sum, steps)) => (sum.f_add(&losses)?, steps + 1),
            None => (losses, 1),
        });
        Ok(())
    }

    fn take_statistics(&mut self) -> anyhow::Result<Option<StepStatistics>> {
        let Some((sum, steps)) = self.loss_sum.take() else { return Ok(None) };
        let sums = Vec::<f32>::try_from(&sum)?;
        Ok(Some(StepStatistics {
            losses: std::array::from_fn(|index| f64::from(sums[index]) / steps as f64),
            gradient_norm: self.gradient.f_norm()?.f_double_value(&[])? / self.shards.len() as f64,
        }))
    }

    fn ema(&self) -> anyhow::Result<Vec<f32>> {
        Ok(Vec::try_from(&self.state.tensors.ema)?)
    }

    fn tensors(&self) -> anyhow::Result<Tensors> {
        Ok(self.state.tensors.try_map(|tensor| Vec::try_from(tensor))?)
    }

    fn micro_batch_size(&self) -> usize {
        self.setup.settings.batch.div_ceil(self.shards.len() * self.micro_batches)
    }
}

/// The mean of the gradients and losses of a shard's micro-batches. A sum would upset the optimiser's running means
/// whenever the number of them changed.
fn mean(parts: impl Iterator<Item = Result<(Tensor, Tensor)>>) -> Result<(Tensor, Tensor)> {
    let mut mean: Option<(Tensor, Tensor)> = None;
    for (count, part) in (1..).zip(parts) {
        let (gradient, losses) = part?;
        let share = 1.0 / f64::from(count);
        mean = Some(match mean {
            Some(mut mean) => (mean.0.f_lerp_(&gradient, share)?, mean.1.f_lerp_(&losses, share)?),
            None => (gradient, losses),
        });
    }
    mean.ok_or_else(|| TchError::Shape("a batch has no parts".into()))
}

#[cfg(test)]
#[path = "tests.rs"]
mod tests;
