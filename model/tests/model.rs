#![allow(clippy::unwrap_used)]

use rand::Rng;
use sparring_checkpoints::{Architecture, Folded, Role, Weights};
use sparring_games::{Game, SanJego, random};
use sparring_model::{
    Device, Inference, Mode, Network, Precision, grown_from, initial_weights, sample_batch, upload,
};
use sparring_search::{Batch, Evaluator};

fn game() -> SanJego<1> {
    SanJego::new("san-jego:4x5".parse().unwrap())
}

/// No tensor is at its starting value, so that each of them matters.
fn weights() -> Weights {
    let mut weights = initial_weights(Architecture::new(&game().shape(), 2, 16), 1);
    let random = &mut random::stream(1, "test", &[]);
    for part in weights.architecture.parts().into_iter().filter(|part| part.role >= Role::Scale) {
        weights.values[part.range].fill_with(|| random.random_range(0.3..0.9));
    }
    weights
}

fn evaluated(weights: &Weights, positions: usize, precision: Precision) -> Batch {
    let mut batch = sample_batch(&game(), positions);
    Inference::new(&Folded::new(weights), game().shape(), Device::CPU, precision)
        .unwrap()
        .evaluate(&mut batch)
        .unwrap();
    batch
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    assert!(!a.is_empty() && !b.is_empty());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

/// The legal logits, and the weights afterwards.
fn trained_forward(positions: usize, mode: Mode) -> (Vec<f32>, Vec<f32>) {
    let (weights, batch) = (weights(), sample_batch(&game(), positions));
    let values = upload(&weights.values, Device::CPU.0).unwrap();
    let network =
        Network::new(weights.architecture, &values, game().shape(), Precision::F32).unwrap();
    let policy =
        network.forward(&upload(&batch.inputs, Device::CPU.0).unwrap(), mode).unwrap().policy;
    let policy = Vec::<f32>::try_from(policy.flatten(0, 1)).unwrap();
    (
        batch.flat_actions(game().shape().actions()).map(|at| policy[at]).collect(),
        values.try_into().unwrap(),
    )
}

#[test]
fn playing_matches_the_training_network_in_both_layouts() {
    let played = evaluated(&weights(), 20, Precision::F32).logits;
    // An odd batch takes the layout of a GPU.
    for positions in [20, 19] {
        assert!(distance(&played, &trained_forward(positions, Mode::Evaluate).0) < 1e-4);
    }
    assert!(distance(&played, &evaluated(&weights(), 1, Precision::F32).logits) < 1e-4);
}

#[test]
fn only_training_uses_and_moves_the_statistics_of_the_batch() {
    let [evaluating, training, shard] =
        [Mode::Evaluate, Mode::Train, Mode::TrainShard].map(|mode| trained_forward(20, mode));
    assert!(
        evaluating.1 == weights().values
            && shard.1 == weights().values
            && training.1 != weights().values
    );
    assert!(distance(&training.0, &shard.0) < 1e-5 && distance(&training.0, &evaluating.0) > 0.1);
}

#[test]
fn half_precision_is_close() {
    let [exact, rounded] =
        [Precision::F32, Precision::Bf16].map(|precision| evaluated(&weights(), 32, precision));
    assert!((1e-5..0.15).contains(&distance(&exact.logits, &rounded.logits)));
    assert!(distance(exact.values.as_flattened(), rounded.values.as_flattened()) < 0.15);
}

#[test]
fn a_grown_network_computes_the_same() {
    let grown = grown_from(&weights(), Architecture::new(&game().shape(), 5, 24), 2);
    let [before, after] = [weights(), grown].map(|weights| evaluated(&weights, 20, Precision::F32));
    assert!(distance(&before.logits, &after.logits) < 1e-4);
    assert!(distance(before.values.as_flattened(), after.values.as_flattened()) < 1e-4);
}
