//! Whether a device computes what the CPU does.

use anyhow::Result;
use serde::Serialize;
use sparring_games::Game;
use sparring_model::{
    Calibration, Device, Mode, Network, Precision, Verdict, relative_error, sample_batch, upload,
};
use sparring_network::{Architecture, Weights};

use crate::actors::Servers;
use crate::learner::{Learner, random_games};
use crate::optimiser::Snapshot;
use crate::{Config, Machine, thread_pool};

const POSITIONS: usize = 64;

/// Errors are relative to the size of the reference, which the CPU computes in f32.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DeviceCheck {
    pub precision: Precision,
    /// The playing network, with batch norm folded in, against the training network.
    pub forward_error: f64,
    /// The gradient of the real loss.
    pub backward_error: f64,
    /// Both errors are small, and the optimiser moves the weights as it does on the CPU.
    pub passed: bool,
}

pub fn check_device<G: Game>(
    game: &G,
    device: Device,
    precision: Precision,
) -> Result<DeviceCheck> {
    let (shape, machine, pool) = (game.shape(), Machine::pipelined_on(device), thread_pool(1)?);
    let mut settings = Config::defaults(game, &machine, 0);
    (settings.network, settings.training.batch) =
        (Architecture::new(&shape, 2, 32).into(), POSITIONS);
    settings.network.soft_policy_head = true;
    let weights = Weights::for_checks(settings.architecture(&shape));

    let mut batch = sample_batch(game, POSITIONS);
    machine.evaluators(&weights, game.plane_kinds(), precision)(shape)?.evaluate(&mut batch)?;
    let values = upload(&weights.values, Device::CPU.0)?;
    let reference = Network::new(weights.architecture, &values, shape, Precision::F32)?;
    let policy = reference.forward(&upload(&batch.inputs, Device::CPU.0)?, Mode::Evaluate)?.policy;
    let policy = Vec::<f32>::try_from(policy.f_flatten(0, 1)?)?;
    let expected: Vec<f32> = batch.flat_actions(shape.actions()).map(|at| policy[at]).collect();
    let forward_error = relative_error(&batch.logits, &expected);

    let (start, buffer) = (Snapshot::fresh(weights), random_games(game)?);
    let probe = |machine: &Machine, precision| {
        Learner::new(game, &start, &settings, machine, precision, pool.clone())?
            .probe(&start, &buffer)
    };
    let expected = probe(&Machine::pipelined_on(Device::CPU), Precision::F32)?;
    let actual = probe(&machine, precision)?;
    let errors = std::array::from_fn(|at| relative_error(&actual[at], &expected[at]));
    let [backward_error, _, _] = errors;
    // A GPU's f32 products keep only 10 bits of each factor (TF32).
    let tolerance = if precision == Precision::F32 && !device.is_gpu() { 1e-4 } else { 0.1 };
    let passed = errors.into_iter().chain([forward_error]).all(|error| error < tolerance);
    Ok(DeviceCheck { precision, forward_error, backward_error, passed })
}

/// What a new run of `game` would make of each fast path on `machine`. A CPU has none.
pub fn check_fast_paths<G: Game>(game: &G, machine: &Machine) -> Result<Vec<Verdict>> {
    let settings = Config::defaults(game, machine, 0);
    if !machine.tries_fast_paths() {
        return Ok(Vec::new());
    }
    let weights = Weights::for_checks(settings.architecture(&game.shape()));
    let (calibration, pool) =
        (Calibration::by_rule(machine.main_device()), thread_pool(machine.threads)?);
    let mut verdicts = Servers::start(game, machine, calibration, &weights)?.verdicts;
    let start = Snapshot::fresh(weights);
    verdicts.extend(Learner::tuned(game, &start, &settings, machine, pool)?.1);
    Ok(verdicts)
}
