//! Which arithmetic self-play uses: floating point, or on a CPU integers.

use anyhow::Result;
use sparring_arena::{EvaluatorFactory, simd_evaluators};
use sparring_games::{BadInput, Game, refuse};
use sparring_model::{Calibration, Precision, sample_batch};
use sparring_network::{Folded, Weights};
use sparring_search::Batch;
use sparring_simd::Quantisation;

use super::Machine;
use crate::RunSettings;

/// More games at once gain nothing in the SIMD kernels, and their trees fall out of the cache.
const SIMD_BATCH: usize = 64;
/// On so many positions a quantised network is compared with f32.
const SAMPLE: usize = 32;
/// Beyond this mean KL divergence of the policy, or this mean error of the value, a network plays in f32.
const POLICY_TOLERANCE: f32 = 0.01;
const VALUE_TOLERANCE: f32 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Float(Precision),
    /// Each generation's network is compared with its own f32 first.
    QuantisedWhereAccurate(Quantisation),
    Quantised(Quantisation),
}

impl Machine {
    /// How libtorch runs `weights` best. A CPU is not timed, since it seldom plays through libtorch.
    pub(crate) fn calibrate<G: Game>(&self, game: &G, weights: &Weights) -> Result<Calibration> {
        match self.main_device() {
            device if device.is_gpu() => Calibration::measure(game, &Folded::new(weights), device),
            _ => Ok(self.calibration_by_rule()),
        }
    }

    /// How self-play evaluates, given what was `calibrated` for libtorch and what the user has chosen.
    pub(crate) fn inference(
        &self,
        settings: &RunSettings,
        mut calibrated: Calibration,
    ) -> Result<(Calibration, Arithmetic), BadInput> {
        let arithmetic = match (settings.chosen_precision()?, settings.chosen_quantisation()) {
            (Some(precision), _) => Arithmetic::Float(precision),
            (None, Some(chosen)) if self.is_pipelined() => {
                refuse!("run.precision={chosen} is for one CPU, not for {}", self.describe())
            }
            (None, Some(chosen)) => Arithmetic::Quantised(chosen),
            (None, None) if self.is_pipelined() => Arithmetic::Float(calibrated.precision),
            (None, None) => Quantisation::fastest()
                .map_or(Arithmetic::Float(Precision::F32), Arithmetic::QuantisedWhereAccurate),
        };
        if arithmetic.float() == Precision::F32 && !self.is_pipelined() {
            calibrated.batch = SIMD_BATCH;
        }
        Ok((settings.overrule(calibrated)?, arithmetic))
    }

    /// Lets searches play with `weights`, and says how they are quantised.
    pub(crate) fn self_play_evaluators<G: Game>(
        &self,
        game: &G,
        weights: &Weights,
        arithmetic: Arithmetic,
    ) -> Result<(EvaluatorFactory, Option<Quantisation>)> {
        let float = self.evaluators(weights, game.plane_kinds(), arithmetic.float());
        let (Arithmetic::Quantised(wanted) | Arithmetic::QuantisedWhereAccurate(wanted)) =
            arithmetic
        else {
            return Ok((float, None));
        };
        let quantised = simd_evaluators(weights, Some(wanted));
        let sample = sample_batch(game, SAMPLE);
        let answers = |evaluators: &EvaluatorFactory| -> Result<Batch> {
            let mut sample = sample.clone();
            evaluators(game.shape())?.evaluate(&mut sample).map(|()| sample)
        };
        let is_used = arithmetic == Arithmetic::Quantised(wanted)
            || are_close(&answers(&float)?, &answers(&quantised)?);
        Ok(if is_used { (quantised, Some(wanted)) } else { (float, None) })
    }
}

fn are_close(exact: &Batch, rounded: &Batch) -> bool {
    let (mut divergence, mut value_error) = (0.0, 0.0);
    for row in 0..exact.len() {
        let pairs = exact.policy(row).into_iter().zip(rounded.policy(row));
        divergence += pairs.map(|(p, q)| p * ((p + 1e-9) / (q + 1e-9)).ln()).sum::<f32>();
        let [a, b] = [exact, rounded].map(|batch| batch.values[row][0] - batch.values[row][2]);
        value_error += (a - b).abs();
    }
    let rows = exact.len() as f32;
    divergence <= POLICY_TOLERANCE * rows && value_error <= VALUE_TOLERANCE * rows
}

impl Arithmetic {
    /// The precision of whatever is not quantised, such as the matches that rate a run.
    pub fn float(self) -> Precision {
        match self {
            Self::Float(precision) => precision,
            Self::Quantised(_) | Self::QuantisedWhereAccurate(_) => Precision::F32,
        }
    }
}

impl std::fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Float(precision) => precision.fmt(f),
            Self::Quantised(integers) | Self::QuantisedWhereAccurate(integers) => integers.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use sparring_games::Crazyhouse;
    use sparring_network::Architecture;

    use super::*;

    #[test]
    fn a_network_that_int8_would_spoil_plays_in_f32() {
        let mut weights = Weights::for_checks(Architecture::new(&Crazyhouse.shape(), 1, 16));
        let machine = Machine::new("cpu", Some(1)).unwrap();
        let is_int8 = |weights: &Weights| {
            let arithmetic = Arithmetic::QuantisedWhereAccurate(Quantisation::Int8);
            machine.self_play_evaluators(&Crazyhouse, weights, arithmetic).unwrap().1.is_some()
        };
        assert!(is_int8(&weights));
        // Very sharp logits magnify the rounding.
        let mut parameters = weights.architecture.parameters().into_iter();
        let policy = parameters.find(|part| part.name == "policy.weight").unwrap();
        weights.values[policy.range].iter_mut().for_each(|weight| *weight *= 3000.0);
        assert!(!is_int8(&weights));
    }
}
