//! Which arithmetic self-play uses: floating point, or on a CPU int8.

use anyhow::Result;
use sparring_arena::{EvaluatorFactory, simd_evaluators};
use sparring_games::{BadInput, Game, refuse};
use sparring_model::{Calibration, Precision, sample_batch};
use sparring_network::{Folded, Weights};
use sparring_search::Batch;
use sparring_simd::int8_is_fast;

use super::Machine;
use crate::RunSettings;

/// More games at once gain nothing in the SIMD kernels, and their trees fall out of the cache.
const SIMD_BATCH: usize = 64;
/// On so many positions int8 is compared with f32.
const SAMPLE: usize = 32;
/// Beyond this mean KL divergence of the policy, or this mean error of the value, a network plays in f32.
const POLICY_TOLERANCE: f32 = 0.01;
const VALUE_TOLERANCE: f32 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Float(Precision),
    /// Each generation's network is compared with its own f32 first.
    Int8WhereAccurate,
    Int8,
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
        let arithmetic = match (settings.chosen_precision()?, self.is_pipelined()) {
            (Some(precision), _) => Arithmetic::Float(precision),
            (None, true) if settings.chose_int8() => {
                refuse!("run.precision=int8 is for one CPU, not for {}", self.describe())
            }
            (None, true) => Arithmetic::Float(calibrated.precision),
            (None, false) if settings.chose_int8() => Arithmetic::Int8,
            (None, false) if int8_is_fast() => Arithmetic::Int8WhereAccurate,
            (None, false) => Arithmetic::Float(Precision::F32),
        };
        if arithmetic.float() == Precision::F32 && !self.is_pipelined() {
            calibrated.batch = SIMD_BATCH;
        }
        Ok((settings.overrule(calibrated)?, arithmetic))
    }

    /// Lets searches play with `weights`, and says whether that is in int8.
    pub(crate) fn self_play_evaluators<G: Game>(
        &self,
        game: &G,
        weights: &Weights,
        arithmetic: Arithmetic,
    ) -> Result<(EvaluatorFactory, bool)> {
        let float = self.evaluators(weights, game.plane_kinds(), arithmetic.float());
        if let Arithmetic::Float(_) = arithmetic {
            return Ok((float, false));
        }
        let int8 = simd_evaluators(weights, true);
        let sample = sample_batch(game, SAMPLE);
        let answers = |evaluators: &EvaluatorFactory| -> Result<Batch> {
            let mut sample = sample.clone();
            evaluators(game.shape())?.evaluate(&mut sample).map(|()| sample)
        };
        let is_int8 =
            arithmetic == Arithmetic::Int8 || are_close(&answers(&float)?, &answers(&int8)?);
        Ok((if is_int8 { int8 } else { float }, is_int8))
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
    /// The precision of whatever does not run in int8, such as the matches that rate a run.
    pub fn float(self) -> Precision {
        match self {
            Self::Float(precision) => precision,
            Self::Int8 | Self::Int8WhereAccurate => Precision::F32,
        }
    }
}

impl std::fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Float(precision) => precision.fmt(f),
            Self::Int8 | Self::Int8WhereAccurate => f.write_str("int8"),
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
            machine
                .self_play_evaluators(&Crazyhouse, weights, Arithmetic::Int8WhereAccurate)
                .unwrap()
                .1
        };
        assert!(is_int8(&weights));
        // Very sharp logits magnify the rounding.
        let mut parameters = weights.architecture.parameters().into_iter();
        let policy = parameters.find(|part| part.name == "policy.weight").unwrap();
        weights.values[policy.range].iter_mut().for_each(|weight| *weight *= 3000.0);
        assert!(!is_int8(&weights));
    }
}
