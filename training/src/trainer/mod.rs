//! The training loop.
//!
//! Games enter the replay buffer one at a time, and a training step follows whenever their
//! positions have earned a batch. The weights therefore depend on the sequence of games alone,
//! and the loop can be saved, stopped and resumed between any two of its actions.

mod background;
mod configuration;
mod growth;
mod inheritance;
mod journal;
mod measuring;
mod rating;
mod setup;
mod sizing;
mod small_board;
mod starts;
mod teacher;
mod timed;
mod trial;
mod workers;

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::Result;
use sparring_backend::{Encoding, Learner, Serving};
use sparring_cluster::Progress;
use sparring_metrics::Activity;
use sparring_records::Record;
use sparring_search::{GameFailure, Stop, catch_panic};

use self::journal::Journal;
use self::rating::Rating;
pub use self::timed::{LONGEST_OVERTIME, TimedRun, time_run};
use crate::imported::ImportedGames;
use crate::saves::Saves;
use crate::sources::{GameSource, Request, SelfPlay};
use crate::state::{Counters, Pending};
use crate::{Config, Environment, Replay, TrainingEvent, TrainingJob};

/// The most seconds that a row of metrics waits for a round of playing and learning to end.
const LONGEST_ROUND: f64 = 30.0;

impl TrainingJob {
    /// Trains until a limit is reached or `stop` comes true, and saves.
    pub fn run(
        &self,
        game: &dyn Environment,
        stop: Stop<'_>,
        tell: &mut dyn FnMut(TrainingEvent<'_>),
    ) -> Result<()> {
        let began = Instant::now();
        let is_over = || self.time.is_some_and(|time| began.elapsed() >= time) || stop();
        let mut trainer = Trainer::open(game, self, began, &is_over, tell)?;
        match catch_panic(|| trainer.train()) {
            Ok(()) => trainer.finish(stop),
            Err(error) => Err(trainer.abandon(error)),
        }
    }
}

struct Trainer<'a> {
    job: &'a TrainingJob,
    /// The time limit counts from this moment.
    began: Instant,
    stop: Stop<'a>,
    settings: Config,
    /// The game, the backend, and the search settings at the run's current age.
    selfplay: SelfPlay,
    encoding: Encoding,

    /// Games come from these two first, for as long as they have any.
    imported: Option<ImportedGames>,
    teacher: Option<Box<dyn Serving>>,
    source: Box<dyn GameSource>,
    /// Games that the source has delivered and that have not entered the replay buffer yet.
    waiting: VecDeque<Record>,
    buffer: Box<dyn Replay>,
    learner: Learner,

    counters: Counters,
    /// Whether the state may be saved. It may not during [`Trainer::without_saving_on_error`].
    may_save: bool,
    journal: Journal<'a>,
    rating: Rating,
    /// This field is dropped last, so that the run stays locked until all else has ended.
    saves: Saves,
}

