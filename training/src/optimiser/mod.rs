//! Muon for the trunk's convolutions and AdamW for the rest, on flat tensors, with an exponential
//! moving average (EMA) of the weights. tch's own optimisers cannot save their state.

mod schedule;
#[cfg(test)]
mod tests;
mod update;

use std::ops::Range;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sparring_model::{Device, Precision, upload};
use sparring_network::{Algorithm, Architecture, ParameterGroup, Weights};
use tch::{Kind, TchError, Tensor};

pub use self::schedule::Schedule;
use self::update::Factors;
pub use self::update::Update;
use crate::settings::TrainingSettings;

/// All that an optimiser needs to go on exactly where it stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub architecture: Architecture,
    pub steps: u64,
    pub schedule: Schedule,
    pub weights: Vec<f32>,
    pub ema: Vec<f32>,
    /// The running means of the gradients, and of their squares.
    pub momentum: Vec<f32>,
    pub squares: Vec<f32>,
}

impl Snapshot {
    pub fn fresh(Weights { architecture, values, .. }: Weights) -> Self {
        let zeros = vec![0.0; architecture.trainable()];
        let (ema, momentum) = (values.clone(), zeros.clone());
        let schedule = Schedule::default();
        Self { architecture, steps: 0, schedule, weights: values, ema, momentum, squares: zeros }
    }

    /// Starts the moments afresh, and with them a warm-up. Those that were gathered for another
    /// network, loss or optimiser would give steps of the wrong size.
    pub fn restarted(self) -> Self {
        let (schedule, zeros) =
            (self.schedule.restarted(self.steps), vec![0.0; self.momentum.len()]);
        Self { schedule, momentum: zeros.clone(), squares: zeros, ..self }
    }

    /// The same run with a larger network, which plays the same until trained further.
    pub fn grown(self, architecture: Architecture, seed: u64) -> Self {
        let larger = Weights::initial(architecture, seed);
        let grow = |values| Weights::new(self.architecture, values).grown(larger.clone());
        let (weights, ema) = (grow(self.weights), grow(self.ema).values);
        Self { steps: self.steps, schedule: self.schedule, ema, ..Self::fresh(weights) }.restarted()
    }

    pub fn check(&self) -> Result<()> {
        self.architecture.check_limits()?;
        let (all, trainable) = (self.architecture.size(), self.architecture.trainable());
        let tensors = [&self.weights, &self.ema, &self.momentum, &self.squares];
        ensure!(
            tensors.map(Vec::len) == [all, all, trainable, trainable],
            "a tensor has the wrong size"
        );
        ensure!(
            self.schedule.warm_up_start <= self.steps,
            "its warm-up starts after its last step"
        );
        ensure!(tensors.into_iter().flatten().all(|x| x.is_finite()), "the weights are not finite");
        Ok(())
    }

    /// What two ways of training from `start` must agree on: the running mean of the gradients, how
    /// far the weights have moved, and how far of that was along the mean. The moves themselves
    /// differ, because Muon and Adam magnify the rounding of small gradients.
    pub fn progress_since(self, start: &Self) -> [Vec<f32>; 3] {
        let moves = self.weights.iter().zip(&start.weights).map(|(now, then)| now - then);
        let (mut length, mut along) = (0.0, 0.0);
        for (change, gradient) in moves.map(f64::from).zip(&self.momentum) {
            length += change * change;
            along += change * f64::from(*gradient);
        }
        [self.momentum, vec![length.sqrt() as f32], vec![along as f32]]
    }

    /// The weights that play.
    pub fn ema_weights(&self) -> Weights {
        Weights::new(self.architecture, self.ema.clone())
    }
}

pub struct Optimiser {
    pub weights: Tensor,
    pub steps: u64,
    pub schedule: Schedule,
    pub architecture: Architecture,
    settings: TrainingSettings,
    kind: Kind,
    groups: Vec<ParameterGroup>,
    ema: Tensor,
    momentum: Tensor,
    squares: Tensor,
    /// The numbers of the [`Factors`]. They are on the device so that a CUDA graph can read them.
    factors: Tensor,
}

