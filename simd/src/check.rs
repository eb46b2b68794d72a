//! Checks the kernels on this CPU against each other, for a program that has no libtorch to compare with.

use anyhow::{Context, Result};
use sparring_backend::loss::MARGIN_WEIGHT;
use sparring_backend::{
    DeviceCheck, Encoding, Precision, SyntheticSamples, TrainingSettings, relative_error,
};
use sparring_games::random;
use sparring_network::{Architecture, BlockType, Folded, Weights};
use sparring_search::Evaluator;

use crate::{Gradient, Layout, Quantisation, SimdNetwork};

const POSITIONS: usize = 64;
/// The weights move this far to either side. Less would drown in rounding, and more would meet curvature.
const DISTANCE: f32 = 2e-3;
const TOLERANCE: f64 = 0.1;

/// The forward error is that of the integer kernels against f32. The backward error is that of the gradient's
/// length against the slope of the loss along it.
pub fn check_kernels(game: &Encoding) -> Result<DeviceCheck> {
    let weights = Weights::for_checks(Architecture::for_checks(&game.shape, BlockType::Residual));
    let forward_error = forward_error(game, &weights)?;
    let backward_error = backward_error(game, &weights)?;
    let passed = forward_error < TOLERANCE && backward_error < TOLERANCE;
    Ok(DeviceCheck { precision: Precision::F32, forward_error, backward_error, passed })
}

fn forward_error(game: &Encoding, weights: &Weights) -> Result<f64> {
    let network = Folded::new(weights);
    let logits = |quantisation| -> Result<_> {
        let mut batch = game.sample_batch(POSITIONS, 0);
        SimdNetwork::new(&network, game.shape, quantisation).evaluate(&mut batch)?;
        Ok(batch.logits)
    };
    let integers = Quantisation::fastest().unwrap_or(Quantisation::Int16);
    Ok(relative_error(&logits(Some(integers))?, &logits(None)?))
}

fn backward_error(game: &Encoding, weights: &Weights) -> Result<f64> {
    let samples = SyntheticSamples::new(game).context("the game is over before it starts")?;
    let samples = samples.draw(POSITIONS, &mut random::stream(0, "check", &[]));
    // The soft policy's term is not among the reported losses.
    let settings = TrainingSettings { soft_policy_weight: 0.0, ..TrainingSettings::default() };
    let layout = Layout::new(weights.architecture, game.shape);
    let start = &weights.values[..weights.architecture.trainable()];
    let gradient = Gradient::of(&layout, start, &samples, &settings).trainable;
    let length = gradient.iter().map(|it| it * it).sum::<f32>().sqrt();
    let loss_at = |distance: f32| {
        let moved = start.iter().zip(&gradient).map(|(w, g)| w + distance * g / length);
        let moved: Vec<f32> = moved.collect();
        let [policy, value, margin, moves] =
            Gradient::of(&layout, &moved, &samples, &settings).losses;
        policy
            + settings.value_weight * (value + MARGIN_WEIGHT * margin)
            + settings.move_value_weight * moves
    };
    let slope = (loss_at(DISTANCE) - loss_at(-DISTANCE)) as f32 / (2.0 * DISTANCE);
    Ok(relative_error(&[length], &[slope]))
}
