//! When the live rating is updated, and with how much of the run's time.

use std::time::Instant;

use anyhow::Result;
use sparring_games::Game;
use sparring_selfplay::Record;

use super::Trainer;
use crate::strength::{BackgroundRating, Strength, affordable_games};

/// In seconds: in lockstep, rating pauses training, and must not hold up the next save.
const LONGEST_RATING: f64 = 15.0;

#[derive(Default)]
pub struct Rating {
    /// There has been a save since the last update.
    pub is_stale: bool,
    /// What a rating game is thought to cost, once there is something to go by.
    seconds_per_game: Option<f64>,
    /// With the time at which it began.
    background: Option<(BackgroundRating, Instant)>,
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
        let Rating { is_stale, seconds_per_game, background } = &mut self.rating;
        if let Some((running, began)) = background {
            let Some(elo) = running.poll() else { return Ok(()) };
            self.counters.rating_seconds += began.elapsed().as_secs_f64() * running.machine_share;
            (self.journal.elo, *background) = (elo?, None);
        }
        let (true, Some(seconds_per_game)) = (std::mem::take(is_stale), seconds_per_game) else {
            return Ok(());
        };
        let earned =
            self.settings.run.rating_share * self.journal.seconds() - self.counters.rating_seconds;
        let seconds = earned.min(LONGEST_RATING);
        let strength = Strength {
            game: self.game.clone(),
            run: self.storage.run.clone(),
            machine: self.job.machine.clone(),
            precision: self.arithmetic.float(),
        };
        if self.job.machine.is_pipelined() {
            let games = affordable_games(seconds, *seconds_per_game);
            if games > 0.0 {
                *background = Some((strength.update_in_background(games)?, Instant::now()));
            }
        } else {
            let began = Instant::now();
            self.journal.elo = strength.update(seconds, seconds_per_game, &self.pool, self.stop)?;
            self.counters.rating_seconds += began.elapsed().as_secs_f64();
        }
        Ok(())
    }
}
