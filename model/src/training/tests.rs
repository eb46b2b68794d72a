use sparring_backend::{Backend, Encoding, SyntheticSamples, relative_error};
use sparring_games::{Crazyhouse, SanJego};
use sparring_network::{Architecture, BlockType, PolicyHead, Weights};
use sparring_simd::{Gradient, Layout, Simd};

use super::*;
use crate::training::tuning::TOLERANCE;

fn san_jego(board: &str) -> Encoding {
    Encoding::of(&SanJego::<3>::new(format!("san-jego:{board}").parse().unwrap()))
}

/// Sets up pipelined training in f32 on two threads of the CPU.
fn setup(game: &Encoding) -> Setup {
    Setup {
        shape: game.shape,
        settings: TrainingSettings::default(),
        pool: rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap().into(),
        device: Device::Cpu,
        precision: Precision::F32,
        packing: Some(game.packing.clone()),
        graph: false,
        simulated: None,
    }
}

fn small_network(game: &Encoding) -> Architecture {
    Architecture { soft_policy_head: true, ..Architecture::new(&game.shape, 2, 32) }
}

/// The largest error of one learner's [`Learner::probe`] against the other's.
fn error(game: &Encoding, learners: [Learner; 2]) -> f64 {
    let samples = SyntheticSamples::new(game).unwrap();
    let [actual, expected] =
        learners.map(|mut it| it.probe(&|count, random| samples.draw(count, random)).unwrap());
    actual.iter().zip(&expected).map(|(a, b)| relative_error(a, b)).fold(0.0, f64::max)
}

/// Compares a plain learner with one that has other `settings` and a `change` to its optimiser.
fn error_after(
    settings: TrainingSettings,
    change: impl Fn(&mut LibtorchOptimiser, &Snapshot),
) -> f64 {
    let game = &san_jego("4x4");
    let start = Snapshot::fresh(Weights::for_checks(small_network(game)));
    let mut optimiser = LibtorchOptimiser::new(&Setup { settings, ..setup(game) }, &start).unwrap();
    change(&mut optimiser, &start);
    let changed = Learner::new(&start, settings, Precision::F32, Box::new(optimiser));
    error(game, [changed, setup(game).learner(&start).unwrap()])
}

#[test]
fn a_wrong_rate_loss_or_optimiser_is_told_from_the_right_one() {
    let right = TrainingSettings::default();
    for wrong in [
        TrainingSettings { learning_rate: 0.008, ..right },
        TrainingSettings { value_weight: 1.0, ..right },
        TrainingSettings { muon: false, ..right },
    ] {
        let error = error_after(wrong, |_, _| {});
        assert!(error > TOLERANCE, "{wrong:?}: {error}");
    }
}

#[test]
fn bf16_and_f16_with_loss_scaling_take_the_steps_of_f32() {
    let game = &san_jego("3x3");
    let start = Snapshot::fresh(Weights::for_checks(small_network(game)));
    let learner = |precision| Setup { precision, ..setup(game) }.learner(&start).unwrap();
    for precision in [Precision::Bf16, Precision::F16] {
        let error = error(game, [precision, Precision::F32].map(learner));
        assert!(error > 1e-5 && error < TOLERANCE / 2.0, "{precision:?}: {error}");
    }
}

#[test]
fn warming_up_for_a_graph_leaves_no_trace() {
    let capture = |optimiser: &mut LibtorchOptimiser, start: &Snapshot| {
        let packing = optimiser.setup.packing.clone().unwrap();
        let error = optimiser.capture(&packing, start).unwrap_err();
        assert!(error.to_string().contains("no CUDA graphs"));
        assert_eq!(optimiser.tensors().unwrap(), start.tensors);
    };
    assert_eq!(error_after(TrainingSettings::default(), capture), 0.0);
}

