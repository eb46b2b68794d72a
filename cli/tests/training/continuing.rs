//! Runs that start from a trained network, change their settings, or grow.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use sparring_backend::{Device, Encoding, Precision, SimulatedGpu, relative_error};
use sparring_checkpoints::{Checkpoint, RunFolder};
use sparring_games::{Clobber, Game};
use sparring_model::Inference;
use sparring_network::{Architecture, BlockType, Folded, Weights};
use sparring_search::Evaluator;
use sparring_training::Parent;

use crate::{SMALL, clobber, job, newest, train};

fn trained(game: &Clobber<1>, folder: &Path, games: u64) -> Checkpoint {
    let settings = format!("{SMALL} network.blocks=1 network.channels=16");
    train(game, &job(folder, "cpu", Some(games), &settings));
    newest(folder)
}

/// The mean Kullback–Leibler divergence of one policy from another.
fn divergence(game: &Clobber<1>, checkpoints: [&Checkpoint; 2]) -> f32 {
    let [p, q] = checkpoints.map(|checkpoint| {
        let network = Folded::new(&checkpoint.weights);
        let mut batch = Encoding::of(game).sample_batch(200, 0);
        let inference = Inference::load(&network, game.shape(), Device::Cpu, Precision::F32);
        inference.unwrap().evaluate(&mut batch).unwrap();
        (0..200).flat_map(|row| batch.policy(row)).collect::<Vec<_>>()
    });
    p.iter().zip(q).map(|(p, q)| p * (p / q).ln()).sum::<f32>() / 200.0
}

#[test]
fn the_first_steps_from_a_shipped_player_hardly_change_it_and_its_age_is_handed_on() {
    let folder = tempfile::tempdir().unwrap();
    let game = &clobber("clobber");
    let shipped = sparring_checkpoints::load("pretrained:clobber", &mut drop).unwrap();
    let mut job = job(folder.path(), "cpu", Some(3), SMALL);
    job.from = Some(Parent::of_checkpoint(shipped.clone()));
    assert!(train(game, &job).contains("training starts after 200 more positions"));
    assert_eq!(divergence(game, [&shipped, &newest(folder.path())]), 0.0);

    job.games = Some(30);
    train(game, &job);
    let continued = newest(folder.path());
    assert!(continued.description.step > 20);
    assert!((1e-9..0.01).contains(&divergence(game, [&shipped, &continued])));
    assert_eq!(continued.age, shipped.age + continued.description.positions);
}

#[test]
fn a_network_of_related_rules_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let mut job = job(folder.path(), "cpu", Some(0), SMALL);
    job.from = Some(Parent::load("pretrained:clobber", &mut drop).unwrap());
    let game = &clobber("cannibal:4x4");
    let shipped = &job.from.as_ref().unwrap().checkpoint;
    train(game, &job);
    let kept = newest(folder.path());
    assert_eq!(
        (&*kept.description.game, divergence(game, [shipped, &kept])),
        ("cannibal:4x4", 0.0)
    );
}

#[test]
fn a_change_of_optimiser_takes_no_larger_steps_than_going_on() {
    let game = &clobber("clobber:4x4");
    let [same, changed] = ["", "training.muon=false"].map(|change| {
        let folder = tempfile::tempdir().unwrap();
        let before = trained(game, folder.path(), 400).weights.values;
        train(game, &job(folder.path(), "cpu", Some(440), change));
        relative_error(&newest(folder.path()).weights.values, &before)
    });
    assert!(0.0 < changed && changed < same, "{changed} {same}");
}

