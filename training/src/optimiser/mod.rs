//! Muon for the trunk's convolutions and AdamW for the rest, on flat tensors, with a running
//! average of the weights. tch's own optimisers cannot save their state.

mod update;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sparring_checkpoints::{Architecture, Role, Weights};
use sparring_model::{Device, Precision, grown_from, upload};
use tch::{Kind, TchError, Tensor};

use self::update::Rule;
pub use self::update::Update;
use crate::settings::TrainingSettings;

const WARM_UP_STEPS: f64 = 30.0;

/// All that an optimiser needs to go on exactly where it stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub architecture: Architecture,
    pub steps: u64,
    weights: Vec<f32>,
    average: Vec<f32>,
    momentum: Vec<f32>,
    squares: Vec<f32>,
}

impl Snapshot {
    pub fn fresh(Weights { architecture, values }: Weights) -> Self {
        let zeros = vec![0.0; architecture.offset(Role::Mean)];
        let (average, momentum) = (values.clone(), zeros.clone());
        Self { architecture, steps: 0, weights: values, average, momentum, squares: zeros }
    }

    /// The same run with a larger network, which plays the same until trained further.
    pub fn grown(self, architecture: Architecture, seed: u64) -> Self {
        let grow = |values| {
            grown_from(&Weights { architecture: self.architecture, values }, architecture, seed)
        };
        let (weights, average) = (grow(self.weights), grow(self.average).values);
        Self { steps: self.steps, average, ..Self::fresh(weights) }
    }

    pub fn check(&self) -> Result<()> {
        self.architecture.check_limits()?;
        let (all, trainable) = (self.architecture.size(), self.architecture.offset(Role::Mean));
        let tensors = [&self.weights, &self.average, &self.momentum, &self.squares];
        ensure!(
            tensors.map(Vec::len) == [all, all, trainable, trainable],
            "a tensor has the wrong size"
        );
        ensure!(tensors.into_iter().flatten().all(|x| x.is_finite()), "the weights are not finite");
        Ok(())
    }

    /// The weights that play.
    pub fn averaged(&self) -> Weights {
        Weights { architecture: self.architecture, values: self.average.clone() }
    }
}

impl TrainingSettings {
    /// Falls with the square root of the step, so it needs no knowledge of the run's length.
    pub fn learning_rate_at(&self, step: u64) -> f64 {
        let warm_up = ((step + 1) as f64 / WARM_UP_STEPS).min(1.0);
        self.learning_rate * warm_up / (1.0 + step as f64 / self.decay_steps as f64).sqrt()
    }
}

pub struct Optimiser {
    pub weights: Tensor,
    pub steps: u64,
    architecture: Architecture,
    settings: TrainingSettings,
    kind: Kind,
    /// Where the trunk's weights end, where those that decay do, and where the trainable ones do.
    ends: [i64; 3],
    average: Tensor,
    momentum: Tensor,
    squares: Tensor,
}

impl Optimiser {
    pub fn new(
        snapshot: &Snapshot,
        settings: TrainingSettings,
        device: Device,
        precision: Precision,
    ) -> Result<Self, TchError> {
        let Snapshot { architecture, steps, .. } = *snapshot;
        Ok(Self {
            weights: upload(&snapshot.weights, device.0)?,
            steps,
            architecture,
            settings,
            kind: precision.kind(),
            ends: [Role::Matrix, Role::Scale, Role::Mean]
                .map(|role| architecture.offset(role) as i64),
            average: upload(&snapshot.average, device.0)?,
            momentum: upload(&snapshot.momentum, device.0)?,
            squares: upload(&snapshot.squares, device.0)?,
        })
    }

    pub fn snapshot(&self) -> Result<Snapshot, TchError> {
        Ok(Snapshot {
            architecture: self.architecture,
            steps: self.steps,
            weights: Vec::try_from(&self.weights)?,
            average: Vec::try_from(&self.average)?,
            momentum: Vec::try_from(&self.momentum)?,
            squares: Vec::try_from(&self.squares)?,
        })
    }

    pub fn averaged(&self) -> Result<Weights, TchError> {
        Ok(Weights { architecture: self.architecture, values: Vec::try_from(&self.average)? })
    }

    /// One update from the sum of `gradients`, as at least `parts` jobs that touch different
    /// weights and may run side by side. None of them waits for the device.
    pub fn step(&mut self, gradients: &[Tensor], parts: usize) -> Result<Vec<Update>, TchError> {
        let rate = self.settings.learning_rate_at(self.steps);
        self.steps += 1;
        // Early on the weights move too fast for a long average.
        let horizon = (1.0 + self.steps as f64 / 20.0).min(self.settings.average_steps as f64);
        let [trunk, matrices, trainable] = self.ends;
        let statistics = |flat: &Tensor| flat.f_slice(0, trainable, None, 1);
        drop(statistics(&self.average)?.f_lerp_(&statistics(&self.weights)?, 1.0 / horizon)?);

        let channels = self.architecture.channels as i64;
        let trunk_rule =
            if self.settings.muon { Rule::Muon { channels, kind: self.kind } } else { Rule::Adam };
        let share = (2 * self.architecture.blocks).div_ceil(parts) as i64 * 9 * channels * channels;
        let decay = self.settings.weight_decay;
        let shares = (0..trunk)
            .step_by(share as usize)
            .map(|start| (start, trunk.min(start + share), trunk_rule, decay));
        let rest = [(trunk, matrices, Rule::Adam, decay), (matrices, trainable, Rule::Adam, 0.0)];
        let update = |(start, end, rule, decay): (i64, i64, Rule, f64)| {
            let part = |flat: &Tensor| flat.f_narrow(0, start, end - start);
            Ok(Update {
                gradients: gradients.iter().map(part).collect::<Result<_, _>>()?,
                weights: part(&self.weights)?,
                average: part(&self.average)?,
                momentum: part(&self.momentum)?,
                squares: part(&self.squares)?,
                rule,
                step: self.steps as f64,
                rate,
                decay,
                horizon,
            })
        };
        shares.chain(rest).map(update).collect()
    }
}
