//! Games from this machine's own self-play.

use std::time::Instant;

use anyhow::{Result, anyhow};
use rand::Rng;
use sparring_games::{Game, random};
use sparring_selfplay::{Generation, SelfPlay};

use super::Trainer;

impl<G: Game> Trainer<'_, G> {
    /// Plays a generation. One that is stopped is dropped whole, and played again on resuming.
    pub(super) fn play(&mut self, selfplay: &mut SelfPlay<G>) -> Result<()> {
        let (weights, began) = (self.learner.averaged()?, Instant::now());
        let seed =
            random::stream(self.settings.seed, "generation", &[self.progress.generations]).random();
        let (machine, shape, stop) = (&self.job.machine, self.game.shape(), self.stop);
        let pace = machine.pace(
            &self.settings.selfplay,
            weights.architecture,
            &shape,
            selfplay.layout(),
            self.progress.positions,
        );
        let lanes = machine.lanes(&weights, shape, self.calibration.precision);
        let unfinished = self.pending.unfinished.clone();
        let mut play = || selfplay.play(seed, pace, &unfinished, &lanes, stop);
        let played = if machine.overlaps() { self.learn_beside(play)? } else { play()? };
        if let Some(Generation { finished, unfinished, moves, counts }) = played {
            self.estimate_rating_cost(&finished, moves as f64 / began.elapsed().as_secs_f64());
            self.progress.generations += 1;
            self.journal.meter.counts += counts;
            self.pending.finished.extend(finished);
            self.pending.unfinished = unfinished;
        }
        Ok(())
    }

    fn learn_beside<T: Send>(&mut self, play: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        std::thread::scope(|scope| {
            let playing = scope.spawn(play);
            self.playing_beside = true;
            let learned = self.learn_until(|_| false);
            self.playing_beside = false;
            learned.and(playing.join().map_err(|_| anyhow!("self-play panicked"))?)
        })
    }
}