#[test]
fn a_batch_that_is_split_for_want_of_memory_teaches_the_same() {
    let error =
        error_after(TrainingSettings::default(), |optimiser, _| optimiser.micro_batches = 2);
    assert!(error > 0.0 && error < TOLERANCE, "{error}");
}

#[test]
fn both_backends_take_the_same_steps_and_report_the_same() {
    let game = &san_jego("5x6");
    let start = Snapshot::fresh(Weights::for_checks(small_network(game)));
    let setup = Setup { packing: None, ..setup(game) };
    let simd = Simd::Float.learner(game, &start, setup.settings, setup.pool.clone());
    let mut learners = [simd.unwrap(), setup.learner(&start).unwrap()];
    let samples = SyntheticSamples::new(game).unwrap();
    let [actual, expected] = learners.each_mut().map(|learner| {
        learner.step(&|count, random| samples.draw(count, random), 1).unwrap();
        let StepStatistics { losses, gradient_norm } = learner.take_statistics().unwrap().unwrap();
        let figures = losses.into_iter().chain([gradient_norm]).map(|figure| figure as f32);
        [figures.collect(), learner.ema_weights().unwrap().values]
    });
    assert!(actual.iter().zip(&expected).all(|(a, b)| relative_error(a, b) < 1e-3));
    assert!(error(game, learners) < 0.01);
}

fn compare_gradients(game: &Encoding, architecture: Architecture, positions: usize) {
    let settings = TrainingSettings::default();
    let random = &mut random::stream(0, "", &[]);
    let mut samples = SyntheticSamples::new(game).unwrap().draw(positions, random);
    // Real planes repeat a pattern, which makes many squares tie for a maximum.
    samples.batch.inputs.fill_with(|| random.random_range(0..3));
    let start = Weights::for_checks(architecture).values;
    let (trainable, running) = start.split_at(architecture.trainable());
    let simd = Gradient::of(&Layout::new(architecture, game.shape), trainable, &samples, &settings);
    let moved = running.iter().zip(&simd.statistics).map(|(old, new)| old + 0.1 * (new - old));
    let actual: Vec<_> = simd.trainable.iter().copied().chain(moved).collect();

    let weights = Tensor::from_slice(&start);
    let network = Network::new(architecture, &weights, game.shape, Precision::F32).unwrap();
    let targets = Padded::new(&[samples]).upload(tch::Device::Cpu).unwrap();
    let (gradient, losses) = Shard { network, unpacker: None, loss_scale: None }
        .gradient(&targets, Mode::Train, &settings)
        .unwrap();
    let statistics = weights.slice(0, trainable.len() as i64, None, 1);
    let [expected, losses] =
        [Tensor::cat(&[gradient, statistics], 0), losses].map(|it| Vec::try_from(it).unwrap());
    assert!(relative_error(&simd.losses.map(|loss| loss as f32), &losses) < 1e-5);
    for part in architecture.parameters() {
        let error = relative_error(&actual[part.range.clone()], &expected[part.range]);
        // Rounding puts a few inputs of a ReLU on the other side of zero.
        assert!(error < 0.01, "{} of {architecture} on {:?}: {error}", part.name, game.shape);
    }
}

#[test]
fn the_simd_gradients_and_statistics_are_libtorchs() {
    let game = &Encoding::of(&Crazyhouse);
    let pointwise = Architecture { block: BlockType::Pointwise, ..small_network(game) };
    compare_gradients(game, Architecture { channels: 48, stem_kernel: 1, ..pointwise }, 21);
    // These have every size of tile, whole and cut short, and channels that need padding.
    for (board, channels) in [("1x3", 16), ("5x6", 54), ("10x12", 20), ("13x4", 80)] {
        let game = &san_jego(board);
        let residual = Architecture { channels, ..small_network(game) };
        compare_gradients(game, residual, 9);
        let bottleneck = Architecture {
            block: BlockType::Bottleneck,
            policy_head: PolicyHead::Conv,
            move_value_head: false,
            ..residual
        };
        compare_gradients(game, bottleneck, 9);
    }
}
