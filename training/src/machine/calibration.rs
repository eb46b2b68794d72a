//! Finds the batch size and precision at which a GPU runs a network best.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use sparring_backend::{Calibration, Device, Encoding};
use sparring_network::{Architecture, Folded, Weights};

use super::{Machine, libtorch};

const TRIAL: Duration = Duration::from_millis(25);
/// Smaller batches mean fewer games in flight and fresher weights, so they win near-ties.
const GOOD_ENOUGH: f64 = 0.98;

impl Machine {
    /// Returns the device's default calibration, without timing anything.
    pub fn calibration_by_rule(&self) -> Calibration {
        let device = if self.is_simulated() { Device::Gpu(0) } else { self.main_device() };
        device.calibration_by_rule(libtorch::precisions(device)[0])
    }

    /// Times a GPU's batch sizes and precisions, skipping any that fail for lack of memory or support. A CPU is
    /// not timed, since it seldom plays through libtorch.
    pub fn calibrate(&self, game: &Encoding, weights: &Weights) -> Result<Calibration> {
        let by_rule = self.calibration_by_rule();
        let device = self.main_device();
        if !device.is_gpu() {
            return Ok(by_rule);
        }
        let network = Folded::new(weights);
        let speed = |calibration| self.time_bare(game, &network, calibration);
        let first_good = |candidates: Vec<Calibration>| {
            let mut speeds: Vec<_> =
                candidates.into_iter().map(|choice| Ok((choice, speed(choice)?))).collect();
            let best = speeds.iter().flatten().fold(0.0, |best, &(_, speed)| f64::max(best, speed));
            let good = speeds.iter().flatten().find(|(_, speed)| *speed >= GOOD_ENOUGH * best);
            good.map(|&(choice, _)| choice).ok_or_else(|| {
                let error: Option<anyhow::Error> = speeds.pop().and_then(Result::err);
                error
                    .unwrap_or_else(|| anyhow!("no setting works"))
                    .context(format!("{device} cannot run the network"))
            })
        };
        let sizes = device.batch_sizes();
        let at = |batch, precision| Calibration { batch, precision };
        let precisions = libtorch::precisions(device);
        let best_at = |batch| first_good(precisions.iter().map(|&p| at(batch, p)).collect());
        // These trials time launches more than arithmetic, which makes every precision look alike. So
        // precisions are compared at the largest batch, unless the network is too large for that.
        let precision = best_at(sizes[sizes.len() - 1]).or_else(|_| best_at(sizes[0]))?.precision;
        // Launch overhead also favours the largest batch, but self-play has less, and more games slow it down.
        let allowed = sizes.iter().filter(|&&batch| batch <= by_rule.batch);
        first_good(allowed.map(|&batch| at(batch, precision)).collect())
    }

    /// Times a network of this `architecture` on the main device, without fast paths, at a batch where
    /// arithmetic outweighs launches.
    pub(crate) fn evaluations_per_second(
        &self,
        game: &Encoding,
        architecture: Architecture,
    ) -> Result<f64> {
        let network = Folded::new(&Weights::initial(architecture, 0));
        let by_rule = self.calibration_by_rule();
        self.time_bare(game, &network, Calibration { batch: 2 * by_rule.batch, ..by_rule })
    }

    /// Returns the evaluations a second of the fastest of several passes.
    fn time_bare(
        &self,
        game: &Encoding,
        network: &Folded,
        calibration: Calibration,
    ) -> Result<f64> {
        let Calibration { batch, precision } = calibration;
        let positions = game.sample_batch(batch, 0);
        let driver = libtorch::needed_for("a GPU")?;
        let pass = driver.bare_inference(
            network,
            game.shape,
            &positions,
            1,
            self.main_device(),
            precision,
        )?;
        pass()?;
        let trial = Instant::now();
        let mut fastest = Duration::MAX;
        while trial.elapsed() < TRIAL {
            let start = Instant::now();
            pass()?;
            fastest = fastest.min(start.elapsed());
        }
        Ok(batch as f64 / fastest.as_secs_f64())
    }
}
