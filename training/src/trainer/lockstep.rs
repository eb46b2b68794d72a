//! Games from self-play that takes turns with training, which makes a run repeatable.

use std::time::Instant;

use anyhow::Result;
use sparring_games::Game;
use sparring_selfplay::{Evaluators, Lockstep};

use super::Trainer;

impl<G: Game> Trainer<'_, G> {
    /// Plays a generation. One that is stopped is dropped whole, and played again on resuming.
    pub(super) fn play_generation(&mut self, selfplay: &mut Lockstep<G>) -> Result<()> {
        let (weights, began) = (self.learner.ema_weights()?, Instant::now());
        let (machine, shape, stop) = (&self.job.machine, self.game.shape(), self.stop);
        let pace = machine.pace(
            &self.settings.selfplay,
            weights.architecture,
            &shape,
            selfplay.parallelism(),
            self.counters.positions,
        );
        let evaluators = machine.lockstep_evaluators(&weights, shape, self.calibration.precision);
        let played = selfplay.play(
            self.generation_seed(),
            pace,
            &self.pending.unfinished,
            &Evaluators { network_step: Some(self.learner.steps()), make: &evaluators },
            stop,
        )?;
        if let Some(played) = played {
            self.rating.estimate_cost(
                &played.finished,
                played.moves as f64 / began.elapsed().as_secs_f64(),
            );
            self.counters.generations += 1;
            self.accept(played);
        }
        Ok(())
    }
}
