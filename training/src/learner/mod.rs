//! Training steps. In lockstep each core takes a shard of the batch. In a pipeline the pool prepares
//! a batch while the device works on the one before.

mod captured;
mod shard;
mod tuning;

use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_games::Game;
use sparring_games::random::{self, Random};
use sparring_model::{
    Device, Event, Launched, Mode, Network, Packing, Precision, SimulatedGpu, Unpacker,
    is_out_of_memory, prepare_thread,
};
use sparring_network::{Architecture, Weights};
use sparring_search::catch_panic;
use tch::{TchError, Tensor};

use self::captured::CapturedStep;
use self::shard::Shard;
pub use self::tuning::random_games;
use crate::loss::Targets;
use crate::optimiser::{Optimiser, Snapshot, Update};
use crate::replay::ReplayBuffer;
use crate::samples::Sampler;
use crate::settings::TrainingSettings;
use crate::{Config, Machine};

/// A forward and a backward pass are the work of so many evaluations.
const EVALUATIONS_PER_SAMPLE: usize = 3;

const NOT_FINITE: &str = "the loss is no longer finite, so nothing more was saved; \
    resume with a lower training.learning_rate, or with run.precision=f32";

/// The mean policy, value, margin and move value loss.
pub type Losses = [f64; 4];

/// Gives a shard the targets of one of its pieces, by the piece's index and size.
type Draw<'a> = dyn Fn(usize, usize, &mut Random) -> Result<Targets, TchError> + Sync + 'a;

pub struct Learner<G: Game> {
    game: G,
    settings: TrainingSettings,
    seed: u64,
    device: Device,
    pool: Arc<ThreadPool>,
    optimiser: Optimiser,
    pub precision: Precision,
    shards: Vec<Shard>,
    /// In a pipeline.
    packing: Option<Arc<Packing>>,
    captured: Option<CapturedStep>,
    simulated: Option<Arc<SimulatedGpu>>,
    /// The last step, which the device may still be working on.
    launched: Option<Launched>,
    /// In how many pieces a shard is worked through. Doubled when the device runs out of memory.
    pub pieces: usize,
    /// Stays on the device until asked for, so that a step never waits for it.
    loss_sum: Option<(Tensor, u64)>,
    /// Of the last step, summed over the shards.
    gradient: Option<Tensor>,
}

impl<G: Game> Learner<G> {
    /// Without any fast path; [`Learner::tuned`] adds those.
    pub fn new(
        game: &G,
        snapshot: &Snapshot,
        settings: &Config,
        machine: &Machine,
        precision: Precision,
        pool: Arc<ThreadPool>,
    ) -> Result<Self> {
        let (device, precision) = (machine.main_device(), precision.for_training());
        let optimiser = Optimiser::new(snapshot, settings.training, device, precision)?;
        let packing =
            machine.is_pipelined().then(|| Packing::new(game.shape(), &game.plane_kinds()));
        let shard = |_| {
            if precision == Precision::F32 && !machine.is_pipelined() {
                return Ok(Shard::simd(snapshot.architecture, &optimiser.weights, game.shape())?);
            }
            let network =
                Network::new(snapshot.architecture, &optimiser.weights, game.shape(), precision)?;
            let unpacker = packing.as_ref().map(|packing| Unpacker::new(packing, device));
            Ok(Shard::Libtorch { network, unpacker: unpacker.transpose()? })
        };
        Ok(Self {
            shards: (0..machine.shards(settings.training.batch))
                .map(shard)
                .collect::<Result<_>>()?,
            precision,
            packing: packing.map(Arc::new),
            captured: None,
            simulated: machine.simulated.clone(),
            launched: None,
            game: game.clone(),
            settings: settings.training,
            seed: settings.seed,
            device,
            pool,
            optimiser,
            pieces: 1,
            loss_sum: None,
            gradient: None,
        })
    }

    pub fn steps(&self) -> u64 {
        self.optimiser.steps
    }

    /// Of the next step.
    pub fn learning_rate(&self) -> f64 {
        self.optimiser.schedule.learning_rate(&self.settings, self.steps())
    }

    pub fn architecture(&self) -> Architecture {
        self.optimiser.architecture
    }

    /// Learns from a batch of the newest `window` positions, chosen by the seed and step alone.
    pub fn step(&mut self, buffer: &ReplayBuffer<G>, window: usize) -> Result<()> {
        let pool = self.pool.clone();
        let is_sharded = self.shards.len() > 1;
        let mut learn = || self.learn(buffer, window);
        // Staying on the pool for the whole step keeps its threads from going to sleep halfway.
        catch_panic(|| if is_sharded { pool.install(learn) } else { learn() })
    }

    fn learn(&mut self, buffer: &ReplayBuffer<G>, window: usize) -> Result<()> {
        prepare_thread();
        let (game, symmetries) = (&self.game.clone(), self.settings.symmetries);
        let td_lambda = self.settings.td_lambda as f32;
        let (sampler, device) =
            (Sampler { game, buffer, window, symmetries, td_lambda }, self.device.0);
        let losses = match self.packing.clone() {
            Some(packing) => self.launch(&sampler, &packing)?,
            None => self
                .update(&|_, size, random| Targets::upload(&sampler.draw(size, random), device))?,
        };
        self.loss_sum = Some(match self.loss_sum.take() {
            Some((sum, steps)) => (sum.f_add(&losses)?, steps + 1),
            None => (losses, 1),
        });
        Ok(())
    }

