//! The learner's side of the store.
//!
//! A batch is deleted only once two saves hold its games, and the [`Accounts`] in those saves keep
//! it from being taken again. So each game counts once, whoever is killed and when.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sparring_checkpoints::checkpoint::Checkpoint;
use sparring_games::{Game, refuse};
use sparring_selfplay::{Record, SelfPlayConfig};

use crate::notices::{Notice, WEIGHTS, unique_name, unless_damaged};
use crate::store::OutageWatch;
use crate::upload::{FOLDER, MAX_BYTES};
use crate::{Accounts, BatchName, Demand, LearnerStatus, RunConfig, Store, Upload};

/// Between two writes of the status: a young run's weights change fast, and an old one's hardly.
const INTERVAL_SECONDS: (f64, f64) = (0.2, 10.0);
const INTERVAL_SHARE: f64 = 0.003;
/// Workers pause while the games that wait would replace this share of the replay window.
const BACKLOG_SHARE: f64 = 0.125;
/// A learner that has not written its status for so many of its intervals, and seconds, is taken for dead.
const SILENCE: (f64, f64) = (3.0, 4.0);
const BATCHES_AT_ONCE: usize = 32;

/// How far the learner has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    pub step: u64,
    pub seconds: f64,
    pub games: u64,
    pub positions: u64,
    /// The size of the replay window, in positions.
    pub window: u64,
    /// Games taken in and not yet learned from.
    pub games_in_hand: u64,
    /// Imported games come first, and self-play would only go stale meanwhile.
    pub is_importing: bool,
}

pub struct Intake {
    store: Store,
    pub(crate) config: RunConfig,
    /// The learner's name, then a dash and a part of its own.
    call: String,
    pub accounts: Accounts,
    /// As of the last save, and of the one before.
    saved: Accounts,
    fallback: Accounts,
    /// The batches to take next, with their sizes.
    waiting: VecDeque<(BatchName, u64)>,
    /// The keys that the last listing showed after a gap.
    early: HashSet<String>,
    /// The step of the weights in the store, and when they were written.
    published: Option<(u64, Instant)>,
    has_posted: bool,
    /// The store still has the config of an earlier `call`.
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
    #[doc(hidden)]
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
        let (began, silence) = (Instant::now(), SILENCE.0 * interval + SILENCE.1);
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

    /// Gives the name that [`Intake::check_unused`] knows this learner by.
    #[doc(hidden)]
    #[must_use]
    pub fn of_learner(self, learner: &str) -> Self {
        Self { call: format!("{learner}-{}", self.call), ..self }
    }

