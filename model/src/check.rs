//! The references that `doctor` and `bench` compare a device with: the CPU's results, and bare libtorch.

use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::ThreadPoolBuilder;
use serde::Serialize;
use sparring_backend::{
    Backend, Encoding, Precision, Snapshot, SyntheticSamples, TrainingSettings, Verdict,
    relative_error,
};
use sparring_games::Shape;
use sparring_network::{Architecture, BlockType, Folded, Weights};
use sparring_search::Batch;
use tch::{Kind, Tensor};

use crate::{Device, Libtorch, Mode, Network, prepare_thread, upload};

const POSITIONS: usize = 64;

/// Errors are relative to the size of the reference, which the CPU computes in f32.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DeviceCheck {
    pub precision: Precision,
    /// The error of the playing network, with batch norm folded in, against the training network.
    pub forward_error: f64,
    /// The error of the real loss's gradient.
    pub backward_error: f64,
    /// Whether both errors are small, and the optimiser moves the weights as it does on the CPU.
    pub passed: bool,
}

/// Compares a small network of these `blocks` on `device` with the same on the CPU.
pub fn check_device(
    game: &Encoding,
    blocks: BlockType,
    device: Device,
    precision: Precision,
) -> Result<DeviceCheck> {
    prepare_thread();
    let backend = Libtorch::plain(device, precision);
    let architecture = small_network(game, blocks);
    let weights = Weights::for_checks(architecture);

    let mut batch = game.packed_sample_batch(POSITIONS, 0);
    backend.evaluators(Folded::new(&weights).into())(game)?.evaluate(&mut batch)?;
    let values = upload(&weights.values, Device::CPU.0)?;
    let reference = Network::new(architecture, &values, game.shape, Precision::F32)?;
    let planes = upload(&game.sample_batch(POSITIONS, 0).inputs, Device::CPU.0)?;
    let policy = reference.forward(&planes, Mode::Evaluate)?.policy;
    let policy = Vec::<f32>::try_from(policy.f_flatten(0, 1)?)?;
    let expected: Vec<_> = batch.flat_actions(game.shape.actions()).map(|at| policy[at]).collect();
    let forward_error = relative_error(&batch.logits, &expected);

    let start = Snapshot::fresh(weights);
    let samples = SyntheticSamples::new(game).context("the game is over before it starts")?;
    let settings = TrainingSettings { batch: POSITIONS, ..TrainingSettings::default() };
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(1).build()?);
    let probe = |backend: Libtorch| {
        let mut learner = backend.learner(game, &start, settings, pool.clone())?;
        learner.probe(&|count, random| samples.draw(count, random))
    };
    let expected = probe(Libtorch::plain(Device::CPU, Precision::F32))?;
    let actual = probe(backend)?;
    let errors = std::array::from_fn(|at| relative_error(&actual[at], &expected[at]));
    let [backward_error, _, _] = errors;
    // A GPU's f32 products keep only 10 bits of each factor (TF32).
    let tolerance = if precision == Precision::F32 && !device.is_gpu() { 1e-4 } else { 0.1 };
    let passed = errors.into_iter().chain([forward_error]).all(|error| error < tolerance);
    Ok(DeviceCheck { precision, forward_error, backward_error, passed })
}

/// Tries every fast path on a small network of these `blocks`, even if `device` is a CPU.
pub fn check_fast_paths(
    game: &Encoding,
    blocks: BlockType,
    device: Device,
) -> Result<Vec<Verdict>> {
    let plain = Libtorch::plain(device, device.precisions()[0]);
    let backend = Libtorch { fast_paths: true, training_precision: None, ..plain };
    let weights = Weights::for_checks(small_network(game, blocks));
    let mut verdicts = backend.serve(game, &weights)?.report().fast_paths;
    let settings = TrainingSettings { batch: POSITIONS, ..TrainingSettings::default() };
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(1).build()?);
    verdicts.extend(backend.learner(game, &Snapshot::fresh(weights), settings, pool)?.fast_paths);
    Ok(verdicts)
}

fn small_network(game: &Encoding, block: BlockType) -> Architecture {
    Architecture { block, soft_policy_head: true, ..Architecture::new(&game.shape, 2, 32) }
}

/// Returns a function that runs both passes on `positions`, which stay on the device. It has no loss
/// and no optimiser, so no training on libtorch can be faster.
pub fn bare_training_pass(
    weights: &Weights,
    shape: Shape,
    positions: &Batch,
    Device(device): Device,
    precision: Precision,
) -> Result<impl Fn() -> Result<()> + use<>> {
    let values = upload(&weights.values, device)?;
    let network = Network::new(weights.architecture, &values, shape, precision)?;
    let inputs = upload(&positions.inputs, device)?;
    Ok(move || {
        let sums =
            network.forward(&inputs, Mode::Train)?.try_map(|head| head.f_sum(Kind::Float))?;
        let loss = Tensor::f_stack(&sums.iter().collect::<Vec<_>>(), 0)?.f_sum(None)?;
        // Reading a result waits for the device.
        network.gradient(&loss)?.f_double_value(&[0])?;
        Ok(())
    })
}