    /// Queues a step on the device, once the last one is done. Returns its losses.
    fn launch(&mut self, sampler: &Sampler<'_, G>, packing: &Packing) -> Result<Tensor> {
        let (batch, device) = (self.settings.batch, self.device.0);
        let random = &mut random::stream(self.seed, "batch", &[self.steps()]);
        let samples = self.pool.install(|| sampler.draw_packed(batch, packing, random));
        self.launched.take().map(Launched::wait).transpose()?;
        if let Some(gpu) = &self.simulated {
            Targets::upload(&samples, device)?;
            self.optimiser.advance()?;
            self.launched = Some(gpu.launch(EVALUATIONS_PER_SAMPLE * batch));
            return Ok(Tensor::f_from_slice(&[0.0f32; 4])?);
        }
        let losses = match self.captured.as_mut().filter(|step| step.fits(&samples)) {
            Some(step) => {
                self.optimiser.advance()?;
                self.gradient = Some(step.gradient.shallow_clone());
                step.replay(&Targets::upload(&samples, device)?)?
            }
            None => self.update(&|piece, size, _| {
                let first = (piece * size).min(batch - size);
                Targets::upload_rows(&samples, first..first + size, device)
            })?,
        };
        self.launched = Some(Launched::Real(Event::record(self.device)?));
        Ok(losses)
    }

    /// One step, launch by launch. Returns its losses.
    fn update(&mut self, draw: &Draw<'_>) -> Result<Tensor, TchError> {
        self.gradient = None;
        let (gradients, losses) = loop {
            match self.gradients(draw) {
                Err(error) if is_out_of_memory(&error) && self.piece_size() > 2 => self.pieces *= 2,
                result => break result?,
            }
        };
        self.optimiser.advance()?;
        let updates = self.optimiser.updates(&gradients, self.shards.len())?;
        match self.shards.len() {
            1 => updates.into_iter().try_for_each(Update::apply)?,
            _ => updates.into_par_iter().with_max_len(1).try_for_each(Update::apply)?,
        }
        // The updates have added the other shards' gradients to the first.
        self.gradient = gradients.into_iter().next();
        Ok(losses)
    }

    /// The L2 norm of the last step's gradient, if there has been a step since the last call.
    pub fn take_gradient_norm(&mut self) -> Result<Option<f64>> {
        let Some(sum) = self.gradient.take() else { return Ok(None) };
        Ok(Some(sum.f_norm()?.f_double_value(&[])? / self.shards.len() as f64))
    }

    /// The mean losses since the last call, if there has been a step.
    pub fn take_losses(&mut self) -> Result<Option<Losses>> {
        let Some((sum, steps)) = self.loss_sum.take() else { return Ok(None) };
        let sums = Vec::<f32>::try_from(&sum)?;
        ensure!(sums.iter().all(|loss| loss.is_finite()), NOT_FINITE);
        Ok(Some(std::array::from_fn(|index| f64::from(sums[index]) / steps as f64)))
    }

    /// The weights that play. Fails rather than hand out a broken network.
    pub fn ema_weights(&self) -> Result<Weights> {
        let weights = self.optimiser.ema_weights()?;
        ensure!(weights.values.iter().all(|value| value.is_finite()), NOT_FINITE);
        Ok(weights)
    }

    /// Fails rather than hand out a broken network.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let snapshot = self.optimiser.snapshot()?;
        ensure!(snapshot.check().is_ok(), NOT_FINITE);
        Ok(snapshot)
    }

    pub fn piece_size(&self) -> usize {
        self.settings.batch.div_ceil(self.shards.len() * self.pieces)
    }

    /// Each shard's gradient, and the mean losses.
    fn gradients(&mut self, draw: &Draw<'_>) -> Result<(Vec<Tensor>, Tensor), TchError> {
        let (size, step, shards) = (self.piece_size(), self.steps(), self.shards.len());
        let Self { settings, seed, pieces, .. } = *self;
        let shard = |(index, shard): (usize, &mut Shard)| {
            let random = &mut random::stream(seed, "batch", &[step, index as u64]);
            let mode = if index == 0 { Mode::Train } else { Mode::TrainShard };
            mean(
                (0..pieces)
                    .map(|piece| shard.gradient(&draw(piece, size, random)?, mode, &settings)),
            )
        };
        let results: Result<Vec<_>, _> = match &mut self.shards[..] {
            [only] => shard((0, only)).map(|result| vec![result]),
            shards => shards.par_iter_mut().enumerate().map(shard).collect(),
        };
        let (gradients, losses): (Vec<_>, Vec<_>) = results?.into_iter().unzip();
        let losses = Tensor::f_stack(&losses, 0)?.f_sum_dim_intlist(0, false, None)?;
        Ok((gradients, losses.f_div_scalar(shards as f64)?))
    }
}

/// Of the gradients and losses of a shard's pieces. A sum would upset the optimiser's running means
/// whenever the number of pieces changed.
fn mean(
    parts: impl Iterator<Item = Result<(Tensor, Tensor), TchError>>,
) -> Result<(Tensor, Tensor), TchError> {
    let mut mean: Option<(Tensor, Tensor)> = None;
    for (count, part) in (1..).zip(parts) {
        let ((gradient, losses), share) = (part?, 1.0 / f64::from(count));
        mean = Some(match mean {
            Some(mut mean) => (mean.0.f_lerp_(&gradient, share)?, mean.1.f_lerp_(&losses, share)?),
            None => (gradient, losses),
        });
    }
    mean.ok_or_else(|| TchError::Shape("a batch has no parts".into()))
}
