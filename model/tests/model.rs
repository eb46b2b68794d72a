#![allow(clippy::unwrap_used)]

use std::task::Waker;

use rand::Rng;
use sparring_backend::{Calibration, Device, Encoding, Precision, Verdict, relative_error};
use sparring_games::{Game, Packing, SanJego, random};
use sparring_model::{Inference, Mode, Network, Server, ServerOptions, upload};
use sparring_network::{Architecture, BlockType, Folded, ParameterKind, PolicyHead, Weights};
use sparring_search::{Batch, Evaluator};
use sparring_simd::{Quantisation, SimdNetwork};

fn game() -> SanJego<1> {
    SanJego::new("san-jego:4x5".parse().unwrap())
}

/// Between them, these architectures have every kind of layer.
fn architectures() -> [Architecture; 3] {
    let [plain, mut other, mut light] = [Architecture::new(&game().shape(), 2, 16); 3];
    other.block = BlockType::Bottleneck;
    other.policy_head = PolicyHead::Conv;
    other.move_value_head = false;
    light.block = BlockType::Pointwise;
    light.stem_kernel = 1;
    light.soft_policy_head = true;
    [plain, other, light]
}

fn weights() -> Weights {
    weights_of(architectures()[0])
}

/// No tensor is at its starting value, so that each of them matters.
fn weights_of(architecture: Architecture) -> Weights {
    let mut weights = Weights::initial(architecture, 1);
    let random = &mut random::stream(1, "test", &[]);
    for tensor in architecture.parameters().into_iter().filter(|t| t.kind >= ParameterKind::Scale) {
        weights.values[tensor.range].fill_with(|| random.random_range(0.3..0.9));
    }
    weights
}