impl Optimiser {
    pub fn new(
        snapshot: &Snapshot,
        settings: TrainingSettings,
        device: Device,
        precision: Precision,
    ) -> Result<Self, TchError> {
        let Snapshot { architecture, steps, schedule, .. } = *snapshot;
        Ok(Self {
            weights: upload(&snapshot.weights, device.0)?,
            steps,
            schedule,
            architecture,
            settings,
            kind: precision.kind(),
            groups: architecture.parameter_groups(),
            ema: upload(&snapshot.ema, device.0)?,
            momentum: upload(&snapshot.momentum, device.0)?,
            squares: upload(&snapshot.squares, device.0)?,
            factors: upload(&Factors::numbers(0.0, 0.0, 1, 1.0), device.0)?,
        })
    }

    /// Goes back to `snapshot`, of the same architecture, without moving any tensor.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), TchError> {
        self.steps = snapshot.steps;
        self.weights.f_copy_(&Tensor::f_from_slice(&snapshot.weights)?)?;
        self.ema.f_copy_(&Tensor::f_from_slice(&snapshot.ema)?)?;
        self.momentum.f_copy_(&Tensor::f_from_slice(&snapshot.momentum)?)?;
        self.squares.f_copy_(&Tensor::f_from_slice(&snapshot.squares)?)
    }

    pub fn snapshot(&self) -> Result<Snapshot, TchError> {
        Ok(Snapshot {
            architecture: self.architecture,
            steps: self.steps,
            schedule: self.schedule,
            weights: Vec::try_from(&self.weights)?,
            ema: Vec::try_from(&self.ema)?,
            momentum: Vec::try_from(&self.momentum)?,
            squares: Vec::try_from(&self.squares)?,
        })
    }

    pub fn ema_weights(&self) -> Result<Weights, TchError> {
        Ok(Weights::new(self.architecture, Vec::try_from(&self.ema)?))
    }

    /// Counts a step, and sets the rates with which its [`Optimiser::updates`] will run.
    pub fn advance(&mut self) -> Result<(), TchError> {
        let Self { settings, schedule, .. } = self;
        let rate = schedule.learning_rate(settings, self.steps);
        self.steps += 1;
        let (updates, horizon) =
            (self.steps - schedule.warm_up_start, schedule.ema_horizon(settings, self.steps));
        let numbers = Factors::numbers(rate, settings.weight_decay, updates, horizon);
        self.factors.f_copy_(&upload(&numbers, self.factors.device())?)
    }

    /// One update from the sum of `gradients`, as at least `parts` jobs that touch different
    /// weights and may run side by side. None of them waits for the device.
    pub fn updates(&self, gradients: &[Tensor], parts: usize) -> Result<Vec<Update>, TchError> {
        let trainable = self.groups.last().map_or(0, |group| group.range.end as i64);
        let statistics = |flat: &Tensor| flat.f_slice(0, trainable, None, 1);
        let ema_share = Factors::of(&self.factors)?.ema_share;
        drop(statistics(&self.ema)?.f_lerp_tensor_(&statistics(&self.weights)?, &ema_share)?);

        let update = |ParameterGroup { range, algorithm, decays }| {
            let part = |flat: &Tensor| flat.f_narrow(0, range.start as i64, range.len() as i64);
            Ok(Update {
                gradients: gradients.iter().map(part).collect::<Result<_, _>>()?,
                weights: part(&self.weights)?,
                ema: part(&self.ema)?,
                momentum: part(&self.momentum)?,
                squares: part(&self.squares)?,
                algorithm: if self.settings.muon { algorithm } else { Algorithm::Adam },
                kind: self.kind,
                decays,
                factors: Factors::of(&self.factors)?,
            })
        };
        self.groups.iter().flat_map(|group| split(group, parts)).map(update).collect()
    }
}

/// Deals a group's matrices out into at most so many `parts`.
fn split(group: &ParameterGroup, parts: usize) -> impl Iterator<Item = ParameterGroup> {
    let Range { start, end } = group.range;
    let share = match group.algorithm {
        Algorithm::Muon { rows, columns } => {
            (group.range.len() / (rows * columns)).div_ceil(parts) * rows * columns
        }
        Algorithm::Adam => group.range.len(),
    };
    (start..end)
        .step_by(share)
        .map(move |start| ParameterGroup { range: start..end.min(start + share), ..*group })
}