    /// Claims the store. `accounts` must have been saved, or a kill would orphan it.
    pub fn open(store: Store, config: impl Into<RunConfig>, accounts: Accounts) -> Result<Self> {
        let config = config.into();
        store.put_if_absent(RunConfig::KEY, config.to_bytes()?)?;
        is_claimed(&store, Some(&config.run))?;
        store.put(RunConfig::KEY, config.to_bytes()?)?;
        Ok(Self {
            store,
            config,
            call: unique_name(),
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

    /// Has the workers play by `selfplay` from the next [`Intake::sync`] on. To them it is a new call.
    #[doc(hidden)]
    pub fn change_selfplay(&mut self, selfplay: SelfPlayConfig) {
        let learner = self.call.split('-').next().unwrap_or_default();
        (self.config.selfplay, self.call) = (selfplay, format!("{learner}-{}", unique_name()));
        (self.has_posted, self.has_new_config, self.published) = (false, true, None);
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
        standing: Standing,
        checkpoint: impl FnOnce() -> Result<Checkpoint>,
        warn: &mut dyn FnMut(String),
    ) -> Result<()> {
        // Clearing up comes last, so that a store which forbids it still serves the run.
        let result = self.survey().and_then(|leftovers| {
            self.publish(standing.step, checkpoint)?;
            self.post(self.demand(standing), standing)?;
            self.clear_up(leftovers, standing.seconds, warn)
        });
        self.last_sync = Some(Instant::now());
        self.outages.survive(result, warn).map(drop)
    }

    /// Some of the games that wait, already entered in the accounts.
    pub fn receive<G: Game>(
        &mut self,
        game: &G,
        standing: Standing,
        warn: &mut dyn FnMut(String),
    ) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        if !self.waiting.is_empty() {
            let result = self.take_into(&mut records, game, standing, warn);
            if self.outages.survive(result, warn)?.is_none() {
                self.waiting.clear();
            }
        }
        Ok(records)
    }

    /// To be called when the accounts, and the games they count, are safely on disk.
    pub fn confirm_save(&mut self) {
        self.fallback = std::mem::replace(&mut self.saved, self.accounts.clone());
    }

    /// Tells the workers to end. In an outage they do not hear that, and pause instead.
    pub fn close(mut self, standing: Standing, warn: &mut dyn FnMut(String)) -> Result<()> {
        self.post(Demand::End, standing)?;
        let leftovers = self.survey()?;
        self.clear_up(leftovers, standing.seconds, warn)
    }

    /// Unchanged weights are written again now and then: without them no new step would come.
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

    fn post(&mut self, demand: Demand, standing: Standing) -> Result<()> {
        let last = unless_damaged(LearnerStatus::read(&self.store))?;
        if self.has_posted && last.is_some_and(|status| status.call != self.call) {
            refuse!("another learner, with a copy of this run, now uses {}", self.store.url());
        }
        let Standing { step, positions, seconds, .. } = standing;
        let (call, workers) = (self.call.clone(), self.accounts.active(seconds).count());
        let status = LearnerStatus { call, demand, step, positions, seconds, workers };
        self.store.put(LearnerStatus::KEY, status.to_bytes()?)?;
        self.has_posted = true;
        Ok(())
    }

    fn demand(&self, standing: Standing) -> Demand {
        let in_store: u64 = self.waiting.iter().map(|(name, _)| name.count()).sum();
        let per_game = (standing.positions as f64 / standing.games.max(1) as f64).max(1.0);
        let backlog = (in_store + standing.games_in_hand) as f64 * per_game;
        let is_behind = standing.is_importing || backlog > BACKLOG_SHARE * standing.window as f64;
        if is_behind { Demand::Pause } else { Demand::Play }
    }

    /// Queues the new batches, and returns the keys that have no more use.
    fn survey(&mut self) -> Result<Vec<String>> {
        let (mut leftovers, mut fresh) = (Vec::new(), Vec::new());
        for (key, size) in self.store.list(FOLDER)? {
            match BatchName::parse(&key) {
                Some(name) if !self.accounts.cover(&name) => fresh.push((name, size)),
                Some(name) if !self.fallback.cover(&name) => {}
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

    fn take_into<G: Game>(
        &mut self,
        records: &mut Vec<Record>,
        game: &G,
        standing: Standing,
        warn: &mut dyn FnMut(String),
    ) -> Result<()> {
        let turn: Vec<_> = self.waiting.drain(..self.waiting.len().min(BATCHES_AT_ONCE)).collect();
        let fits = |size: u64| size <= MAX_BYTES as u64;
        let keys: Vec<_> = turn.iter().filter(|t| fits(t.1)).map(|(name, _)| name.key()).collect();
        let mut contents = self.store.get_all(&keys)?.into_iter();
        for (name, size) in turn {
            let bytes = if fits(size) { contents.next().flatten() } else { Some(Vec::new()) };
            let Some(bytes) = bytes.filter(|_| !self.accounts.cover(&name)) else { continue };
            let batch = self.inspect(game, &name, &bytes, standing);
            if let Err(reason) = &batch {
                self.set_aside(&name.key(), &format!("{reason:#}"), warn)?;
            }
            let account = self.accounts.workers.entry(name.worker.clone()).or_default();
            (account.games, account.heard_at) = (name.games.end, standing.seconds);
            let Ok(batch) = batch else {
                self.accounts.games_set_aside += name.count();
                continue;
            };
            account.positions_per_second = batch.positions_per_second;
            account.weights_age_seconds = (standing.seconds - batch.weights_as_of.1).max(0.0);
            self.accounts.games_taken += name.count();
            records.extend(batch.records);
        }
        Ok(())
    }

    /// Fails with the reason for setting the batch aside.
    fn inspect<G: Game>(
        &self,
        game: &G,
        name: &BatchName,
        bytes: &[u8],
        standing: Standing,
    ) -> Result<Upload> {
        let key = name.key();
        let batch = Upload::parse(bytes, &key)?;
        ensure!(batch.run == self.config.run, "{key} is from another run");
        let (positions, seconds) = batch.weights_as_of;
        let is_sound = batch.key == key
            && batch.records.len() as u64 == name.count()
            && (seconds + batch.positions_per_second).is_finite()
            && batch.records.iter().all(|record| record.replay(game).is_ok());
        ensure!(is_sound, "{key} does not hold the games that it names");
        // Time alone makes nothing stale: in an outage the run does not move on.
        let is_stale = standing.positions.saturating_sub(positions) > standing.window
            && standing.seconds - seconds > self.config.store.stale_seconds;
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
    match RunConfig::read(store)? {
        Some(config) if Some(&*config.run) != run => refuse!(
            "the store {} belongs to another run of {}; resume that run, or give a new store",
            store.url(),
            config.game
        ),
        config => Ok(config.is_some()),
    }
}