fn evaluated(weights: &Weights, positions: usize, precision: Precision) -> Batch {
    let mut batch = Encoding::of(&game()).sample_batch(positions, 0);
    Inference::load(&Folded::new(weights), game().shape(), Device::Cpu, precision)
        .unwrap()
        .evaluate(&mut batch)
        .unwrap();
    batch
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    assert!(!a.is_empty() && !b.is_empty());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

/// Returns the legal moves' logits, and the weights after the pass.
fn trained_forward(weights: &Weights, positions: usize, mode: Mode) -> (Vec<f32>, Vec<f32>) {
    let batch = Encoding::of(&game()).sample_batch(positions, 0);
    let values = upload(&weights.values, tch::Device::Cpu).unwrap();
    let network =
        Network::new(weights.architecture, &values, game().shape(), Precision::F32).unwrap();
    let policy =
        network.forward(&upload(&batch.inputs, tch::Device::Cpu).unwrap(), mode).unwrap().policy;
    let policy = Vec::<f32>::try_from(policy.flatten(0, 1)).unwrap();
    (
        batch.flat_actions(game().shape().actions()).map(|at| policy[at]).collect(),
        values.try_into().unwrap(),
    )
}

#[test]
fn playing_matches_the_training_network_in_both_layouts() {
    for weights in &architectures().map(weights_of) {
        let played = evaluated(weights, 20, Precision::F32).logits;
        // An odd batch takes the layout of a GPU.
        for positions in [20, 19] {
            assert!(
                distance(&played, &trained_forward(weights, positions, Mode::Evaluate).0) < 1e-4
            );
        }
        assert!(distance(&played, &evaluated(weights, 1, Precision::F32).logits) < 1e-4);
    }
}

#[test]
fn only_training_uses_and_moves_the_statistics_of_the_batch() {
    let [evaluating, training, shard] = [Mode::Evaluate, Mode::Train, Mode::TrainShard]
        .map(|mode| trained_forward(&weights(), 20, mode));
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
fn the_simd_kernels_agree_with_libtorch() {
    // These cover every size of Winograd tile, whole and cut short, and batches with a partial last chunk.
    for (board, positions) in [("1x2", 1), ("5x6", 70), ("8x7", 19), ("10x12", 3), ("13x4", 2)] {
        let game = SanJego::<3>::new(format!("san-jego:{board}").parse().unwrap());
        for (mut architecture, channels) in architectures().into_iter().zip([16, 54, 80]) {
            architecture.channels = channels;
            let network = Folded::new(&Weights::for_checks(architecture));
            let mut expected = Encoding::of(&game).sample_batch(positions, 0);
            let mut libtorch = Inference::load(&network, game.shape(), Device::Cpu, Precision::F32);
            libtorch.as_mut().unwrap().evaluate(&mut expected).unwrap();
            let mut finer_error = 0.0;
            for (quantisation, most) in
                [(None, 1e-5), (Some(Quantisation::Int16), 0.003), (Some(Quantisation::Int8), 0.03)]
            {
                let mut actual = expected.clone();
                SimdNetwork::new(&network, game.shape(), quantisation)
                    .evaluate(&mut actual)
                    .unwrap();
                let [actual, expected] =
                    [&actual, &expected].map(|b| [&b.logits, b.values.as_flattened()].concat());
                let error = relative_error(&actual, &expected);
                // The lower bound shows that each arithmetic is really used.
                assert!(
                    (2.0 * finer_error..most).contains(&error),
                    "{board} {architecture} {quantisation:?}: {error} after {finer_error}"
                );
                finer_error = error;
            }
        }
    }
}

#[test]
fn a_grown_network_computes_the_same() {
    for small in architectures() {
        let mut large = small;
        large.blocks = 5;
        large.channels = 27;
        large.move_value_head = true;
        large.block = small.block.widened();
        large.stem_kernel = 3;
        let grown = weights_of(small).grown(Weights::initial(large, 2));
        let [before, after] =
            [weights_of(small), grown].map(|weights| evaluated(&weights, 20, Precision::F32));
        assert!(distance(&before.logits, &after.logits) < 1e-4);
        assert!(distance(before.values.as_flattened(), after.values.as_flattened()) < 1e-4);
    }
}

fn server_options(batch: usize) -> ServerOptions {
    let packing = Packing::new(game().shape(), &game().plane_kinds()).into();
    ServerOptions::plain(
        Device::Cpu,
        Calibration { batch, precision: Precision::F32 },
        packing,
        None,
    )
}

fn assert_answered_by(weights: &Weights, batch: &Batch) {
    let expected = evaluated(weights, batch.len(), Precision::F32);
    assert_eq!((batch.logits.len(), batch.values.len()), (expected.logits.len(), batch.len()));
    assert!(distance(&batch.logits, &expected.logits) < 1e-4);
    assert!(distance(batch.values.as_flattened(), expected.values.as_flattened()) < 1e-4);
}

#[test]
fn a_server_gives_each_client_its_own_answers_however_they_are_merged_or_split() {
    let server = Server::start(&Folded::new(&weights()), server_options(32)).unwrap();
    let mut clients = [(); 7].map(|()| server.client());
    let mut sizes = [1, 9, 100, 3, 32, 14, 5];
    for _ in 0..3 {
        let mut batches = sizes.map(|positions| Encoding::of(&game()).sample_batch(positions, 0));
        for (client, batch) in clients.iter_mut().zip(&batches) {
            client.submit(batch, Waker::noop()).unwrap();
        }
        for (client, batch) in clients.iter_mut().zip(&mut batches).rev() {
            client.collect(batch).unwrap();
            assert_answered_by(&weights(), batch);
        }
        sizes.rotate_left(1);
    }
    assert_eq!(server.usage().positions, 3 * 164);
}

#[test]
fn every_batch_after_a_swap_has_the_new_weights() {
    let untrained = Weights::initial(weights().architecture, 2);
    let server = Server::start(&Folded::new(&untrained), server_options(8)).unwrap();
    let mut clients = [(); 4].map(|()| server.client());
    let mut batch = Encoding::of(&game()).sample_batch(8, 0);
    for weights in [weights(), untrained, weights()] {
        server.load(&Folded::new(&weights)).unwrap();
        clients.iter_mut().for_each(|client| client.submit(&batch, Waker::noop()).unwrap());
        for client in &mut clients {
            client.collect(&mut batch).unwrap();
            assert_answered_by(&weights, &batch);
        }
    }
}

#[test]
fn fast_paths_that_a_device_lacks_are_dropped_and_the_server_still_works() {
    let (options, verdicts) =
        server_options(16).tuned(&Encoding::of(&game()), weights().architecture).unwrap();
    let fails =
        |verdict: &&Verdict| verdict.dropped.as_ref().is_some_and(|why| why.contains("fails"));
    let failed: Vec<_> = verdicts.iter().filter(fails).map(|verdict| verdict.path).collect();
    assert_eq!(failed, ["fused convolutions", "CUDA graphs for inference"], "{verdicts:?}");
    let server = Server::start(&Folded::new(&weights()), options).unwrap();
    let mut batch = Encoding::of(&game()).sample_batch(11, 0);
    server.client().evaluate(&mut batch).unwrap();
    assert_answered_by(&weights(), &batch);
}

#[test]
fn a_panic_in_an_inference_thread_is_an_error_of_that_batch_alone() {
    let server = Server::start(&Folded::new(&weights()), server_options(16)).unwrap();
    let mut client = server.client();
    let mut broken = Encoding::of(&game()).sample_batch(4, 0);
    broken.actions.truncate(1);
    let error = client.evaluate(&mut broken).unwrap_err();
    assert!(error.to_string().contains("a thread panicked"), "{error}");
    let mut batch = Encoding::of(&game()).sample_batch(4, 0);
    client.evaluate(&mut batch).unwrap();
    assert_answered_by(&weights(), &batch);
}
