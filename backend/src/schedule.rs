//! The learning rate and the EMA's horizon at each step. Neither needs to know the run's length.

use serde::{Deserialize, Serialize};

use crate::TrainingSettings;

const FIRST_WARM_UP_STEPS: u64 = 30;
/// A trained network has more to lose from a step of the wrong size.
const LEAST_LATER_WARM_UP_STEPS: u64 = 100;
/// Early on the weights move too fast for a long average.
const EMA_SHARE_OF_STEPS: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// The steps that the network had behind it when the run began.
    inherited_steps: u64,
    /// The step at which the optimiser's moments were last zero.
    pub(crate) warm_up_start: u64,
    warm_up_steps: u64,
}

impl Default for Schedule {
    fn default() -> Self {
        Self { inherited_steps: 0, warm_up_start: 0, warm_up_steps: FIRST_WARM_UP_STEPS }
    }
}

impl Schedule {
    /// Makes the schedule of a new run whose network has learned from `age` positions, and whose replay window
    /// `lacks` positions. The full rate would overfit a small window, so the warm-up lasts until it has filled.
    pub fn inherited(settings: &TrainingSettings, age: u64, lacks: usize) -> Self {
        let steps = |positions: u64| {
            (positions as f64 * settings.samples_per_position) as u64 / settings.batch as u64
        };
        Self::continuing(steps(age), steps(lacks as u64))
    }

    /// Makes the schedule of a network that is as good as `inherited_steps` of training would make it.
    fn continuing(inherited_steps: u64, warm_up_steps: u64) -> Self {
        let warm_up_steps = warm_up_steps.max(LEAST_LATER_WARM_UP_STEPS);
        Self { inherited_steps, warm_up_start: 0, warm_up_steps }
    }

    /// Starts a new warm-up at `step`, which ends no sooner than the one under way.
    pub(crate) fn restarted(self, step: u64) -> Self {
        if step == 0 {
            return self;
        }
        let left = (self.warm_up_start + self.warm_up_steps).saturating_sub(step);
        Self { warm_up_start: step, ..Self::continuing(self.inherited_steps, left) }
    }

    /// Returns `learning_rate / √(1 + (inherited_steps + step) / decay_steps)`, times a linear warm-up.
    pub fn learning_rate(&self, settings: &TrainingSettings, step: u64) -> f64 {
        let warm_up = ((step + 1 - self.warm_up_start) as f64 / self.warm_up_steps as f64).min(1.0);
        let age = step as f64 + self.inherited_steps as f64;
        settings.learning_rate * warm_up / (1.0 + age / settings.decay_steps as f64).sqrt()
    }

    /// The number of steps over which the weights that play are averaged.
    pub(crate) fn ema_horizon(&self, settings: &TrainingSettings, step: u64) -> f64 {
        let age = step as f64 + self.inherited_steps as f64;
        (1.0 + EMA_SHARE_OF_STEPS * age).min(settings.ema_steps as f64)
    }
}
