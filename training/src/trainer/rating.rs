//! When the live rating is updated, and with how much of the run's time.

use anyhow::Result;
use sparring_arena::Stop;
use sparring_games::Game;
use sparring_selfplay::Record;

use super::{Trainer, TrainingEvent};
use crate::strength::{Background, Budget, Measured};

/// In seconds: in lockstep, rating pauses training, and must not hold up the next save.
const LONGEST_RATING: f64 = 15.0;
const LAST_BENCHMARKS: f64 = 1.0;

#[derive(Default)]
pub struct Rating {
    /// There has been a save since the last update.
    pub is_stale: bool,
    /// What a rating game is thought to cost, once there is something to go by.
    seconds_per_game: Option<f64>,
    background: Option<Background>,
}

impl Rating {
    /// A first guess, from the speed of self-play.
    pub fn estimate_cost(&mut self, games: &[Record], moves_per_second: f64) {
        let plies: usize = games.iter().map(|record| record.actions.len()).sum();
        if plies > 0 {
            let per_game = plies as f64 / games.len() as f64 / moves_per_second;
            self.seconds_per_game.get_or_insert(2.0 * per_game);
        }
    }
}

impl<G: Game> Trainer<'_, G> {
    /// Updates the rating, if that is due. In a pipeline the games are played beside everything else.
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
        let precision = self.arithmetic.float();
        if !self.strength.is_worth(budget) {
            return Ok(());
        }
        if self.job.machine.is_pipelined() {
            self.rating.background =
                Some(Background::start(self.strength.clone(), budget, precision)?);
        } else {
            let measured = self.strength.update(budget, precision, &self.pool, self.stop)?;
            self.take_measured(measured);
        }
        Ok(())
    }

    /// Measures the last checkpoint of a call against the opponent and on the puzzles, whatever is left of their share.
    pub(super) fn run_last_benchmarks(&mut self, stop: Stop<'_>) -> Result<()> {
        self.rating.background = None;
        let budget = Budget {
            rating_seconds: 0.0,
            benchmark_seconds: LAST_BENCHMARKS,
            seconds_per_game: self.rating.seconds_per_game.unwrap_or(f64::INFINITY),
        };
        let measured = self.strength.update(budget, self.arithmetic.float(), &self.pool, stop)?;
        self.take_measured(measured);
        Ok(())
    }

    fn take_measured(&mut self, measured: Measured) {
        self.counters.rating_seconds += measured.spent.rating_seconds;
        self.counters.benchmark_seconds += measured.spent.benchmark_seconds;
        self.rating.seconds_per_game = Some(measured.spent.seconds_per_game);
        self.journal.standing.update(measured.standing);
        measured
            .warnings
            .into_iter()
            .for_each(|text| self.journal.tell(TrainingEvent::Warning(text)));
    }
}
