//! The learner's side of the store.
//!
//! A batch is deleted only once two saves hold its games, and the [`Accounts`] in those saves keep
//! it from being taken again. So each game counts once, whoever is killed and when.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sparring_checkpoints::Checkpoint;
use sparring_errors::refuse;
use sparring_records::Record;
use sparring_selfplay::SelfPlayConfig;

use crate::notices::{Claim, Notice, WEIGHTS, unique_name, unless_damaged};
use crate::store::OutageWatch;
use crate::upload::{FOLDER, MAX_BYTES};
use crate::{Accounts, BatchName, Demand, LearnerStatus, RunConfig, Store, Upload};

/// The status is written at intervals of `INTERVAL_SHARE` of the run's time so far, within these bounds.
const INTERVAL_SECONDS: (f64, f64) = (0.2, 10.0);
const INTERVAL_SHARE: f64 = 0.003;
/// Workers pause while the games that wait would replace this share of the replay window.
const BACKLOG_SHARE: f64 = 0.125;
/// A learner counts as dead after a silence of `SILENCE.0` of its intervals plus `SILENCE.1` seconds.
const SILENCE: (f64, f64) = (3.0, 4.0);
const BATCHES_AT_ONCE: usize = 32;

/// How far the learner has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub step: u64,
    pub seconds: f64,
    pub games: u64,
    pub positions: u64,
    /// The positions that the network has learned from, in this run and before it.
    pub age: u64,
    /// The size of the replay window, in positions.
    pub window: u64,
    /// Games taken in and not yet learned from.
    pub games_in_hand: u64,
    /// Whether imported games or a teacher's come first. Self-play would only go stale meanwhile.
    pub has_other_games: bool,
}

pub struct Intake {
    store: Store,
    config: RunConfig,
    /// The learner's name, then a dash and a part of its own.
    call: String,
    pub accounts: Accounts,
    /// The accounts as of the last save, and as of the one before.
    saved: Accounts,
    fallback: Accounts,
    /// The batches to take next, with their sizes.
    waiting: VecDeque<(BatchName, u64)>,
    /// The keys that the last listing showed after a gap.
    early: HashSet<String>,
    /// The step of the weights in the store, and when they were written.
    published: Option<(u64, Instant)>,
    has_posted: bool,
    /// Whether the store still has the config of an earlier `call`.
    has_new_config: bool,
    last_sync: Option<Instant>,
    outages: OutageWatch,
}

impl Intake {
    /// Refuses a store that belongs to another run than `run`. Nothing is written.
    pub fn check_owner(store: &Store, run: Option<&str>) -> Result<()> {
        let listing = store.list_or_refuse(FOLDER)?;
        let has = |key| anyhow::Ok(store.get(key)?.is_some());
        if !is_claimed(store, run)?
            && (!listing.is_empty() || has(WEIGHTS)? || has(LearnerStatus::KEY)?)
        {
            refuse!("the store {} holds other files; give a new folder or prefix", store.url());
        }
        Ok(())
    }

    /// Refuses a store that a live learner with another name is using. A copy of a run has the run's own
    /// identity, so only time tells. The run's lock rules out a live one of this name.
    pub fn check_unused(
        store: &Store,
        learner: &str,
        stop: &dyn Fn() -> bool,
        say: &mut dyn FnMut(String),
    ) -> Result<()> {
        let read = || unless_damaged(LearnerStatus::read(store));
        let is_other =
            |last: &LearnerStatus| last.demand != Demand::End && !last.call.starts_with(learner);
        let Some(last) = read()?.filter(is_other) else { return Ok(()) };
        let interval =
            (INTERVAL_SHARE * last.seconds).clamp(INTERVAL_SECONDS.0, INTERVAL_SECONDS.1);
        let began = Instant::now();
        let silence = SILENCE.0 * interval + SILENCE.1;
        say(format!("waiting {silence:.0} s to see whether another learner is using the store"));
        while began.elapsed().as_secs_f64() < silence {
            if stop() {
                refuse!("stopped before the store {} was known to be free", store.url());
            }
            std::thread::sleep(Duration::from_secs_f64(INTERVAL_SECONDS.0));
            if read()?.is_some_and(|now| now != last && is_other(&now)) {
                refuse!(
                    "another learner, with a copy of this run, is using {}; stop it, or give a new store",
                    store.url()
                );
            }
        }
        Ok(())
    }

    /// Claims the store. `accounts` must have been saved, or a kill would orphan it. `learner` is
    /// the name that [`Intake::check_unused`] knows this learner by.
    pub fn open(
        store: Store,
        learner: &str,
        config: RunConfig,
        accounts: Accounts,
    ) -> Result<Self> {
        store.put_if_absent(RunConfig::KEY, config.to_bytes()?)?;
        is_claimed(&store, Some(&config.run))?;
        store.put(RunConfig::KEY, config.to_bytes()?)?;
        Ok(Self {
            store,
            config,
            call: format!("{learner}-{}", unique_name()),
            saved: accounts.clone(),
            fallback: accounts.clone(),
            accounts,
            waiting: VecDeque::new(),
            early: HashSet::new(),
            published: None,
            has_posted: false,
            has_new_config: false,
            last_sync: None,
            outages: OutageWatch::default(),
        })
    }

