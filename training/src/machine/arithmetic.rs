//! Which arithmetic self-play uses: floating point, or on a CPU int8.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sparring_arena::EvaluatorFactory;
use sparring_games::{BadInput, Game, Shape, refuse};
use sparring_model::{
    Calibration, Device, Inference, Precision, Quantisation, QuantisationError, sample_batch,
};
use sparring_network::{Folded, Weights};
use sparring_search::Batch;

use super::{Machine, own_evaluators};
use crate::RunSettings;

/// With fewer positions, setting up each convolution takes a large share of the time.
const INT8_BATCH: usize = 128;
/// More games at once gain nothing in the SIMD kernels, and their trees fall out of the cache.
const SIMD_BATCH: usize = 64;
/// Beyond either of these, a network plays in f32.
const TOLERANCE: QuantisationError = QuantisationError { policy: 0.01, value: 0.03 };
const TRIAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Float(Precision),
    /// Each generation's network is compared with its own f32 first.
    Int8WhereAccurate,
    Int8,
}

impl Machine {
    /// How self-play evaluates, given what was `calibrated` for libtorch and what the user has
    /// chosen. The precision in the result's calibration is that of training. `int8_is_faster` is
    /// asked only if that choice is open.
    pub(crate) fn inference(
        &self,
        settings: &RunSettings,
        mut calibrated: Calibration,
        int8_is_faster: impl FnOnce() -> bool,
    ) -> Result<(Calibration, Arithmetic), BadInput> {
        let arithmetic = match (settings.chosen_precision()?, self.is_pipelined()) {
            (Some(precision), _) => Arithmetic::Float(precision),
            (None, true) if settings.chose_int8() => {
                refuse!("run.precision=int8 is for one CPU, not for {}", self.describe())
            }
            (None, true) => Arithmetic::Float(calibrated.precision),
            (None, false) if settings.chose_int8() => Arithmetic::Int8,
            (None, false) if int8_is_faster() => Arithmetic::Int8WhereAccurate,
            (None, false) => Arithmetic::Float(Precision::F32),
        };
        match arithmetic {
            Arithmetic::Float(Precision::F32) if !self.is_pipelined() => {
                calibrated.batch = SIMD_BATCH
            }
            Arithmetic::Float(_) => {}
            Arithmetic::Int8 | Arithmetic::Int8WhereAccurate => calibrated.batch = INT8_BATCH,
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
        let (shape, sample) = (game.shape(), || sample_batch(game, Quantisation::SAMPLE));
        match arithmetic {
            Arithmetic::Int8 => return Ok((int8_evaluators(weights, shape, &sample())?, true)),
            Arithmetic::Int8WhereAccurate => {
                let (network, sample) = (Folded::new(weights), sample());
                let quantisation = Quantisation::measure(&network, shape, &sample)?;
                // A libtorch without the operators gives an error here.
                if quantisation.error(&network, shape, &sample).is_ok_and(|error| {
                    error.policy <= TOLERANCE.policy && error.value <= TOLERANCE.value
                }) {
                    return Ok((factory(network, quantisation), true));
                }
            }
            Arithmetic::Float(_) => {}
        }
        Ok((self.evaluators(weights, game.plane_kinds(), arithmetic.float()), false))
    }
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

/// Times int8 and f32 in turns, and compares the fastest pass of each.
pub fn int8_is_faster<G: Game>(game: &G, weights: &Weights) -> bool {
    let compare = || -> Result<bool> {
        let (shape, mut positions) = (game.shape(), sample_batch(game, INT8_BATCH));
        let mut trials = [
            (int8_evaluators(weights, shape, &positions)?(shape)?, Duration::MAX),
            (own_evaluators(weights, Device::CPU, Precision::F32)(shape)?, Duration::MAX),
        ];
        let began = Instant::now();
        // The first pass compiles kernels.
        for _ in (0..).take_while(|&pass| pass < 2 || began.elapsed() < TRIAL) {
            for (evaluator, fastest) in &mut trials {
                let start = Instant::now();
                evaluator.evaluate(&mut positions)?;
                *fastest = start.elapsed().min(*fastest);
            }
        }
        Ok(trials[0].1 < trials[1].1)
    };
    compare().unwrap_or(false)
}

/// Lets the arena play with `weights` in int8, however accurate that is. `sample` holds positions of
/// this `shape`.
pub fn int8_evaluators(
    weights: &Weights,
    shape: Shape,
    sample: &Batch,
) -> Result<EvaluatorFactory> {
    let network = Folded::new(weights);
    let quantisation = Quantisation::measure(&network, shape, sample)?;
    Ok(factory(network, quantisation))
}

fn factory(network: Folded, quantisation: Quantisation) -> EvaluatorFactory {
    Arc::new(move |shape| {
        let inference = Inference::quantised(&network, shape, &quantisation);
        Ok(Box::new(inference.context("this libtorch cannot run the network in int8")?))
    })
}
