//! Runs whose network and simulations grow, and the trial of a grown network.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use sparring_checkpoints::{Checkpoint, Description, RunFolder, Series};
use sparring_games::ConnectFour;
use sparring_network::{Architecture, Weights};
use sparring_training::{Environment, GrowthSettings, Lineage, Machine, Parent, TrainingJob};

use crate::{SMALL, clobber, job, newest, train};

/// Makes an untrained network that is so small that its trial is short, and nearly due to grow.
fn nearly_due(game: &dyn Environment) -> Checkpoint {
    let architecture =
        Architecture { soft_policy_head: true, ..Architecture::new(&game.shape(), 1, 2) };
    let description = Description { game: game.name(), step: 0, games: 0, positions: 0 };
    let age = GrowthSettings::due_age(architecture.size(), &game.shape()) - 60;
    Checkpoint { age, ..Checkpoint::new(description, Weights::initial(architecture, 1)) }
}

fn job_from(parent: &Checkpoint, folder: &Path, device: &str, games: u64) -> TrainingJob {
    let mut job = job(folder, device, Some(games), &format!("{SMALL} growth.simulations=true"));
    job.from = Some(Parent::of_checkpoint(parent.clone()));
    job
}

fn size(run: &Path) -> String {
    newest(run).weights.architecture.to_string()
}

#[test]
fn the_simulations_rise_at_the_same_game_however_the_run_is_stopped() {
    let game = &clobber("clobber:4x4");
    let parent = Checkpoint { age: 76_800_000 - 60, ..nearly_due(game) };
    let [whole, stopped, _] =
        [("cpu", &[60][..]), ("cpu", &[3, 20, 60]), ("cpu:0,1", &[60])].map(|(device, stops)| {
            let folder = tempfile::tempdir().unwrap();
            let call = |&games: &u64| train(game, &job_from(&parent, folder.path(), device, games));
            let notes: String = stops.iter().map(call).collect();
            assert_eq!(notes.matches("32 simulations").count(), 1, "{notes}");
            newest(folder.path())
        });
    assert_eq!(whole, stopped);
}

#[test]
fn growth_that_pays_is_kept_with_the_same_score_however_the_run_is_stopped() {
    let game = &ConnectFour::default();
    let parent = &nearly_due(game);
    let games = parent.age / 12;
    let [whole, stopped] = [usize::MAX, 1000].map(|first_patience| {
        let folder = tempfile::tempdir().unwrap();
        let mut job = job_from(parent, folder.path(), "cpu", games);
        job.machine = Machine::new("cpu", Some(2)).unwrap();
        let mut notes = Vec::new();
        let mut calls = 0;
        while calls == 0 || newest(folder.path()).description.games < games {
            // Each call goes a little further, so that the longest piece of work is sure to fit in the end.
            let patience = first_patience.saturating_add(200 * calls);
            let looks = AtomicUsize::new(0);
            let stop = || looks.fetch_add(1, Ordering::Relaxed) >= patience;
            job.run(game, &stop, &mut |event| notes.push(format!("{event:?}"))).unwrap();
            calls += 1;
        }
        assert_eq!(calls > 3, first_patience < usize::MAX);
        notes.retain(|note| note.contains("the one before it"));
        assert!(notes.len() == 1 && notes[0].contains("keeping it"), "{notes:?}");
        (notes, newest(folder.path()))
    });
    assert_eq!(whole.1.weights.architecture.channels, 16);
    assert_eq!(whole, stopped);
}

/// Search solves this board, so no network can be stronger than another.
#[test]
fn growth_that_does_not_pay_is_taken_back_and_not_tried_again_at_once() {
    let game = &clobber("clobber:3x4");
    let parent = &nearly_due(game);
    for device in ["cpu", "cpu:0,1"] {
        let folder = tempfile::tempdir().unwrap();
        let run = folder.path();
        let mut notes = String::new();
        let mut games = 0;
        while !notes.contains("going back") {
            assert!(!notes.contains("keeping it"), "{notes}");
            games += 500;
            notes += &train(game, &job_from(parent, run, device, games));
        }
        notes += &train(game, &job_from(parent, run, device, games + 100));
        assert_eq!(notes.matches("growing the network").count(), 1, "{notes}");
        assert_eq!(size(run), "1 block of 2");
        let changes = Lineage::of(&RunFolder::open(run).unwrap()).unwrap().changes;
        let sizes: Vec<_> = changes.iter().map(|change| change.to.as_str()).collect();
        assert_eq!(sizes, ["1 block of 16", "1 block of 2"]);
        assert!(changes[0].trial_score.is_some_and(|score| score <= 0.5), "{changes:?}");
        assert_eq!(changes[1].trial_score, None);
    }
}

#[test]
fn the_network_before_a_growth_outlasts_thinning() {
    let game = &ConnectFour::default();
    let folder = tempfile::tempdir().unwrap();
    let mut job = job_from(&nearly_due(game), folder.path(), "cpu", 0);
    job.overrides.assignments.push("run.save_seconds=0".into());
    job.from.as_mut().unwrap().checkpoint.age -= 200;
    job.games = Some(80);
    train(game, &job);
    let run = RunFolder::open(folder.path()).unwrap();
    let steps = run.numbers(Series::Checkpoints).unwrap();
    let channels = |step| {
        let checkpoint = run.read_checkpoint(step, &mut drop).unwrap().unwrap();
        checkpoint.weights.architecture.channels
    };
    let counters: serde_json::Value = run.saved_counters().unwrap().unwrap();
    let before = counters["trial"]["step"].as_u64().unwrap();
    assert!(steps.len() < *steps.last().unwrap() as usize / 2, "{steps:?}");
    assert!(before > 0 && channels(before) == 2);
    assert!(steps.iter().filter(|&&step| step > before).all(|&step| channels(step) == 16));
}

#[test]
fn growth_that_is_turned_off_in_the_file_leaves_the_network_as_it_is() {
    let game = &clobber("clobber:3x4");
    let folder = tempfile::tempdir().unwrap();
    let run = folder.path();
    let parent = &nearly_due(game);
    train(game, &job_from(parent, run, "cpu", 200));
    let config = RunFolder::open(run).unwrap().config();
    let text = std::fs::read_to_string(&config).unwrap();
    assert!(text.contains("channels = 2\n"), "{text}");
    std::fs::write(config, text.replace("network = true", "network = false")).unwrap();
    let notes = train(game, &job(run, "cpu", Some(parent.age / 2), ""));
    assert!(newest(run).age > 2 * parent.age && !notes.contains("the one before it"), "{notes}");
    assert_eq!(size(run), "1 block of 16");
}

#[test]
fn a_size_that_the_user_gives_does_not_grow() {
    let game = &clobber("clobber:4x4");
    let folder = tempfile::tempdir().unwrap();
    let mut job = job(folder.path(), "cpu", Some(100), &format!("{SMALL} network.channels=24"));
    job.from = Some(Parent::of_checkpoint(Checkpoint { age: 1 << 40, ..nearly_due(game) }));
    assert!(!train(game, &job).contains("simulations"));
    assert!(newest(folder.path()).description.step > 0);
    assert_eq!(size(folder.path()), "1 block of 24");
}