    /// Has the workers play by `selfplay` from the next [`Intake::sync`] on. To them a change is a new call.
    pub fn change_selfplay(&mut self, selfplay: SelfPlayConfig) {
        if selfplay == self.config.selfplay {
            return;
        }
        let learner = self.call.split('-').next().unwrap_or_default();
        self.config.selfplay = selfplay;
        self.call = format!("{learner}-{}", unique_name());
        self.has_posted = false;
        self.has_new_config = true;
        self.published = None;
    }

    /// The time left before the next [`Intake::sync`].
    pub fn due_in(&self, seconds: f64) -> Duration {
        let longest = INTERVAL_SECONDS.1.min(self.config.store.patience_seconds / 4.0);
        let interval = (INTERVAL_SHARE * seconds).max(INTERVAL_SECONDS.0).min(longest);
        let elapsed = self.last_sync.map_or(Duration::MAX, |last| last.elapsed());
        Duration::from_secs_f64(interval).saturating_sub(elapsed)
    }

    /// Looks for new batches, tells the workers how the run stands, and clears up.
    pub fn sync(
        &mut self,
        progress: Progress,
        checkpoint: impl FnOnce() -> Result<Checkpoint>,
        warn: &mut dyn FnMut(String),
    ) -> Result<()> {
        // Clearing up comes last, so that a store which forbids it still serves the run.
        let result = self.survey().and_then(|leftovers| {
            self.publish(progress.step, checkpoint)?;
            self.post(self.demand(progress), progress)?;
            self.clear_up(leftovers, progress.seconds, warn)
        });
        self.last_sync = Some(Instant::now());
        self.outages.survive(result, warn).map(drop)
    }

