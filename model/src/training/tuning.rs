//! Tries each fast path of training with the real loss and optimiser.

use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_backend::{Draw, Encoding, Learner, Precision, Snapshot, SyntheticSamples};
use sparring_network::Weights;

use super::step::Setup;
use crate::cuda::with_cudnn_benchmark;
use crate::device::has_bf16;
use crate::fast_paths::{FastPath, Trial, adopt_fast_paths};

/// bf16 differs from f32 by about a hundredth.
pub const TOLERANCE: f64 = 0.1;
const TRIAL_TIME: Duration = Duration::from_millis(150);

const GRAPH: FastPath<Setup> = ("a CUDA graph for training", |setup| setup.graph = true);
const BF16: FastPath<Setup> = ("bf16 for training", |setup| setup.precision = Precision::Bf16);
const F16: FastPath<Setup> =
    ("f16 with loss scaling for training", |setup| setup.precision = Precision::F16);

impl Setup {
    /// Makes a learner with the fast paths that prove correct and fast. No other thread may use the device.
    pub fn tuned_learner(
        self,
        game: &Encoding,
        snapshot: &Snapshot,
        may_change_precision: bool,
    ) -> Result<Learner> {
        let Some(samples) = SyntheticSamples::new(game) else { return self.learner(snapshot) };
        let start = Snapshot::fresh(Weights::for_checks(snapshot.architecture));
        // The graph comes first: without it, launches set the pace in any precision.
        let mut paths = vec![GRAPH];
        if may_change_precision {
            paths.push(if has_bf16(self.device) { BF16 } else { F16 });
        }
        let try_setup = |setup: &Self| {
            trial(setup.learner(&start)?, &|count, random| samples.draw(count, random))
        };
        let (setup, verdicts) =
            with_cudnn_benchmark(|| adopt_fast_paths(self, &paths, TOLERANCE, try_setup))?;
        let mut learner = setup.learner(snapshot)?;
        learner.fast_paths = verdicts;
        Ok(learner)
    }
}

fn trial(mut learner: Learner, draw: &Draw<'_>) -> Result<Trial> {
    let outputs = learner.probe(draw)?.into();
    let began = Instant::now();
    let mut steps = 0;
    while steps < 3 || began.elapsed() < TRIAL_TIME {
        learner.step(draw, 0)?;
        steps += 1;
    }
    // Reading the losses waits for the device.
    learner.take_statistics()?;
    Ok(Trial { outputs, per_second: f64::from(steps) / began.elapsed().as_secs_f64() })
}
