//! Training steps. On a CPU each core takes a shard of the batch.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rand::seq::IndexedRandom;
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_checkpoints::Weights;
use sparring_games::{Game, Symmetry, random};
use sparring_model::{Device, Mode, Network, Precision, is_out_of_memory, prepare_thread};
use sparring_selfplay::catch_panic;
use tch::{TchError, Tensor};

use crate::loss::{self, Targets};
use crate::optimiser::{Optimiser, Snapshot, Update};
use crate::replay::ReplayBuffer;
use crate::samples::Samples;
use crate::settings::TrainingSettings;
use crate::{Machine, Settings};

const NOT_FINITE: &str = "the loss is no longer finite, so nothing more was saved; \
    resume with a lower training.learning_rate, or with run.precision=f32";

/// The mean policy, value, margin and move value loss.
pub type Losses = [f64; 4];

pub struct Learner<G: Game> {
    game: G,
    settings: TrainingSettings,
    seed: u64,
    device: Device,
    pool: Arc<ThreadPool>,
    optimiser: Optimiser,
    /// One for each shard; all are views of the optimiser's weights.
    networks: Vec<Network>,
    /// In how many pieces a shard is worked through. Doubled when the device runs out of memory.
    pub pieces: usize,
    /// Stays on the device until asked for, so that a step never waits for it.
    loss_sum: Option<(Tensor, u64)>,
}

impl<G: Game> Learner<G> {
    pub fn new(
        game: &G,
        snapshot: &Snapshot,
        settings: &Settings,
        machine: &Machine,
        precision: Precision,
        pool: Arc<ThreadPool>,
    ) -> Result<Self> {
        let (device, precision) = (machine.main_device(), precision.for_training());
        let optimiser = Optimiser::new(snapshot, settings.training, device, precision)?;
        let network =
            |_| Network::new(snapshot.architecture, &optimiser.weights, game.shape(), precision);
        Ok(Self {
            networks: (0..machine.shards(settings.training.batch))
                .map(network)
                .collect::<Result<_, _>>()?,
            game: game.clone(),
            settings: settings.training,
            seed: settings.seed,
            device,
            pool,
            optimiser,
            pieces: 1,
            loss_sum: None,
        })
    }

    pub fn steps(&self) -> u64 {
        self.optimiser.steps
    }

    /// Learns from a batch of the newest `window` positions, chosen by the seed and step alone.
    pub fn step(&mut self, buffer: &ReplayBuffer<G>, window: usize) -> Result<()> {
        let pool = self.pool.clone();
        let is_sharded = self.networks.len() > 1;
        let mut learn = || self.learn(buffer, window);
        // Staying on the pool for the whole step keeps its threads from dozing off halfway.
        catch_panic(|| if is_sharded { pool.install(learn) } else { learn() })
    }

    fn learn(&mut self, buffer: &ReplayBuffer<G>, window: usize) -> Result<()> {
        prepare_thread();
        let (gradients, losses) = loop {
            match self.gradients(buffer, window) {
                Err(error) if is_out_of_memory(&error) && self.piece_size() > 2 => self.pieces *= 2,
                result => break result?,
            }
        };
        let updates = self.optimiser.step(&gradients, self.networks.len())?;
        match self.networks.len() {
            1 => updates.into_iter().try_for_each(Update::apply)?,
            _ => updates.into_par_iter().with_max_len(1).try_for_each(Update::apply)?,
        }
        self.loss_sum = Some(match self.loss_sum.take() {
            Some((sum, steps)) => (sum.f_add(&losses)?, steps + 1),
            None => (losses, 1),
        });
        Ok(())
    }

    /// The mean losses since the last call, if there has been a step.
    pub fn take_losses(&mut self) -> Result<Option<Losses>> {
        let Some((sum, steps)) = self.loss_sum.take() else { return Ok(None) };
        let sums = Vec::<f32>::try_from(&sum)?;
        ensure!(sums.iter().all(|loss| loss.is_finite()), NOT_FINITE);
        Ok(Some(std::array::from_fn(|index| f64::from(sums[index]) / steps as f64)))
    }

    /// The weights that play. Fails rather than hand out a broken network.
    pub fn averaged(&self) -> Result<Weights> {
        let weights = self.optimiser.averaged()?;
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
        self.settings.batch.div_ceil(self.networks.len() * self.pieces)
    }

    /// Each shard's gradient, and the mean losses.
    fn gradients(
        &mut self,
        buffer: &ReplayBuffer<G>,
        window: usize,
    ) -> Result<(Vec<Tensor>, Tensor), TchError> {
        let (size, step, shards) = (self.piece_size(), self.steps(), self.networks.len());
        let Self { game, settings, seed, device, pieces, .. } = self;
        let (game, settings, seed, device, pieces) = (&*game, *settings, *seed, device.0, *pieces);
        let shard = |(index, network): (usize, &mut Network)| {
            let random = &mut random::stream(seed, "batch", &[step, index as u64]);
            let mode = if index == 0 { Mode::Train } else { Mode::TrainShard };
            sum((0..pieces).map(|_| {
                let examples = (0..size).map(|_| {
                    let example = buffer.draw(window, random);
                    let symmetry = game
                        .symmetries(&example.state)
                        .choose(random)
                        .filter(|_| settings.symmetries);
                    (example, symmetry.copied().unwrap_or(Symmetry::IDENTITY))
                });
                let targets = Targets::upload(&Samples::new(game, examples), device)?;
                let losses = targets.losses(&network.forward(&targets.inputs, mode)?)?;
                let gradient = network.gradient(&loss::total(&losses, &settings)?)?;
                Ok((gradient, Tensor::f_stack(&losses, 0)?.f_detach()?))
            }))
        };
        let results: Result<Vec<_>, _> = match &mut self.networks[..] {
            [only] => shard((0, only)).map(|result| vec![result]),
            networks => networks.par_iter_mut().enumerate().map(shard).collect(),
        };
        let (gradients, losses): (Vec<_>, Vec<_>) = results?.into_iter().unzip();
        let losses = Tensor::f_stack(&losses, 0)?.f_sum_dim_intlist(0, false, None)?;
        Ok((gradients, losses.f_div_scalar((shards * pieces) as f64)?))
    }
}

/// Of the gradients and losses of a shard's pieces.
fn sum(
    parts: impl Iterator<Item = Result<(Tensor, Tensor), TchError>>,
) -> Result<(Tensor, Tensor), TchError> {
    let total = parts.reduce(|total, part| {
        let ((mut gradient, losses), part) = (total?, part?);
        Ok((gradient.f_add_(&part.0)?, losses.f_add(&part.1)?))
    });
    total.unwrap_or_else(|| Err(TchError::Shape("a batch has no parts".into())))
}