    /// Returns some of the games that wait, and enters them in the accounts.
    pub fn receive(
        &mut self,
        is_legal: &dyn Fn(&Record) -> bool,
        progress: Progress,
        warn: &mut dyn FnMut(String),
    ) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        if !self.waiting.is_empty() {
            let result = self.take_into(&mut records, is_legal, progress, warn);
            if self.outages.survive(result, warn)?.is_none() {
                self.waiting.clear();
            }
        }
        Ok(records)
    }

    /// Call this once the accounts, and the games that they count, are safely on disk.
    pub fn confirm_save(&mut self) {
        self.fallback = std::mem::replace(&mut self.saved, self.accounts.clone());
    }

    /// Tells the workers to end. In an outage they do not hear that, and pause instead.
    pub fn close(&mut self, progress: Progress, warn: &mut dyn FnMut(String)) -> Result<()> {
        self.post(Demand::End, progress)?;
        let leftovers = self.survey()?;
        self.clear_up(leftovers, progress.seconds, warn)
    }

    /// Writes the weights. Unchanged ones are written again now and then, since their loss would stall the run.
    fn publish(
        &mut self,
        step: u64,
        checkpoint: impl FnOnce() -> Result<Checkpoint>,
    ) -> Result<()> {
        let patience = self.config.store.patience_seconds;
        let is_current =
            |&(known, at): &(u64, Instant)| known == step && at.elapsed().as_secs_f64() < patience;
        if self.published.as_ref().is_some_and(is_current) {
            return Ok(());
        }
        if self.has_new_config || self.published.is_some_and(|(known, _)| known == step) {
            self.store.put(RunConfig::KEY, self.config.to_bytes()?)?;
            self.has_new_config = false;
        }
        self.store.put(WEIGHTS, checkpoint()?.to_bytes()?)?;
        self.published = Some((step, Instant::now()));
        Ok(())
    }

    fn post(&mut self, demand: Demand, progress: Progress) -> Result<()> {
        let last = unless_damaged(LearnerStatus::read(&self.store))?;
        if self.has_posted && last.is_some_and(|status| status.call != self.call) {
            refuse!("another learner, with a copy of this run, now uses {}", self.store.url());
        }
        let Progress { step, positions, seconds, .. } = progress;
        let call = self.call.clone();
        let workers = self.accounts.active(seconds).count();
        let status = LearnerStatus { call, demand, step, positions, seconds, workers };
        self.store.put(LearnerStatus::KEY, status.to_bytes()?)?;
        self.has_posted = true;
        Ok(())
    }

    fn demand(&self, progress: Progress) -> Demand {
        let in_store: u64 = self.waiting.iter().map(|(name, _)| name.count()).sum();
        let per_game = (progress.positions as f64 / progress.games.max(1) as f64).max(1.0);
        let backlog = (in_store + progress.games_in_hand) as f64 * per_game;
        let is_behind =
            progress.has_other_games || backlog > BACKLOG_SHARE * progress.window as f64;
        if is_behind { Demand::Pause } else { Demand::Play }
    }

    /// Queues the new batches, and returns the keys that have no more use.
    fn survey(&mut self) -> Result<Vec<String>> {
        let mut leftovers = Vec::new();
        let mut fresh = Vec::new();
        for (key, size) in self.store.list(FOLDER)? {
            match BatchName::parse(&key) {
                Some(name) if !self.accounts.has_taken(&name) => fresh.push((name, size)),
                Some(name) if !self.fallback.has_taken(&name) => {}
                _ => leftovers.push(key),
            }
        }
        self.queue_in_order(fresh);
        Ok(leftovers)
    }

    fn clear_up(
        &mut self,
        keys: Vec<String>,
        seconds: f64,
        warn: &mut dyn FnMut(String),
    ) -> Result<()> {
        for key in keys.iter().filter(|key| BatchName::parse(key).is_none()) {
            self.set_aside(key, &format!("{key} is not named as a batch"), warn)?;
        }
        self.store.delete(keys)?;
        self.accounts.forget_the_long_gone(seconds);
        Ok(())
    }

    /// A listing may show a batch without the one before it. That one is in the next listing, if
    /// it exists at all, so a gap is only crossed when it has been seen twice.
    fn queue_in_order(&mut self, mut fresh: Vec<(BatchName, u64)>) {
        fresh.sort_by_key(|(name, _)| name.games.start);
        let seen_before = std::mem::take(&mut self.early);
        let mut queued = HashMap::new();
        fresh.retain(|(name, _)| {
            let BatchName { worker, games } = name;
            let next = queued.entry(worker.clone()).or_insert(self.accounts.next_game(worker));
            if games.start > *next && !seen_before.contains(&name.key()) {
                self.early.insert(name.key());
                return false;
            }
            *next = games.end;
            true
        });
        // Every worker's oldest batch comes before any worker's second.
        fresh.sort_by_key(|(name, _)| name.games.start - self.accounts.next_game(&name.worker));
        self.waiting = fresh.into();
    }

    fn take_into(
        &mut self,
        records: &mut Vec<Record>,
        is_legal: &dyn Fn(&Record) -> bool,
        progress: Progress,
        warn: &mut dyn FnMut(String),
    ) -> Result<()> {
        let turn: Vec<_> = self.waiting.drain(..self.waiting.len().min(BATCHES_AT_ONCE)).collect();
        let fits = |size: u64| size <= MAX_BYTES as u64;
        let keys: Vec<_> = turn.iter().filter(|t| fits(t.1)).map(|(name, _)| name.key()).collect();
        let mut contents = self.store.get_all(&keys)?.into_iter();
        for (name, size) in turn {
            let bytes = if fits(size) { contents.next().flatten() } else { Some(Vec::new()) };
            let Some(bytes) = bytes.filter(|_| !self.accounts.has_taken(&name)) else { continue };
            let batch = self.inspect(is_legal, &name, &bytes, progress);
            if let Err(reason) = &batch {
                self.set_aside(&name.key(), &format!("{reason:#}"), warn)?;
            }
            let account = self.accounts.workers.entry(name.worker.clone()).or_default();
            account.games = name.games.end;
            account.heard_at = progress.seconds;
            let Ok(batch) = batch else {
                self.accounts.games_set_aside += name.count();
                continue;
            };
            account.positions_per_second = batch.positions_per_second;
            account.weights_age_seconds = (progress.seconds - batch.weights_as_of.1).max(0.0);
            self.accounts.games_taken += name.count();
            records.extend(batch.records);
        }
        Ok(())
    }

    /// Fails with the reason for setting the batch aside.
    fn inspect(
        &self,
        is_legal: &dyn Fn(&Record) -> bool,
        name: &BatchName,
        bytes: &[u8],
        progress: Progress,
    ) -> Result<Upload> {
        let key = name.key();
        let batch = Upload::parse(bytes, &key)?;
        ensure!(batch.run == self.config.run, "{key} is from another run");
        let (positions, seconds) = batch.weights_as_of;
        let is_sound = batch.key == key
            && batch.records.len() as u64 == name.count()
            && (seconds + batch.positions_per_second).is_finite()
            && batch.records.iter().all(is_legal);
        ensure!(is_sound, "{key} does not hold the games that it names");
        // Time alone makes nothing stale: in an outage the run does not move on.
        let is_stale = progress.positions.saturating_sub(positions) > progress.window
            && progress.seconds - seconds > self.config.store.stale_seconds;
        ensure!(!is_stale, "{key} was played with weights older than the replay window");
        Ok(batch)
    }

    fn set_aside(&self, key: &str, reason: &str, warn: &mut dyn FnMut(String)) -> Result<()> {
        self.store.copy(key, &key.replacen(FOLDER, "set-aside", 1))?;
        warn(format!("{reason}; it goes to set-aside/ in the store"));
        Ok(())
    }
}

/// Whether `run` has claimed the store. A claim by another run is refused.
fn is_claimed(store: &Store, run: Option<&str>) -> Result<bool> {
    match Claim::read(store)? {
        Some(claim) if Some(&*claim.run) != run => refuse!(
            "the store {} belongs to another run of {}; resume that run, or give a new store",
            store.url(),
            claim.game
        ),
        claim => Ok(claim.is_some()),
    }
}
