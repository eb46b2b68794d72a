//! Compares a device's results with the CPU's.

use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::ThreadPoolBuilder;
use sparring_backend::{
    Backend, Device, DeviceCheck, Encoding, Placement, Precision, Snapshot, SyntheticSamples,
    TrainingSettings, relative_error,
};
use sparring_network::{Architecture, BlockType, Folded, Weights};

use crate::backend::OnDevices;
use crate::runtime::prepare_thread;
use crate::{Mode, Network, upload};

const POSITIONS: usize = 64;

/// The playing network is held to the training network, and the optimiser must move the weights as on the CPU.
pub fn check_device(
    game: &Encoding,
    blocks: BlockType,
    device: Device,
    precision: Precision,
) -> Result<DeviceCheck> {
    prepare_thread();
    let backend = OnDevices(Placement::plain(device, precision));
    let architecture = Architecture::for_checks(&game.shape, blocks);
    let weights = Weights::for_checks(architecture);

    let mut batch = game.packed_sample_batch(POSITIONS, 0);
    backend.evaluators(Folded::new(&weights).into())(game)?.evaluate(&mut batch)?;
    let values = upload(&weights.values, tch::Device::Cpu)?;
    let reference = Network::new(architecture, &values, game.shape, Precision::F32)?;
    let planes = upload(&game.sample_batch(POSITIONS, 0).inputs, tch::Device::Cpu)?;
    let policy = reference.forward(&planes, Mode::Evaluate)?.policy;
    let policy = Vec::<f32>::try_from(policy.f_flatten(0, 1)?)?;
    let expected: Vec<_> = batch.flat_actions(game.shape.actions()).map(|at| policy[at]).collect();
    let forward_error = relative_error(&batch.logits, &expected);

    let start = Snapshot::fresh(weights);
    let samples = SyntheticSamples::new(game).context("the game is over before it starts")?;
    let settings = TrainingSettings { batch: POSITIONS, ..TrainingSettings::default() };
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(1).build()?);
    let probe = |backend: OnDevices| {
        let mut learner = backend.learner(game, &start, settings, pool.clone())?;
        learner.probe(&|count, random| samples.draw(count, random))
    };
    let expected = probe(OnDevices(Placement::plain(Device::Cpu, Precision::F32)))?;
    let actual = probe(backend)?;
    let errors = std::array::from_fn(|at| relative_error(&actual[at], &expected[at]));
    let [backward_error, _, _] = errors;
    // A GPU's f32 products keep only 10 bits of each factor (TF32).
    let tolerance = if precision == Precision::F32 && !device.is_gpu() { 1e-4 } else { 0.1 };
    let passed = errors.into_iter().chain([forward_error]).all(|error| error < tolerance);
    Ok(DeviceCheck { precision, forward_error, backward_error, passed })
}