impl Trainer<'_> {
    fn train(&mut self) -> Result<()> {
        while self.learn()? {
            // Rates only make sense over whole rounds of playing and learning.
            if self.journal.is_due(0.0) {
                self.write_metrics()?;
            }
            self.timed(Activity::SelfPlay, Self::get_games)?;
        }
        Ok(())
    }

    /// Learns from the games at hand. Returns whether more are wanted.
    fn learn(&mut self) -> Result<bool> {
        while !(self.stop)() {
            self.without_saving_on_error(Self::raise_simulations)?;
            self.do_periodic_work()?;
            let age = self.counters.age();
            if let Some(trial) = self.counters.trial.filter(|trial| age >= trial.end_age) {
                self.judge_trial(trial.step)?;
            } else if self.counters.samples_owed >= self.settings.training.batch as f64
                && self.buffer.positions() >= self.least_positions()
            {
                self.without_saving_on_error(|trainer| {
                    trainer.begin_trial_if_due()?;
                    trainer.timed(Activity::Training, Self::step)
                })?;
            } else if self.counters.positions_to_distil > 0 {
                self.without_saving_on_error(|trainer| {
                    trainer.timed(Activity::SelfPlay, Self::distil)
                })?;
            } else if self.imported.is_some() {
                self.take_imported_game()?;
            } else if self.job.games.is_some_and(|most| self.counters.games >= most) {
                break;
            } else if self.counters.small_board_games > 0 {
                self.without_saving_on_error(Self::learn_on_small_board)?;
            } else if let Some(record) = self.waiting.pop_front() {
                self.counters.games += 1;
                self.counters.positions += record.targets.len() as u64;
                self.journal.meter.add_game(&record);
                self.take(record)?;
            } else {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn get_games(&mut self) -> Result<()> {
        // A failure of the run's own self-play may mean that the network has diverged.
        self.may_save = self.job.store.is_some();
        let delivery = self.ask_source(|source, request| source.next_games(request))?;
        self.may_save = true;
        self.rating.estimate_cost(&delivery.played.finished, delivery.moves_per_second);
        self.journal.meter.add_search(delivery.played.counts);
        self.journal.meter.add_inference(delivery.inference_time);
        self.waiting.extend(delivery.played.finished);
        self.measure_held_out()
    }

    /// Puts a game into the replay buffer, and counts the samples that it earns.
    fn take(&mut self, record: Record) -> Result<()> {
        self.without_saving_on_error(|trainer| {
            trainer.buffer.add(&record)?;
            trainer.journal.meter.add_positions(record.targets.len());
            let reuse =
                trainer.settings.samples_at(trainer.counters.age(), &trainer.encoding.shape);
            trainer.counters.samples_owed += record.targets.len() as f64 * reuse;
            trainer.saves.add_game(record)
        })
    }

    fn step(&mut self) -> Result<()> {
        let Self { job, settings, buffer, learner, .. } = self;
        if let Some(time) = job.time.filter(|_| job.anneals) {
            let done = self.began.elapsed().div_duration_f64(time);
            learner.rate_share = (1.0 - done).max(0.0);
        }
        let window = settings.replay.window(self.counters.age());
        let micro_batch_size = learner.micro_batch_size();
        learner.step(
            &|count, random| buffer.draw(count, window, settings.training.symmetries, random),
            settings.seed,
        )?;
        self.counters.samples_owed -= settings.training.batch as f64;
        if learner.micro_batch_size() != micro_batch_size {
            let size = learner.micro_batch_size();
            self.journal.warn(format!("out of memory; training on {size} positions at a time"));
        }
        Ok(())
    }

    fn ask_source<T>(&mut self, ask: impl FnOnce(&mut dyn GameSource, &mut Request<'_>) -> T) -> T {
        let replay = self.settings.replay;
        let window = replay.window(self.counters.age());
        let progress = Progress {
            step: self.learner.steps,
            seconds: self.journal.seconds(),
            games: self.counters.games,
            positions: self.counters.positions,
            age: self.counters.age(),
            window: window.max(replay.min_window.min(replay.max_window)) as u64,
            has_other_games: self.has_other_games(),
            games_in_hand: self.waiting.len() as u64,
        };
        let weights = &|| self.learner.ema_weights();
        let mut request = Request {
            progress,
            weights,
            swaps_at_once: false,
            stop: self.stop,
            tell: self.journal.tell,
        };
        ask(&mut *self.source, &mut request)
    }

    /// Whether imported games or a teacher's come before self-play.
    fn has_other_games(&self) -> bool {
        self.imported.is_some() || self.counters.positions_to_distil > 0
    }

    fn take_imported_game(&mut self) -> Result<()> {
        let Some(imported) = &mut self.imported else { return Ok(()) };
        let next = imported.next_game()?;
        self.counters.imported_games = imported.read;
        if let Some(record) = next {
            self.counters.imported_positions += record.targets.len() as u64;
            return self.take(record);
        }
        self.measure_accuracy()?;
        self.write_metrics()?;
        self.imported = None;
        self.counters.import_finished = true;
        let games = self.counters.imported_games;
        self.journal.note(format!("read all {games} imported games; going on by self-play"));
        Ok(())
    }

    fn do_periodic_work(&mut self) -> Result<()> {
        self.ask_source(|source, request| source.keep_in_touch(request))?;
        if self.journal.is_due(if self.has_other_games() { 0.0 } else { LONGEST_ROUND }) {
            self.write_metrics()?;
        }
        if self.saves.last.elapsed().as_secs_f64() >= self.settings.run.save_seconds {
            self.without_saving_on_error(|trainer| trainer.timed(Activity::Saving, Self::save))?;
        }
        self.timed(Activity::Rating, Self::rate)
    }

    /// Does `work` whose failure leaves the state half changed, or may mean that the network has
    /// diverged. The run is not saved after such a failure.
    fn without_saving_on_error(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let before = std::mem::replace(&mut self.may_save, false);
        work(self)?;
        self.may_save = before;
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.counters.seconds = self.journal.seconds();
        self.counters.metrics_bytes = self.journal.log.bytes;
        if let Some(accounts) = self.source.accounts() {
            self.counters.accounts = Some(accounts.clone());
        }
        self.rating.is_stale = true;
        self.source.save(&mut |held| {
            self.counters.generations = held.generations;
            let finished = self.waiting.iter().cloned().chain(held.finished).collect();
            let pending = Pending { finished, unfinished: held.unfinished };
            let snapshot = self.learner.snapshot()?;
            self.saves.save(&mut self.counters, &pending, &snapshot, &self.settings.replay)
        })
    }

    /// Saves the run, if its state is sound, and returns `error`.
    fn abandon(mut self, error: anyhow::Error) -> anyhow::Error {
        // A game fails while it is being asked about a position, which is before anything changes.
        if self.may_save || error.is::<GameFailure>() {
            match self.source.pause(&self.selfplay).and_then(|()| self.save()) {
                Ok(()) => self.journal.note("the run is saved".into()),
                Err(cause) => self.journal.warn(format!("the run cannot be saved: {cause:#}")),
            }
        }
        error
    }

    /// Takes the last measurements and saves. Unlike `self.stop`, `interrupted` ignores the time limit.
    fn finish(mut self, interrupted: Stop<'_>) -> Result<()> {
        self.source.pause(&self.selfplay)?;
        if let Err(error) = self.measure_at_the_end(interrupted) {
            return Err(self.abandon(error));
        }
        self.save()?;
        self.ask_source(|source, request| source.close(request));
        Ok(())
    }
}
