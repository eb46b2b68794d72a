use sparring_games::Crazyhouse;
use sparring_model::relative_error;
use sparring_network::BlockType;

use super::*;
use crate::{Config, Machine};

/// `tests/golden/pytorch.py` has the same network, weights and gradients. Its matrices are wide and
/// tall, and the second step shows the momentum.
#[test]
fn two_steps_of_each_optimiser_agree_with_pytorch() {
    let golden: serde_json::Value =
        serde_json::from_str(include_str!("../../../tests/golden/pytorch.json")).unwrap();
    let mut architecture = Architecture::with_sizes(1, 1, 1, 4);
    architecture.block = BlockType::Bottleneck;
    let wave = |count, phase: f64| -> Vec<f32> {
        (0..count).map(|at| ((at * at) as f64 * 0.37 + phase).sin() as f32).collect()
    };
    let start = Snapshot::fresh(Weights::new(architecture, wave(architecture.size(), 0.5)));
    let mut settings =
        Config::defaults(&Crazyhouse, &Machine::new("cpu", None).unwrap(), 0).training;
    (settings.learning_rate, settings.weight_decay, settings.decay_steps) = (0.9, 0.5, 4);
    for (name, muon, parts) in [("adamw", false, 1), ("muon", true, 1), ("muon", true, 3)] {
        settings.muon = muon;
        let mut optimiser = Optimiser::new(&start, settings, Device::CPU, Precision::F32).unwrap();
        for step in 0..2 {
            let gradient = Tensor::from_slice(&wave(architecture.trainable(), f64::from(step + 1)));
            optimiser.advance().unwrap();
            optimiser
                .updates(&[gradient], parts)
                .unwrap()
                .into_iter()
                .try_for_each(Update::apply)
                .unwrap();
            let weights = optimiser.snapshot().unwrap().weights;
            let changes: Vec<_> =
                weights.iter().zip(&start.weights).map(|(now, then)| now - then).collect();
            let expected: Vec<f32> =
                serde_json::from_value(golden[name][step as usize].clone()).unwrap();
            assert_eq!(expected.len(), architecture.trainable());
            let error = relative_error(&changes[..expected.len()], &expected);
            assert!(error < 1e-4, "{name}, step {step}: {error}");
        }
    }
}
