//! The learner's and the workers' sides of a folder store, with nothing trained or played.

#![allow(clippy::unwrap_used)]

use std::cell::Cell;
use std::ops::Range;

use sparring_checkpoints::{Checkpoint, Description};
use sparring_cluster::{
    Accounts, BatchName, Intake, Progress, RunConfig, Store, StoreSettings, Upload, WorkerClient,
};
use sparring_games::{Clobber, Game};
use sparring_network::{Architecture, Weights};
use sparring_records::Record;
use sparring_selfplay::SelfPlayConfig;
use tempfile::TempDir;

const PROGRESS: Progress = Progress {
    step: 0,
    seconds: 1000.0,
    games: 500,
    positions: 5000,
    age: 5000,
    window: 800,
    games_in_hand: 0,
    has_other_games: false,
};

fn game() -> Clobber<1> {
    Clobber::new("clobber".parse().unwrap())
}

fn checkpoint(step: u64) -> Checkpoint {
    let architecture = Architecture::new(&game().shape(), 1, 1);
    let description = Description { game: game().name(), step, games: 0, positions: 0 };
    Checkpoint::new(description, Weights::initial(architecture, 0))
}

struct Learner {
    folder: TempDir,
    intake: Intake,
    warnings: Vec<String>,
}

fn store(folder: &TempDir) -> Store {
    Store::open(folder.path().to_str().unwrap()).unwrap()
}

fn open(folder: &TempDir, accounts: Accounts) -> anyhow::Result<Intake> {
    let config = RunConfig {
        run: accounts.run.clone(),
        game: game().name(),
        selfplay: SelfPlayConfig::new(&game().shape(), 32),
        store: StoreSettings::default(),
        batch: None,
        precision: None,
        random_starts: true,
        starts: Vec::new(),
    };
    Intake::open(store(folder), "learner", config, accounts)
}

impl Learner {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { intake: open(&folder, Accounts::default()).unwrap(), folder, warnings: Vec::new() }
    }

    fn upload(&self, games: Range<u64>, change: impl Fn(&mut Upload)) -> String {
        let key = BatchName { worker: "w".into(), games: games.clone() }.key();
        let mut batch = Upload {
            run: self.intake.accounts.run.clone(),
            key: key.clone(),
            weights_as_of: (PROGRESS.positions, PROGRESS.seconds),
            positions_per_second: 1.0,
            records: games.map(|_| Record::default()).collect(),
        };
        change(&mut batch);
        store(&self.folder).put(&key, batch.to_bytes().unwrap()).unwrap();
        key
    }

    fn exchange(&mut self, progress: Progress) {
        let warn = &mut |warning| self.warnings.push(warning);
        self.intake.sync(progress, || Ok(checkpoint(progress.step)), warn).unwrap();
    }

    /// How many games one look at the store brings.
    fn collect(&mut self) -> usize {
        self.exchange(PROGRESS);
        let warn = &mut |warning| self.warnings.push(warning);
        self.intake.receive(&|record| record.replay(&game()).is_ok(), PROGRESS, warn).unwrap().len()
    }

    fn count(&self, folder: &str) -> usize {
        store(&self.folder).list(folder).unwrap().len()
    }
}

#[test]
fn a_game_counts_once_whenever_the_learner_is_killed() {
    let mut learner = Learner::new();
    learner.upload(0..3, |_| {});
    assert_eq!((learner.collect(), learner.collect()), (3, 0));
    let saved = learner.intake.accounts.clone();
    learner.upload(3..8, |_| {});
    assert_eq!((learner.collect(), learner.count("games")), (5, 2));

    learner.intake = open(&learner.folder, saved).unwrap();
    assert_eq!((learner.collect(), learner.count("games")), (5, 1));
    for left in [1, 0] {
        learner.intake.confirm_save();
        assert_eq!((learner.collect(), learner.count("games")), (0, left));
    }

    // A request that its worker had given up on arrives after all.
    learner.upload(3..8, |_| {});
    assert_eq!((learner.collect(), learner.count("games")), (0, 0));
    assert_eq!(learner.intake.accounts.games_taken, 8);
}

#[test]
fn a_batch_that_a_listing_missed_is_not_overtaken() {
    let mut learner = Learner::new();
    learner.upload(2..5, |_| {});
    assert_eq!(learner.collect(), 0);
    learner.upload(0..2, |_| {});
    assert_eq!(learner.collect(), 5);
    learner.upload(7..8, |_| {});
    assert_eq!((learner.collect(), learner.collect()), (0, 1), "a real gap blocks the worker");
}