#[test]
fn another_architecture_is_taught_by_the_old_run() {
    let folder = tempfile::tempdir().unwrap();
    let game = &clobber("clobber:4x4");
    let mut teacher = trained(game, &folder.path().join("old"), 50);
    teacher.weights = sparring_checkpoints::load("pretrained:clobber", &mut drop).unwrap().weights;
    teacher.age = 20_000;
    let settings = format!("{SMALL} network.block=bottleneck network.channels=32");
    let mut job = job(&folder.path().join("new"), "cpu", Some(0), &settings);
    let old = Parent::load(folder.path().join("old").to_str().unwrap(), &mut drop).unwrap();
    job.from = Some(Parent { checkpoint: teacher.clone(), ..old });
    job.time = Some(Default::default());
    assert!(train(game, &job).contains("positions from"));
    let untaught = divergence(game, [&teacher, &newest(&job.folder)]);

    // Resuming needs nothing but the run's own folder.
    job.from = None;
    job.time = None;
    assert!(train(game, &job).contains("the teacher is done"));
    let student = newest(&job.folder);
    let taught = divergence(game, [&teacher, &student]);
    assert!(student.description.games == 0 && taught < untaught / 2.0, "{untaught} {taught}");
}

#[test]
fn a_large_board_is_learned_on_a_small_one_first_however_the_run_is_stopped() {
    let game = &clobber("clobber:8x8");
    let settings = format!("{SMALL} network.blocks=1 network.channels=16 replay.min_window=100");
    let [whole, stopped, direct] =
        [("", false), ("", true), ("growth.board=false", false)].map(|(change, is_stopped)| {
            let folder = tempfile::tempdir().unwrap();
            let job = job(folder.path(), "cpu", Some(30), &format!("{settings} {change}"));
            let first_save = folder.path().join("small-board/state");
            let looks = AtomicUsize::new(0);
            if is_stopped {
                let stop = || first_save.exists() && looks.fetch_add(1, Ordering::Relaxed) > 200;
                job.run(game, &stop, &mut |_| {}).unwrap();
                assert!(first_save.exists() && newest(folder.path()).description.games == 0);
            }
            assert_eq!(train(game, &job).contains("learning clobber:7x7 first"), change.is_empty());
            assert!(!first_save.exists());
            newest(folder.path())
        });
    assert_eq!(whole, stopped);
    assert!(whole.age > whole.description.positions + 100);
    assert_eq!(direct.age, direct.description.positions);
}

#[test]
fn the_teacher_is_read_once_for_all_its_rounds() {
    let folder = tempfile::tempdir().unwrap();
    let game = &clobber("clobber:4x4");
    let mut teacher = trained(game, &folder.path().join("old"), 0);
    teacher.age = 12_000;
    let settings = format!("{SMALL} network.block=bottleneck");
    let mut job = job(&folder.path().join("new"), "cpu:0,1", Some(0), &settings);
    job.from = Some(Parent::of_checkpoint(teacher));
    // The run asks whether to stop before its first round, and then at every ply.
    let asked = AtomicUsize::new(0);
    let delete_during_the_first_round = || {
        if asked.fetch_add(1, Ordering::Relaxed) == 4 {
            std::fs::remove_file(RunFolder::open(&job.folder).unwrap().teacher()).unwrap();
        }
        false
    };
    job.run(game, &delete_during_the_first_round, &mut |_| {}).unwrap();
    assert!(asked.into_inner() > 40);
}

#[test]
fn on_a_gpu_a_small_network_grows_at_once_unless_its_size_is_given() {
    let game = &clobber("clobber:4x4");
    let mut old = trained(game, tempfile::tempdir().unwrap().path(), 0);
    old.weights = Weights::for_checks(Architecture {
        block: BlockType::Pointwise,
        stem_kernel: 1,
        ..old.weights.architecture
    });
    for (settings, expected) in
        [("", "6 blocks of 64"), ("network.channels=24", "1 pointwise block of 24 with a 1x1 stem")]
    {
        let folder = tempfile::tempdir().unwrap();
        let mut job = job(folder.path(), "cpu", Some(0), settings);
        job.machine =
            job.machine.with_simulated(SimulatedGpu::new(Duration::ZERO, Duration::ZERO).into());
        job.from = Some(Parent::of_checkpoint(old.clone()));
        train(game, &job);
        let grown = newest(folder.path());
        assert_eq!(grown.weights.architecture.to_string(), expected);
        assert!(divergence(game, [&old, &grown]) < 1e-5);
    }
}
