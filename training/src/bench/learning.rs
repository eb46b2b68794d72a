use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use sparring_games::Game;
use sparring_model::{Mode, Network, Precision, Verdict, sample_batch, upload};
use sparring_network::Weights;
use sparring_selfplay::Record;
use tch::{Kind, Tensor};

use super::Rate;
use super::playing::Setup;
use crate::learner::Learner;
use crate::optimiser::Snapshot;
use crate::replay::ReplayBuffer;

const TURNS: u32 = 8;

#[derive(Debug, Serialize)]
pub struct Learning {
    /// Drawing, encoding, both passes, the losses and the optimiser.
    pub samples_per_second: f64,
    /// Forward and backward alone, on a batch that is already on the device.
    pub raw_samples_per_second: f64,
    pub bytes_per_position: f64,
    pub samples_per_position: f64,
    pub training_precision: Precision,
    pub training_fast_paths: Vec<Verdict>,
}

/// Learns from a window of `replay.min_window` positions, filled with `games` over and over.
pub fn measure<G: Game>(
    setup: &Setup<'_, G>,
    weights: Weights,
    games: &[Record],
    time: Duration,
) -> Result<Learning> {
    let Setup { game, machine, settings, pool, .. } = *setup;
    let window = settings.replay.min_window.min(settings.replay.max_window);
    let mut buffer = ReplayBuffer::new(game, window);
    let mut records = games.iter().cycle();
    while let Some(record) = records.next().filter(|_| buffer.len() < window) {
        buffer.add(record)?;
    }
    let snapshot = Snapshot::fresh(weights.clone());
    let (mut learner, training_fast_paths) =
        Learner::tuned(game, &snapshot, settings, machine, pool.clone())?;
    learner.step(&buffer, window)?;

    let (device, precision) = (machine.main_device().0, learner.precision);
    let (batch, size) = (settings.training.batch, learner.piece_size());
    let positions = sample_batch(game, size);
    let bare_pass = |_| {
        let network = Network::new(
            weights.architecture,
            &upload(&weights.values, device)?,
            game.shape(),
            precision,
        )?;
        let inputs = upload(&positions.inputs, device)?;
        Ok(move || {
            let sums =
                network.all_heads(&inputs, Mode::Train)?.try_map(|head| head.f_sum(Kind::Float))?;
            let loss = Tensor::f_stack(&sums.iter().collect::<Vec<_>>(), 0)?.f_sum(None)?;
            network.gradient(&loss)?.f_double_value(&[0])?;
            Ok(size as u64)
        })
    };
    let (mut real, mut raw, turn) = (Rate::default(), Rate::default(), time / TURNS / 2);
    for _ in 0..TURNS {
        raw.time_threads(pool, machine.shards(batch), turn, bare_pass)?;
        real.time(|| {
            let (start, steps) = (Instant::now(), learner.steps());
            while learner.steps() == steps || start.elapsed() < turn {
                learner.step(&buffer, window)?;
            }
            learner.take_losses()?;
            Ok((learner.steps() - steps) * batch as u64)
        })?;
    }
    Ok(Learning {
        samples_per_second: real.per_second(),
        raw_samples_per_second: raw.per_second(),
        bytes_per_position: buffer.bytes() as f64 / buffer.len() as f64,
        samples_per_position: settings.training.samples_per_position,
        training_precision: precision,
        training_fast_paths,
    })
}
