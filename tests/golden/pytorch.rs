//! Included by each backend's tests, which hold its loss and its optimiser to `pytorch.json`.

use sparring_backend::update::Rates;
use sparring_backend::{
    MoveLabel, PolicyLabel, Samples, Schedule, Snapshot, TrainingSettings, relative_error,
};
use sparring_network::{Architecture, BlockType, Weights};

fn numbers(pointer: &str) -> Vec<f32> {
    let golden: serde_json::Value = serde_json::from_str(include_str!("pytorch.json")).unwrap();
    serde_json::from_value(golden.pointer(pointer).unwrap().clone()).unwrap()
}

/// One of the inputs or results of the loss. `pytorch.py` works from each position's legal moves alone.
pub fn loss(name: &str) -> Vec<f32> {
    numbers(&format!("/loss/{name}"))
}

/// The file marks an untried move with a policy of −1, padding with −2, and no utility with −32.768.
pub fn loss_problem() -> (Samples, TrainingSettings) {
    let mut samples = Samples { values: loss("value").as_chunks().0.into(), ..Samples::default() };
    let columns = loss("actions").len() / samples.values.len();
    let cells = loss("actions").into_iter().zip(loss("policy")).zip(loss("utilities"));
    for row in cells.collect::<Vec<_>>().chunks(columns) {
        let mut actions = Vec::new();
        for &((action, share), utility) in row {
            let policy = match share {
                -2.0 => PolicyLabel::Ignored,
                -1.0 => PolicyLabel::Untried,
                _ => PolicyLabel::Share(share),
            };
            if policy != PolicyLabel::Ignored {
                actions.push(action as u16);
                samples
                    .moves
                    .push(MoveLabel { policy, utility: (utility > -32.0).then_some(utility) });
            }
        }
        samples.batch.push_encoded(&[0], &actions);
    }
    let settings = TrainingSettings {
        value_weight: 0.7,
        move_value_weight: 0.3,
        soft_policy_weight: 1.0,
        ..TrainingSettings::default()
    };
    (samples, settings)
}

/// `start` makes an optimiser for so many threads, which takes a gradient and returns its new weights.
/// The network has wide and tall matrices, and the second step shows the momentum.
pub fn check_optimiser<Update: FnMut(Vec<f32>, Rates) -> Vec<f32>>(
    start: impl Fn(&Snapshot, TrainingSettings, usize) -> Update,
) {
    let architecture =
        Architecture { block: BlockType::Bottleneck, ..Architecture::with_sizes(1, 1, 1, 4) };
    let wave = |count, phase: f64| -> Vec<f32> {
        (0..count).map(|at| ((at * at) as f64 * 0.37 + phase).sin() as f32).collect()
    };
    let snapshot = Snapshot::fresh(Weights::new(architecture, wave(architecture.size(), 0.5)));
    for (name, muon, threads) in [("adamw", false, 1), ("muon", true, 1), ("muon", true, 3)] {
        let settings =
            TrainingSettings { learning_rate: 0.9, decay_steps: 4, muon, ..Default::default() };
        let mut update = start(&snapshot, settings, threads);
        for step in 0..2 {
            let rate = Schedule::default().learning_rate(&settings, step);
            let gradient = wave(architecture.trainable(), (step + 1) as f64);
            let weights = update(gradient, Rates::new(rate, 0.5, step + 1, 1.0));
            let changes: Vec<_> = weights
                .iter()
                .zip(&snapshot.tensors.weights)
                .map(|(now, then)| now - then)
                .collect();
            let expected = numbers(&format!("/{name}/{step}"));
            assert_eq!(expected.len(), architecture.trainable());
            let error = relative_error(&changes[..expected.len()], &expected);
            assert!(error < 1e-4, "{name}, step {step}: {error}");
        }
    }
}
