//! Training steps, as far as they are the same on every backend.

use anyhow::{Result, ensure};
use sparring_games::random::{self, Random};
use sparring_network::{Architecture, Weights};
use sparring_search::catch_panic;

use crate::loss::Losses;
use crate::update::Rates;
use crate::{Precision, Samples, Schedule, Snapshot, Tensors, TrainingSettings, Verdict};

const NOT_FINITE: &str = "the loss is no longer finite, so nothing more was saved; \
    resume with a lower training.learning_rate, or with run.precision=f32";

/// Draws the given number of samples. A backend calls it for each part of a batch, from any thread.
pub type Draw<'a> = dyn Fn(usize, &mut Random) -> Samples + Sync + 'a;

/// A backend's half of a [`Learner`]: it holds the [`Tensors`], and does the arithmetic of a step.
pub trait Optimiser {
    /// Works out the loss and its gradient on a batch, and updates the weights.
    fn step(&mut self, step: &Step<'_>) -> Result<()>;

    /// Returns `None` if no step was taken since the last call. Unlike a step, it waits for the device.
    fn take_statistics(&mut self) -> Result<Option<StepStatistics>>;

    fn ema(&self) -> Result<Vec<f32>>;

    fn tensors(&self) -> Result<Tensors>;

    /// How many positions go through the network at a time. It falls when a device runs out of memory.
    fn micro_batch_size(&self) -> usize;
}

/// What one step learns from, and at which rates.
pub struct Step<'a> {
    pub draw: &'a Draw<'a>,
    pub rates: Rates,
    seed: u64,
    number: u64,
}

impl Step<'_> {
    /// Returns the generator that `shard` draws its samples with. Pass `None` if the batch is not sharded.
    pub fn random(&self, shard: Option<usize>) -> Random {
        let indices: Vec<_> = [self.number].into_iter().chain(shard.map(|at| at as u64)).collect();
        random::stream(self.seed, "batch", &indices)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StepStatistics {
    /// The mean over the steps since the last call.
    pub losses: Losses,
    /// The Euclidean norm of the last step's gradient.
    pub gradient_norm: f64,
}

/// A network in training.
pub struct Learner {
    pub architecture: Architecture,
    /// The number of weights, which is too slow to work out from the architecture at every step.
    pub size: usize,
    pub steps: u64,
    pub precision: Precision,
    pub fast_paths: Vec<Verdict>,
    /// The share of the schedule's learning rate that is used. It is 1 except while annealing.
    pub rate_share: f64,
    schedule: Schedule,
    settings: TrainingSettings,
    optimiser: Box<dyn Optimiser>,
}

impl Learner {
    /// The `optimiser` holds the tensors of `snapshot`, and computes in `precision`.
    pub fn new(
        snapshot: &Snapshot,
        settings: TrainingSettings,
        precision: Precision,
        optimiser: Box<dyn Optimiser>,
    ) -> Self {
        let Snapshot { architecture, steps, schedule, .. } = *snapshot;
        let fast_paths = Vec::new();
        Self {
            architecture,
            size: architecture.size(),
            steps,
            precision,
            fast_paths,
            rate_share: 1.0,
            schedule,
            settings,
            optimiser,
        }
    }

    /// Returns the learning rate of the next step.
    pub fn learning_rate(&self) -> f64 {
        self.rate_share * self.schedule.learning_rate(&self.settings, self.steps)
    }

    /// Learns from one batch, whose random choices depend on the `seed` and the step's number alone.
    pub fn step(&mut self, draw: &Draw<'_>, seed: u64) -> Result<()> {
        let number = self.steps;
        let rates = Rates::new(
            self.learning_rate(),
            self.settings.weight_decay,
            number + 1 - self.schedule.warm_up_start,
            self.schedule.ema_horizon(&self.settings, number + 1),
        );
        catch_panic(|| self.optimiser.step(&Step { draw, rates, seed, number }))?;
        self.steps += 1;
        Ok(())
    }

    pub fn micro_batch_size(&self) -> usize {
        self.optimiser.micro_batch_size()
    }

    /// Returns `None` if no step was taken since the last call. Fails if a loss is not finite.
    pub fn take_statistics(&mut self) -> Result<Option<StepStatistics>> {
        let statistics = self.optimiser.take_statistics()?;
        ensure!(statistics.iter().flat_map(|it| it.losses).all(f64::is_finite), NOT_FINITE);
        Ok(statistics)
    }

    /// Returns the EMA of the weights, which is the network that plays. Fails if any of it is not finite.
    pub fn ema_weights(&self) -> Result<Weights> {
        let values = self.optimiser.ema()?;
        ensure!(values.iter().all(|value| value.is_finite()), NOT_FINITE);
        Ok(Weights::new(self.architecture, values))
    }

    /// Fails if any number is not finite, so that a diverged network is never saved.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let Self { architecture, steps, schedule, .. } = *self;
        let snapshot =
            Snapshot { architecture, steps, schedule, tensors: self.optimiser.tensors()? };
        ensure!(snapshot.check().is_ok(), NOT_FINITE);
        Ok(snapshot)
    }

    /// Takes two steps, so that the batch and the rate change once, and returns what any two implementations
    /// must agree on: the momentum, the norm of the weights' change, and that change's dot product with the
    /// momentum. The changes themselves differ, because Muon and Adam magnify the rounding of small gradients.
    pub fn probe(&mut self, draw: &Draw<'_>) -> Result<[Vec<f32>; 3]> {
        let before = self.optimiser.tensors()?.weights;
        self.step(draw, 0)?;
        self.step(draw, 0)?;
        let Tensors { weights, momentum, .. } = self.optimiser.tensors()?;
        let mut squared_length = 0.0;
        let mut along = 0.0;
        for ((now, then), gradient) in weights.iter().zip(before).zip(&momentum) {
            let change = f64::from(now - then);
            squared_length += change * change;
            along += change * f64::from(*gradient);
        }
        Ok([momentum, vec![squared_length.sqrt() as f32], vec![along as f32]])
    }
}
