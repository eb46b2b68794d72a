//! A curriculum: a new run on a large board learns on a small one first.
//!
//! Games there are short and cheap to evaluate, fewer of their positions are too early to judge, and no weight
//! depends on the board's size. They are a run of their own in a subfolder, so they resume as any run does.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sparring_backend::{Schedule, Snapshot};
use sparring_metrics::Phase;

use super::Trainer;
use crate::{Config, Environment, GrowthSettings, TrainingEvent, TrainingJob};

/// The games on the small board, for each position of `replay.min_window`.
const GAMES_PER_WINDOW_POSITION: u64 = 3;
/// A run with a time limit spends at most this share of its time there.
const TIME_SHARE: f64 = 0.5;

/// How many games a new run plays on the small board. One that has anything else to learn from plays none.
pub fn games_due(game: &dyn Environment, job: &TrainingJob, settings: &Config) -> u64 {
    let is_alone = job.from.is_none() && job.store.is_none() && settings.data.is_empty();
    let is_due = is_alone && settings.growth.board && game.smaller().is_some();
    if is_due { GAMES_PER_WINDOW_POSITION * settings.replay.min_window as u64 } else { 0 }
}

impl Trainer<'_> {
    /// Plays the games that are due, or goes on with them, and takes over the network.
    pub(super) fn learn_on_small_board(&mut self) -> Result<()> {
        let game = self.selfplay.game.clone();
        let small = &*game.smaller().context("this game has no smaller board")?;
        let small_run = self.saves.run.small_board();
        self.free_the_device(&self.learner.snapshot()?)?;
        let learned = match small_run.read_newest_checkpoint(&mut drop) {
            // A stored run may have begun on another small board. What it learned there is taken as it stands.
            Ok(stored) if stored.description.game != small.name() => stored,
            _ => {
                self.play_small_board(small, small_run.root())?;
                small_run.read_newest_checkpoint(&mut drop)?
            }
        };
        // Nearly all that it has learned carries over, and a young run's learning rate and search would undo that.
        let age = learned.age;
        self.counters.inherited_positions = age;
        let snapshot = Snapshot {
            schedule: Schedule::inherited(
                &self.settings.training,
                age,
                self.settings.replay.window(age),
            ),
            ..Snapshot::fresh(learned.weights)
        };
        self.train_from(&snapshot)?;
        if (self.stop)() {
            return Ok(());
        }
        self.counters.small_board_games = 0;
        self.save()?;
        self.journal.note(format!("going on with {}", game.name()));
        Ok(std::fs::remove_dir_all(small_run.root())?)
    }

    fn play_small_board(&mut self, small: &dyn Environment, folder: &Path) -> Result<()> {
        let Self { job, stop, .. } = *self;
        let mut small_job = TrainingJob::new(folder, job.machine.clone());
        let due = self.counters.small_board_games;
        small_job.games = Some(job.games.map_or(due, |games| games.min(due)));
        // Earlier calls count, so that a run which is stopped and resumed divides its time as any other.
        let spent = Duration::from_secs_f64(self.counters.seconds);
        let allowed = job.time.map(|time| (spent + time).mul_f64(TIME_SHARE));
        small_job.time = allowed.map(|allowed| allowed.saturating_sub(spent));
        let defaults = Config::defaults(small, &job.machine, self.settings.seed);
        // The network trains here as it will by default on the large board, with more weight on the value.
        let Config { training, .. } =
            Config::defaults(&*self.selfplay.game, &job.machine, self.settings.seed);
        let Config { network, replay, mut run, .. } = self.settings.clone();
        run.rating_share = 0.0;
        run.opponent.clear();
        run.puzzles.clear();
        small_job.config = Some(Config {
            network,
            training,
            replay,
            run,
            growth: GrowthSettings::default(),
            ..defaults
        });

        let games = small_job.games.unwrap_or(due).max(1);
        let mut written = Ok(());
        self.journal.note(format!("learning {} first", small.name()));
        small_job.run(small, stop, &mut |event| match event {
            TrainingEvent::Metrics(small_row) if written.is_ok() => {
                let by_time = allowed.map_or(0.0, |time| small_row.seconds / time.as_secs_f64());
                let progress = (small_row.games as f64 / games as f64).max(by_time).min(1.0);
                let mut row = self.journal.next_row(Some((Phase::SmallBoard, progress)));
                row.positions_per_second = small_row.positions_per_second;
                row.evals_per_second = small_row.evals_per_second;
                written = self.journal.write(&row);
            }
            TrainingEvent::Warning(text) => self.journal.warn(text),
            _ => {}
        })?;
        written
    }
}
