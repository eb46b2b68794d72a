//! The learner's and the workers' sides of a folder store, with nothing trained or played. They are
//! driven through the first release's types, so that those stay working too.

#![allow(clippy::unwrap_used, deprecated)]

use std::cell::Cell;
use std::ops::Range;

use sparring_checkpoints::{Architecture, Checkpoint, Description, Weights};
use sparring_cluster::{
    Accounts, BatchName, Brief, GameBatch, Intake, Standing, Store, StoreSettings, Uplink,
};
use sparring_games::{Clobber, Game};
use sparring_selfplay::{GameRecord, Settings, Starts};
use tempfile::TempDir;

const STANDING: Standing = Standing {
    step: 0,
    seconds: 1000.0,
    games: 500,
    positions: 5000,
    window: 800,
    games_in_hand: 0,
    is_importing: false,
};

fn game() -> Clobber<1> {
    Clobber::new("clobber".parse().unwrap())
}

fn checkpoint(step: u64) -> Checkpoint {
    let architecture = Architecture::new(&game().shape(), 1, 1);
    let description = Description { game: game().name(), step, games: 0, positions: 0 };
    Checkpoint {
        description,
        weights: Weights { architecture, values: vec![0.0; architecture.size()] },
    }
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
    let (selfplay, settings) = (Settings::for_game(&game().shape()), StoreSettings::default());
    let brief = Brief::new(accounts.run.clone(), &game(), selfplay, settings, &Starts::Random);
    Intake::open(store(folder), brief, accounts)
}

impl Learner {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { intake: open(&folder, Accounts::default()).unwrap(), folder, warnings: Vec::new() }
    }

    fn upload(&self, games: Range<u64>, change: impl Fn(&mut GameBatch)) -> String {
        let key = BatchName { worker: "w".into(), games: games.clone() }.key();
        let mut batch = GameBatch {
            run: self.intake.accounts.run.clone(),
            key: key.clone(),
            weights_as_of: (STANDING.positions, STANDING.seconds),
            positions_per_second: 1.0,
            records: games.map(|_| GameRecord::default()).collect(),
        };
        change(&mut batch);
        store(&self.folder).put(&key, batch.to_bytes().unwrap()).unwrap();
        key
    }

    fn exchange(&mut self, standing: Standing) {
        let warn = &mut |warning| self.warnings.push(warning);
        self.intake.exchange(standing, || Ok(checkpoint(standing.step)), warn).unwrap();
    }

    /// How many games one look at the store brings.
    fn collect(&mut self) -> usize {
        self.exchange(STANDING);
        let warn = &mut |warning| self.warnings.push(warning);
        self.intake.take(&game(), STANDING, warn).unwrap().len()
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
    let (root, away) = (learner.folder.path().to_owned(), TempDir::new().unwrap());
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

    learner.exchange(STANDING);
    let copy = open(&learner.folder, learner.intake.accounts.clone()).unwrap();
    let mut first = std::mem::replace(&mut learner.intake, copy);
    learner.exchange(STANDING);
    let error = first.exchange(STANDING, || Ok(checkpoint(0)), &mut drop).unwrap_err();
    assert!(error.to_string().contains("another learner"), "{error}");
}

#[test]
fn a_worker_plays_only_for_a_living_learner_that_keeps_up() {
    let mut learner = Learner::new();
    learner.exchange(STANDING);
    let (looks, say) = (Cell::new(0), &mut drop);
    let stop = || looks.replace(looks.get() + 1) % 2 == 1;
    let mut uplink = Uplink::open(store(&learner.folder), "a.b/<c>", &stop, say).unwrap();
    let step = |uplink: &mut Uplink<'_>| {
        looks.set(0);
        uplink.orders().unwrap().map(|orders| orders.checkpoint.description.step)
    };
    assert_eq!(step(&mut uplink), None, "the bulletin may be a dead learner's");
    learner.exchange(Standing { step: 1, ..STANDING });
    assert_eq!(step(&mut uplink), Some(1));

    uplink.upload(vec![GameRecord::default(); 11], 1.0).unwrap();
    learner.exchange(Standing { step: 2, ..STANDING });
    assert_eq!(step(&mut uplink), None, "110 positions wait, which is over an eighth of 800");
    assert_eq!(learner.collect(), 11);
    learner.exchange(Standing { step: 3, ..STANDING });
    assert_eq!(step(&mut uplink), Some(3));
    assert!(learner.intake.accounts.workers.contains_key(&uplink.name));

    learner.exchange(Standing { step: 4, is_importing: true, ..STANDING });
    assert_eq!(step(&mut uplink), None, "imported games come first");
    for (next, damaged) in [(5, "bulletin.json"), (7, "weights.safetensors")] {
        learner.exchange(Standing { step: next, ..STANDING });
        store(&learner.folder).put(damaged, b"{".into()).unwrap();
        assert_eq!(step(&mut uplink), None);
        learner.exchange(Standing { step: next + 1, ..STANDING });
        assert_eq!(step(&mut uplink), Some(next + 1));
    }
}

#[test]
fn a_worker_uploads_what_a_learner_of_version_1_reads() {
    let mut learner = Learner::new();
    learner.exchange(STANDING);
    let selfplay = Settings { result_weight: 0.7, ..Settings::for_game(&game().shape()) };
    let run = learner.intake.accounts.run.clone();
    let old = Brief::new(run, &game(), selfplay, StoreSettings::default(), &Starts::Standard);
    let mut fields = serde_json::to_value(&old).unwrap();
    fields["version"] = 1.into();
    store(&learner.folder).put("brief.json", fields.to_string().into()).unwrap();

    let say = &mut drop;
    let mut uplink = Uplink::open(store(&learner.folder), "w", &|| false, say).unwrap();
    learner.exchange(Standing { step: 1, ..STANDING });
    assert_eq!(uplink.orders().unwrap().unwrap().brief, old);
    uplink.upload(vec![GameRecord::default()], 1.0).unwrap();
    let (key, _) = store(&learner.folder).list("games").unwrap().remove(0);
    assert!(store(&learner.folder).get(&key).unwrap().unwrap().starts_with(b"SPARRINGBTCH\x01"));
    assert_eq!(learner.collect(), 1);
}
