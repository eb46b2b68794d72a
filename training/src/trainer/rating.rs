//! When the live rating is updated, and with how much of the run's time.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use sparring_arena::rating::{self, Budget, LiveRating, Measured};
use sparring_arena::{Limit, Player, Role};
use sparring_checkpoints::RunFolder;
use sparring_formats::text;
use sparring_records::Record;
use sparring_search::Stop;
use sparring_selfplay::Starts;

use super::Trainer;
use super::background::Background;
use crate::{Compute, Environment, RunSettings, TrainingJob};

/// The most seconds that one update may take. In lockstep it pauses training, and so delays saves.
const LONGEST_RATING: f64 = 15.0;
/// The seconds of games against `run.opponent` at the end of a call.
const LAST_BENCHMARKS: f64 = 1.0;

pub struct Rating {
    pub live: Arc<LiveRating>,
    /// Whether there has been a save since the last update.
    pub is_stale: bool,
    /// What a rating game is thought to cost, once there is something to go by.
    seconds_per_game: Option<f64>,
    background: Option<Background>,
}

impl Rating {
    /// Fails if an opponent or puzzles that this call names cannot be loaded. Those from an earlier call may
    /// have been deleted since, which only earns a warning.
    pub fn new(
        game: &dyn Environment,
        job: &TrainingJob,
        run: &RunFolder,
        settings: &RunSettings,
        starts: &Starts,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let mut live = LiveRating {
            run: run.clone(),
            venue: game.venue(starts)?,
            opponent: None,
            puzzles: None,
            has_deadline: !job.machine.is_pipelined(),
        };
        if !settings.opponent.is_empty() {
            let mut load = || {
                let gpu = job.machine.backend_for_players()?;
                let default = Limit::Count(rating::SIMULATIONS);
                let spec = settings.opponent.parse()?;
                let player = Player::load(&spec, Role::Competitor, default, gpu.as_deref(), warn)?;
                live.venue.admit(&player).map(|()| player)
            };
            match load().context("run.opponent") {
                Ok(opponent) => live.opponent = Some(opponent),
                Err(error) if job.gives("run.opponent")? => return Err(error),
                Err(error) => warn(format!("{error:#}; going on without the opponent")),
            }
        }
        let puzzles = Path::new(&settings.puzzles);
        let is_named = job.gives("run.puzzles")?;
        if text::is_standard_input(puzzles) && !is_named {
            warn("the puzzles came from standard input; going on without them".into());
        } else if !settings.puzzles.is_empty() {
            match game.read_puzzles(puzzles, warn) {
                Ok(puzzles) => live.puzzles = Some(puzzles),
                Err(error) if is_named => return Err(error.into()),
                Err(error) => warn(format!("{error}; going on without the puzzles")),
            }
        }
        Ok(Self { live: Arc::new(live), is_stale: false, seconds_per_game: None, background: None })
    }

    /// Abandons the games under way, and forgets what a game costs.
    pub fn restart(&mut self) {
        self.background = None;
        self.seconds_per_game = None;
        self.is_stale = false;
    }

    /// Makes a first estimate of `seconds_per_game` from the speed of self-play.
    pub fn estimate_cost(&mut self, games: &[Record], moves_per_second: f64) {
        let plies: usize = games.iter().map(|record| record.actions.len()).sum();
        if plies > 0 {
            let per_game = plies as f64 / games.len() as f64 / moves_per_second;
            self.seconds_per_game.get_or_insert(2.0 * per_game);
        }
    }
}

impl Trainer<'_> {
    /// Updates the rating, if that is due. A pipeline plays the games on a background thread.
    pub(super) fn rate(&mut self) -> Result<()> {
        if let Some(running) = &mut self.rating.background {
            let Some(measured) = running.poll() else { return Ok(()) };
            self.rating.background = None;
            self.take_measured(measured?);
        }
        if !std::mem::take(&mut self.rating.is_stale) {
            return Ok(());
        }
        let Some(seconds_per_game) = self.rating.seconds_per_game else { return Ok(()) };
        let earned = self.settings.run.rating_share * self.journal.seconds();
        let budget = Budget {
            rating_seconds: (earned - self.counters.rating_seconds).min(LONGEST_RATING),
            benchmark_seconds: (earned - self.counters.benchmark_seconds).min(LONGEST_RATING),
            seconds_per_game,
        };
        let Compute { backend, pool, is_pipelined, .. } = &self.selfplay.compute;
        if !self.rating.live.is_worth(budget) {
            return Ok(());
        }
        if *is_pipelined {
            let compute = self.selfplay.compute.clone();
            self.rating.background =
                Some(Background::start(self.rating.live.clone(), budget, compute)?);
        } else {
            self.take_measured(self.rating.live.update(budget, &**backend, pool, self.stop)?);
        }
        Ok(())
    }

    /// Measures a call's last checkpoint against the opponent and on the puzzles, even over budget.
    pub(super) fn run_last_benchmarks(&mut self, stop: Stop<'_>) -> Result<()> {
        self.rating.background = None;
        let budget = Budget {
            rating_seconds: 0.0,
            benchmark_seconds: LAST_BENCHMARKS,
            seconds_per_game: self.rating.seconds_per_game.unwrap_or(f64::INFINITY),
        };
        let Compute { backend, pool, .. } = &self.selfplay.compute;
        self.take_measured(self.rating.live.update(budget, &**backend, pool, stop)?);
        Ok(())
    }

    fn take_measured(&mut self, measured: Measured) {
        self.counters.rating_seconds += measured.spent.rating_seconds;
        self.counters.benchmark_seconds += measured.spent.benchmark_seconds;
        self.rating.seconds_per_game = Some(measured.spent.seconds_per_game);
        self.journal.update_standing(measured.standing);
        measured.warnings.into_iter().for_each(|text| self.journal.warn(text));
    }
}
