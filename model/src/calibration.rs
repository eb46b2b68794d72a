//! Finds the batch size and precision at which a device runs a network best.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use sparring_games::{Game, random};
use sparring_network::Folded;
use sparring_search::Batch;

use crate::{Device, Inference, Precision};

const TRIAL: Duration = Duration::from_millis(25);
/// Smaller batches mean fewer games in flight and fresher weights, so they win near-ties.
const GOOD_ENOUGH: f64 = 0.98;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calibration {
    pub batch: usize,
    pub precision: Precision,
}

impl Calibration {
    /// A good guess that involves no timing, and so is the same every time.
    pub fn by_rule(device: Device) -> Self {
        Self { batch: if device.is_gpu() { 1024 } else { 128 }, precision: device.precisions()[0] }
    }

    pub fn batch_sizes(device: Device) -> &'static [usize] {
        if device.is_gpu() { &[256, 512, 1024, 2048, 4096] } else { &[64, 128, 256] }
    }
}

/// Positions from all stages of random games.
pub fn sample_batch<G: Game>(game: &G, positions: usize) -> Batch {
    seeded_batch(game, positions, 0)
}

pub(crate) fn seeded_batch<G: Game>(game: &G, positions: usize, seed: u64) -> Batch {
    let random = &mut random::stream(seed, "samples", &[]);
    let mut batch = Batch::default();
    for index in 0..positions {
        let mut state = game.start();
        random::wander(game, &mut state, index * 7 % game.shape().max_plies.min(100), random);
        batch.push(game, &state, &game.moves(&state));
    }
    batch
}

impl Calibration {
    /// Times the choices. One that fails on this device, for want of memory or support, is passed over.
    pub fn measure<G: Game>(game: &G, network: &Folded, device: Device) -> Result<Self> {
        let speed = |Calibration { batch, precision }| -> Result<f64> {
            let inference = Inference::load(network, game.shape(), device, precision)?;
            let positions = sample_batch(game, batch);
            inference.run_bare(&positions, 1)?;
            let (trial, mut fastest) = (Instant::now(), Duration::MAX);
            while trial.elapsed() < TRIAL {
                let start = Instant::now();
                inference.run_bare(&positions, 1)?;
                fastest = fastest.min(start.elapsed());
            }
            Ok(batch as f64 / fastest.as_secs_f64())
        };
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
        let (sizes, by_rule) = (Calibration::batch_sizes(device), Calibration::by_rule(device));
        let at = |batch, precision| Calibration { batch, precision };
        // On a GPU these trials time launches more than arithmetic, which makes every precision look alike
        // and the largest batch look best. Self-play has fewer launches, and is slowed by more games.
        let (for_precision, largest) = if device.is_gpu() {
            (sizes[sizes.len() - 1], by_rule.batch)
        } else {
            (by_rule.batch, usize::MAX)
        };
        let best_at =
            |batch| first_good(device.precisions().iter().map(|&p| at(batch, p)).collect());
        // The largest batch of a large network may not fit.
        let precision = best_at(for_precision).or_else(|_| best_at(sizes[0]))?.precision;
        first_good(
            sizes
                .iter()
                .filter(|&&batch| batch <= largest)
                .map(|&batch| at(batch, precision))
                .collect(),
        )
    }
}
