use std::sync::{Arc, Mutex};

use anyhow::Result;
use rayon::ThreadPool;
use sparring_backend::{
    Backend, Encoding, EvaluatorFactory, Learner, Precision, Report, Serving, Snapshot,
    TrainingSettings, Verdict,
};
use sparring_games::Shape;
use sparring_network::{Folded, Weights};
use sparring_search::{Batch, Evaluator, lock};

use crate::training::SimdOptimiser;
use crate::{Quantisation, SimdNetwork};

/// A quantised network is compared with f32 on this many positions.
const CHECKED_POSITIONS: usize = 32;
/// Beyond this mean KL divergence of the policy, or this mean error of the value, a network plays in f32.
const POLICY_TOLERANCE: f32 = 0.01;
const VALUE_TOLERANCE: f32 = 0.03;

/// The SIMD backend. The variant chooses the arithmetic of self-play; training is always in f32.
#[derive(Clone, Copy, Debug)]
pub enum Simd {
    Float,
    /// Each new network is first compared with its f32 version, which plays instead if they differ too much.
    QuantisedWhereAccurate(Quantisation),
    Quantised(Quantisation),
}

impl Simd {
    /// More games at once gain nothing in these kernels, and their trees fall out of the cache.
    pub const BATCH: usize = 64;
}

impl Backend for Simd {
    fn evaluators(&self, network: Arc<Folded>) -> EvaluatorFactory {
        evaluators(network, None)
    }

    fn serve(&self, game: &Encoding, weights: &Weights) -> Result<Box<dyn Serving>> {
        let sample = game.sample_batch(CHECKED_POSITIONS, 0);
        Ok(Box::new(Served::new(*self, game.shape, sample, weights)?))
    }

    fn learner(
        &self,
        game: &Encoding,
        snapshot: &Snapshot,
        settings: TrainingSettings,
        pool: Arc<ThreadPool>,
    ) -> Result<Learner> {
        let optimiser = SimdOptimiser::new(snapshot, game.shape, settings, pool);
        Ok(Learner::new(snapshot, settings, Precision::F32, Box::new(optimiser)))
    }
}

/// Makes evaluators of `network` that share their weights. A `quantisation` is used without any check of its
/// accuracy or speed; without one they compute in f32.
pub fn evaluators(network: Arc<Folded>, quantisation: Option<Quantisation>) -> EvaluatorFactory {
    let prepared = Mutex::new(None);
    Arc::new(move |&Encoding { shape, .. }| {
        let mut prepared = lock(&prepared);
        prepared.take_if(|(made_for, _)| *made_for != shape);
        let (_, ready) = prepared
            .get_or_insert_with(|| (shape, SimdNetwork::new(&network, shape, quantisation)));
        Ok(Box::new(ready.clone()))
    })
}

struct Served {
    backend: Simd,
    shape: Shape,
    sample: Batch,
    network: SimdNetwork,
    report: Report,
}

impl Served {
    fn new(backend: Simd, shape: Shape, sample: Batch, weights: &Weights) -> Result<Self> {
        let folded = Folded::new(weights);
        let prepare = |quantisation| SimdNetwork::new(&folded, shape, quantisation);
        let mut quantisation = match backend {
            Simd::Float => None,
            Simd::QuantisedWhereAccurate(wanted) | Simd::Quantised(wanted) => Some(wanted),
        };
        let mut network = prepare(quantisation);
        let mut report = Report::default();
        if let Simd::QuantisedWhereAccurate(wanted) = backend {
            let mut exact = prepare(None);
            if !are_close(&mut exact, &mut network, &sample)? {
                network = exact;
                quantisation = None;
                let dropped = Some("f32 plays whenever it is not accurate enough".into());
                report.fast_paths.push(Verdict {
                    path: wanted.name(),
                    speed_up: None,
                    dropped,
                    is_wrong: false,
                });
            }
        }
        report.quantisation = quantisation.map(Quantisation::name);
        Ok(Self { backend, shape, sample, network, report })
    }
}

impl Serving for Served {
    fn evaluator(&self, _index: usize) -> Result<Box<dyn Evaluator>> {
        Ok(Box::new(self.network.clone()))
    }

    fn load(&mut self, weights: &Weights) -> Result<()> {
        *self = Self::new(self.backend, self.shape, self.sample.clone(), weights)?;
        Ok(())
    }

    fn report(&self) -> Report {
        self.report.clone()
    }
}

fn are_close(exact: &mut SimdNetwork, rounded: &mut SimdNetwork, sample: &Batch) -> Result<bool> {
    let mut answers = [sample.clone(), sample.clone()];
    exact.evaluate(&mut answers[0])?;
    rounded.evaluate(&mut answers[1])?;
    let mut divergence = 0.0;
    let mut value_error = 0.0;
    for row in 0..sample.len() {
        let pairs = answers[0].policy(row).into_iter().zip(answers[1].policy(row));
        divergence += pairs.map(|(p, q)| p * ((p + 1e-9) / (q + 1e-9)).ln()).sum::<f32>();
        let [a, b] = answers.each_ref().map(|batch| batch.values[row][0] - batch.values[row][2]);
        value_error += (a - b).abs();
    }
    let rows = sample.len() as f32;
    Ok(divergence <= POLICY_TOLERANCE * rows && value_error <= VALUE_TOLERANCE * rows)
}

#[cfg(test)]
mod tests {
    use sparring_games::Crazyhouse;
    use sparring_network::Architecture;

    use super::*;

    #[test]
    fn a_network_that_int8_would_spoil_plays_in_f32() {
        let game = Encoding::of(&Crazyhouse);
        let mut weights = Weights::for_checks(Architecture::new(&game.shape, 1, 16));
        let backend = Simd::QuantisedWhereAccurate(Quantisation::Int8);
        let mut served = backend.serve(&game, &weights).unwrap();
        assert_eq!(served.report().quantisation, Some("int8"));
        // Very sharp logits magnify the rounding.
        let mut parameters = weights.architecture.parameters().into_iter();
        let policy = parameters.find(|part| part.name == "policy.weight").unwrap();
        weights.values[policy.range].iter_mut().for_each(|weight| *weight *= 3000.0);
        served.load(&weights).unwrap();
        assert_eq!(served.report().quantisation, None);
    }
}