#[test]
fn unusable_batches_are_set_aside_and_counted() {
    let mut learner = Learner::new();
    let damaged = learner.upload(0..1, |_| {});
    store(&learner.folder).put(&damaged, b"SPARRINGBTCH".into()).unwrap();
    learner.upload(1..3, |batch| batch.run = "other".into());
    learner.upload(3..6, |batch| batch.weights_as_of = (0, 0.0));
    learner.upload(6..10, |batch| batch.records[1].actions = vec![0]);
    learner.upload(10..15, |batch| batch.key = damaged.clone());
    // Old in time alone, as after an outage, and in positions alone, as early in a run.
    learner.upload(15..21, |batch| batch.weights_as_of.1 = 0.0);
    learner.upload(21..28, |batch| batch.weights_as_of.0 = 0);
    store(&learner.folder).put("games/my notes 100%.txt", b"hello".into()).unwrap();

    assert_eq!((learner.collect(), learner.intake.accounts.games_set_aside), (13, 15));
    let reasons = ["not named", "damaged", "another run", "older than", "not hold", "not hold"];
    assert_eq!(learner.warnings.len(), reasons.len());
    for (warning, reason) in learner.warnings.iter().zip(reasons) {
        assert!(warning.contains(reason), "{warning}");
    }
    (0..2).for_each(|_| learner.intake.confirm_save());
    assert_eq!((learner.collect(), learner.count("games"), learner.count("set-aside")), (0, 0, 6));
}

#[test]
fn an_outage_is_announced_once_and_loses_nothing() {
    let mut learner = Learner::new();
    learner.upload(0..3, |_| {});
    let root = learner.folder.path().to_owned();
    let away = TempDir::new().unwrap();
    std::fs::rename(&root, away.path().join("store")).unwrap();
    std::fs::write(&root, "").unwrap();
    assert_eq!((learner.collect(), learner.collect()), (0, 0));
    std::fs::remove_file(&root).unwrap();
    std::fs::rename(away.path().join("store"), &root).unwrap();
    assert_eq!(learner.collect(), 3);
    assert!(matches!(&learner.warnings[..], [_, up] if up.contains("works again")));
}

#[test]
fn a_store_serves_one_run_and_one_learner() {
    let mut learner = Learner::new();
    let error = open(&learner.folder, Accounts::default()).err().unwrap();
    assert!(error.to_string().contains("belongs to another run"), "{error}");

    learner.exchange(PROGRESS);
    let copy = open(&learner.folder, learner.intake.accounts.clone()).unwrap();
    let mut first = std::mem::replace(&mut learner.intake, copy);
    learner.exchange(PROGRESS);
    let error = first.sync(PROGRESS, || Ok(checkpoint(0)), &mut drop).unwrap_err();
    assert!(error.to_string().contains("another learner"), "{error}");
}

#[test]
fn a_worker_plays_only_for_a_living_learner_that_keeps_up() {
    let mut learner = Learner::new();
    learner.exchange(PROGRESS);
    let looks = Cell::new(0);
    let say = &mut drop;
    let stop = || looks.replace(looks.get() + 1) % 2 == 1;
    let mut client = WorkerClient::open(store(&learner.folder), "a.b/<c>", &stop, say).unwrap();
    let step = |client: &mut WorkerClient<'_>| {
        looks.set(0);
        client.assignment().unwrap().map(|assignment| assignment.checkpoint.description.step)
    };
    assert_eq!(step(&mut client), None, "the bulletin may be a dead learner's");
    learner.exchange(Progress { step: 1, ..PROGRESS });
    assert_eq!(step(&mut client), Some(1));

    client.upload(vec![Record::default(); 11], 1.0).unwrap();
    learner.exchange(Progress { step: 2, ..PROGRESS });
    assert_eq!(step(&mut client), None, "110 positions wait, which is over an eighth of 800");
    assert_eq!(learner.collect(), 11);
    learner.exchange(Progress { step: 3, ..PROGRESS });
    assert_eq!(step(&mut client), Some(3));
    assert!(learner.intake.accounts.workers.contains_key(&client.name));

    learner.exchange(Progress { step: 4, has_other_games: true, ..PROGRESS });
    assert_eq!(step(&mut client), None, "imported games come first");
    for (next, damaged) in [(5, "bulletin.json"), (7, "weights.safetensors")] {
        learner.exchange(Progress { step: next, ..PROGRESS });
        store(&learner.folder).put(damaged, b"{".into()).unwrap();
        assert_eq!(step(&mut client), None);
        learner.exchange(Progress { step: next + 1, ..PROGRESS });
        assert_eq!(step(&mut client), Some(next + 1));
    }
}

#[test]
fn a_store_of_version_1_is_taken_over_and_its_learner_is_not_played_for() {
    let mut learner = Learner::new();
    learner.exchange(PROGRESS);
    let accounts = learner.intake.accounts.clone();
    let old = serde_json::json!({ "version": 1, "run": accounts.run, "game": game().name() });
    store(&learner.folder).put("brief.json", old.to_string().into()).unwrap();

    let say = &mut drop;
    let mut client = WorkerClient::open(store(&learner.folder), "w", &|| false, say).unwrap();
    learner.exchange(Progress { step: 1, ..PROGRESS });
    let error = client.assignment().err().unwrap();
    assert!(error.to_string().contains("an earlier Sparring; upgrade it"), "{error}");

    assert!(open(&learner.folder, Accounts::default()).is_err());
    learner.intake = open(&learner.folder, accounts).unwrap();
    learner.exchange(Progress { step: 2, ..PROGRESS });
    assert_eq!(client.assignment().unwrap().unwrap().checkpoint.description.step, 2);
}
