//! Muon for the trunk's convolutions and AdamW for the rest, on flat tensors, with a running
//! average of the weights. tch's own optimisers cannot save their state.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sparring_checkpoints::{Architecture, Role, Weights};
use sparring_model::{Device, Precision, upload};
use tch::{Kind, TchError, Tensor};

use crate::settings::TrainingSettings;

const MOMENTUM: f64 = 0.9;
const SQUARES_DECAY: f64 = 0.99;
const WARM_UP_STEPS: f64 = 30.0;
/// The quintic of Jordan et al. (2024), which drives singular values towards 1.
const NEWTON_SCHULZ: [f64; 3] = [3.4445, -4.7750, 2.0315];
const NEWTON_SCHULZ_STEPS: usize = 5;
/// About the size of Adam's updates, so that both share one learning rate.
const MUON_UPDATE_RMS: f64 = 0.2;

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
    /// Where the trunk's weights end, and where those that decay do.
    ends: [i64; 2],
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
            ends: [Role::Matrix, Role::Scale].map(|role| architecture.offset(role) as i64),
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

    /// Never waits for the device. Both rules bound their updates, so gradients are not clipped.
    pub fn step(&mut self, gradient: &Tensor) -> Result<(), TchError> {
        let rate = self.settings.learning_rate_at(self.steps);
        let [trunk, decaying] = self.ends;
        let by_muon = if self.settings.muon { trunk } else { 0 };
        self.steps += 1;
        self.momentum = self.momentum.f_lerp_(gradient, 1.0 - MOMENTUM)?;

        let shrink = 1.0 - rate * self.settings.weight_decay;
        drop(self.weights.f_narrow(0, 0, decaying)?.f_mul_scalar_(shrink)?);
        self.adam(gradient, by_muon, rate)?;
        if self.settings.muon {
            self.muon(gradient, trunk, rate)?;
        }
        // Early on the weights move too fast for a long average.
        let horizon = (1.0 + self.steps as f64 / 20.0).min(self.settings.average_steps as f64);
        self.average = self.average.f_lerp_(&self.weights, 1.0 / horizon)?;
        Ok(())
    }

    fn adam(&self, gradient: &Tensor, start: i64, rate: f64) -> Result<(), TchError> {
        let part = |flat: &Tensor| flat.f_narrow(0, start, gradient.size()[0] - start);
        let unbias = |decay: f64| 1.0 - decay.powf(self.steps as f64);
        let squares =
            part(&self.squares)?.f_lerp_(&part(gradient)?.f_square()?, 1.0 - SQUARES_DECAY)?;
        let spread = squares.f_div_scalar(unbias(SQUARES_DECAY))?.f_sqrt_()?.f_add_scalar_(1e-8)?;
        let update = part(&self.momentum)?.f_mul_scalar(-rate / unbias(MOMENTUM))?;
        part(&self.weights)?.f_addcdiv_(&update, &spread).map(drop)
    }

    fn muon(&self, gradient: &Tensor, end: i64, rate: f64) -> Result<(), TchError> {
        let channels = self.architecture.channels as i64;
        let matrices =
            |flat: &Tensor| flat.f_narrow(0, 0, end)?.f_view([-1, channels, 9 * channels]);
        let nesterov = matrices(gradient)?.f_lerp(&matrices(&self.momentum)?, MOMENTUM)?;
        let norms = nesterov.f_norm_scalaropt_dim(2.0, [1, 2], true)?.f_add_scalar_(1e-12)?;
        let mut update = nesterov.f_div(&norms)?.f_to_kind(self.kind)?;
        let [a, b, c] = NEWTON_SCHULZ;
        for _ in 0..NEWTON_SCHULZ_STEPS {
            let gram = update.f_bmm(&update.f_transpose(1, 2)?)?;
            update = update.f_baddbmm(&gram.f_baddbmm(&gram, &gram, b, c)?, &update, a, 1.0)?;
        }
        let scale = rate * MUON_UPDATE_RMS * (9.0 * channels as f64).sqrt();
        matrices(&self.weights)?
            .f_sub_(&update.f_to_kind(Kind::Float)?.f_mul_scalar(scale)?)
            .map(drop)
    }
}
