//! Whether a device computes what the CPU does.

use anyhow::Result;
use serde::Serialize;
use sparring_checkpoints::{Architecture, Folded, Role};
use sparring_games::Game;
use sparring_model::{
    Device, Inference, Mode, Network, Precision, initial_weights, sample_batch, upload,
};
use sparring_search::Evaluator;

const POSITIONS: usize = 64;

/// Errors are relative to the size of the reference, which the CPU computes in f32.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DeviceCheck {
    pub precision: Precision,
    /// The playing network, with batch norm folded in, against the training network.
    pub forward_error: f64,
    pub backward_error: f64,
    pub passed: bool,
}

pub fn check_device<G: Game>(
    game: &G,
    device: Device,
    precision: Precision,
) -> Result<DeviceCheck> {
    let shape = game.shape();
    let mut weights = initial_weights(Architecture::new(&shape, 2, 32), 0);
    // An untrained block is the identity, which would hide its convolutions.
    for part in weights.architecture.parts().into_iter().filter(|part| part.role == Role::Scale) {
        weights.values[part.range].fill(0.5);
    }
    let mut batch = sample_batch(game, POSITIONS);
    Inference::new(&Folded::new(&weights), shape, device, precision)?.evaluate(&mut batch)?;

    let passes = |device: Device, precision| -> Result<[Vec<f32>; 2]> {
        let network = Network::new(
            weights.architecture,
            &upload(&weights.values, device.0)?,
            shape,
            precision,
        )?;
        let inputs = upload(&batch.inputs, device.0)?;
        let policy = network.forward(&inputs, Mode::Evaluate)?.policy.f_flatten(0, 1)?;
        let outputs = network.forward(&inputs, Mode::Train)?;
        let loss = outputs.sum_of(|head| head.f_square()?.f_mean(tch::Kind::Float))?;
        Ok([
            Vec::try_from(policy.f_to_kind(tch::Kind::Float)?)?,
            Vec::try_from(network.gradient(&loss)?)?,
        ])
    };
    let [policy, expected_gradient] = passes(Device::CPU, Precision::F32)?;
    let [_, gradient] = passes(device, precision.for_training())?;
    let expected_logits: Vec<f32> =
        batch.flat_actions(shape.actions()).map(|at| policy[at]).collect();
    let forward_error = relative_error(&batch.logits, &expected_logits);
    let backward_error = relative_error(&gradient, &expected_gradient);
    // A GPU's f32 convolutions keep only 10 bits of each factor (TF32).
    let tolerance = if precision == Precision::F32 && !device.is_gpu() { 1e-4 } else { 0.1 };
    let passed = forward_error < tolerance && backward_error < tolerance;
    Ok(DeviceCheck { precision, forward_error, backward_error, passed })
}

fn relative_error(actual: &[f32], expected: &[f32]) -> f64 {
    let missed: f32 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    f64::from(missed / expected.iter().map(|x| x * x).sum::<f32>()).sqrt()
}
