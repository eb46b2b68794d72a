//! Games from self-play that takes turns with training, which makes a run repeatable.

use std::time::Instant;

use anyhow::Result;
use sparring_games::Game;
use sparring_selfplay::{Evaluators, Lockstep};

use super::{Trainer, TrainingEvent};
use crate::machine::Arithmetic;

impl<G: Game> Trainer<'_, G> {
    /// Plays a generation. One that is stopped is dropped whole, and played again on resuming.
    pub(super) fn play_generation(&mut self) -> Result<()> {
        let (weights, seed, began) =
            (self.learner.ema_weights()?, self.generation_seed(), Instant::now());
        let (machine, shape, stop) = (&self.job.machine, self.game.shape(), self.stop);
        let selfplay = self.lockstep.get_or_insert_with(|| {
            let parallelism = machine.parallelism(self.calibration.batch);
            Lockstep::new(
                self.game,
                self.selfplay,
                self.starts.clone(),
                parallelism,
                self.pool.clone(),
            )
        });
        let pace = machine.pace(
            &self.selfplay,
            weights.architecture,
            &shape,
            selfplay.parallelism(),
            self.counters.positions,
        );
        let (evaluators, quantisation) =
            machine.self_play_evaluators(self.game, &weights, self.arithmetic)?;
        if let Arithmetic::QuantisedWhereAccurate(wanted) = self.arithmetic
            && quantisation.is_none()
            && !std::mem::replace(&mut self.quantisation_fell_short, true)
        {
            let note =
                format!("{wanted} is not accurate enough now; playing in f32 whenever that is so");
            self.journal.tell(TrainingEvent::Note(note));
        }
        let played = selfplay.play(
            seed,
            pace,
            &self.pending.unfinished,
            &Evaluators { network_step: Some(self.learner.steps()), make: &|_| evaluators(shape) },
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
