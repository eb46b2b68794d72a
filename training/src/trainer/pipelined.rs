//! Games from self-play that goes on beside training.
//!
//! Games are only taken when training owes no step, and self-play pauses when too many wait. That
//! holds the ratio of samples to positions.

use std::time::Instant;

use anyhow::Result;
use sparring_games::Game;
use sparring_selfplay::Played;

use super::{Trainer, TrainingEvent};
use crate::actors::{Actors, PATIENCE, Servers};
use crate::state::Pending;

pub struct Pipelined<G: Game> {
    pub actors: Actors<G>,
    /// The run's step and positions when the weights were last swapped.
    loaded_at: (u64, u64),
    began: Instant,
    moves: u64,
}

impl<G: Game> Pipelined<G> {
    /// What a save must hold.
    pub fn added_to(&self, pending: &Pending) -> Pending {
        let Played { finished, unfinished, .. } = self.actors.pipeline.snapshot();
        Pending { finished: pending.finished.iter().cloned().chain(finished).collect(), unfinished }
    }
}

impl<G: Game> Trainer<'_, G> {
    /// Renews self-play's weights if that is due, and takes the games that wait, or waits a moment.
    pub(super) fn take_from_pipeline(&mut self) -> Result<()> {
        let Some(Pipelined { actors, loaded_at, began, moves }) = &mut self.pipelined else {
            return self.start_pipeline();
        };
        let (step, positions) = (self.learner.steps(), self.counters.positions);
        let interval = actors.keep_pace(positions);
        if step > loaded_at.0 && positions >= loaded_at.1 + interval {
            actors.load(&self.learner.ema_weights()?, step)?;
            *loaded_at = (step, positions);
        }
        let played = actors.pipeline.take(PATIENCE)?;
        *moves += played.moves;
        self.rating.estimate_cost(&played.finished, *moves as f64 / began.elapsed().as_secs_f64());
        self.accept(played);
        Ok(())
    }

    pub(super) fn start_pipeline(&mut self) -> Result<()> {
        let Self { game, job, calibration, .. } = self;
        let servers =
            Servers::start(*game, &job.machine, *calibration, &self.learner.ema_weights()?)?;
        servers
            .verdicts
            .iter()
            .for_each(|verdict| self.journal.tell(TrainingEvent::Note(verdict.to_string())));
        let (starts, pool, seed) = (self.starts.clone(), self.pool.clone(), self.generation_seed());
        // The next call must not open the same games.
        self.counters.generations += 1;
        let unfinished = std::mem::take(&mut self.pending.unfinished);
        let actors = Actors::new(self.game, servers, self.selfplay, starts, pool, unfinished, seed);
        actors.pipeline.set_network_step(self.learner.steps());
        self.pipelined = Some(Pipelined {
            actors,
            loaded_at: (self.learner.steps(), self.counters.positions),
            began: Instant::now(),
            moves: 0,
        });
        Ok(())
    }

    pub(super) fn stop_pipeline(&mut self) -> Result<()> {
        if let Some(pipelined) = self.pipelined.take() {
            self.accept(pipelined.actors.pipeline.stop()?);
        }
        Ok(())
    }
}
