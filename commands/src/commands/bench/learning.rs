//! Training, beside a bare forward and backward pass of libtorch, if the build has that.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use sparring_backend::{Driver, Learner, Precision, Snapshot, Verdict};
use sparring_records::Record;
use sparring_training::libtorch;

use super::rate::Rate;
use super::setup::Setup;

const TURNS: u32 = 8;

#[derive(Debug, Serialize)]
pub struct Learning {
    /// This includes drawing, encoding, both passes, the losses and the optimiser.
    pub samples_per_second: f64,
    /// This is forward and backward alone, on a batch that is already on the device.
    pub raw_samples_per_second: Option<f64>,
    pub bytes_per_position: f64,
    pub samples_per_position: f64,
    pub training_precision: Precision,
    pub training_fast_paths: Vec<Verdict>,
}

/// Learns from a window of `replay.min_window` positions, filled with `games` over and over.
pub fn measure(setup: &Setup, games: &[Record], time: Duration) -> Result<Learning> {
    let Setup { machine, settings, weights, selfplay } = setup;
    let compute = &selfplay.compute;
    let training = settings.training;
    let window = settings.replay.min_window.min(settings.replay.max_window);
    let mut buffer = selfplay.game.replay_buffer(window, training.td_lambda);
    let mut records = games.iter().cycle();
    while let Some(record) = records.next().filter(|_| buffer.positions() < window) {
        buffer.add(record)?;
    }
    let encoding = selfplay.game.encoding();
    if compute.is_pipelined {
        buffer.pack_with(&encoding.packing);
    }
    let snapshot = Snapshot::fresh(weights.clone());
    let mut learner =
        compute.backend.learner(&encoding, &snapshot, training, compute.pool.clone())?;
    let step = |learner: &mut Learner| {
        learner.step(&|count, random| buffer.draw(count, window, training.symmetries, random), 0)
    };
    step(&mut learner)?;

    let precision = learner.precision;
    let positions = &encoding.sample_batch(learner.micro_batch_size(), 0);
    let bare_pass = |driver: &dyn Driver| {
        let pass = driver.bare_training(
            weights,
            encoding.shape,
            positions,
            machine.main_device(),
            precision,
        )?;
        Ok(move || pass().map(|()| positions.len() as u64))
    };
    let threads = if compute.is_pipelined { 1 } else { training.shards(machine.threads) };
    let turn = time / TURNS / 2;
    let mut real = Rate::default();
    let mut raw = Rate::default();
    for _ in 0..TURNS {
        if let Some(driver) = libtorch::driver() {
            raw.time_threads(&compute.pool, threads, turn, |_| bare_pass(driver))?;
        }
        real.time(|| {
            let began = Instant::now();
            let before = learner.steps;
            while learner.steps == before || began.elapsed() < turn {
                step(&mut learner)?;
            }
            learner.take_statistics()?;
            Ok((learner.steps - before) * training.batch as u64)
        })?;
    }
    Ok(Learning {
        samples_per_second: real.per_second(),
        raw_samples_per_second: libtorch::driver().map(|_| raw.per_second()),
        bytes_per_position: buffer.bytes() as f64 / buffer.positions() as f64,
        samples_per_position: training.samples_per_position,
        training_precision: precision,
        training_fast_paths: learner.fast_paths,
    })
}
