//! Raises the network's size and the simulations while a run goes on.

use anyhow::Result;
use sparring_games::Game;

use super::{Trainer, TrainingEvent};
use crate::learner::Learner;

impl<G: Game> Trainer<'_, G> {
    /// Does what the run's age has made due. Self-play starts again when games are next wanted.
    pub(super) fn grow(&mut self) -> Result<()> {
        let (age, shape) = (self.counters.age(), &self.game.shape());
        let selfplay = self.settings.selfplay_at(age, shape);
        if selfplay != self.selfplay {
            self.stop_self_play()?;
            self.selfplay = selfplay;
            self.intake.iter_mut().for_each(|intake| intake.change_selfplay(selfplay));
            let note = format!("searching {} simulations a move from now on", selfplay.simulations);
            self.journal.tell(TrainingEvent::Note(note));
        }
        let old = self.learner.architecture();
        let new = self.settings.architecture_at(age, shape, old);
        if new == old {
            return Ok(());
        }
        let (mut grown, machine) = (self.settings.clone(), &self.job.machine);
        grown.network = new.into();
        if let Err(error) = machine.check_memory(&grown, shape, self.job.node()) {
            self.settings.growth.network = false;
            self.journal
                .tell(TrainingEvent::Warning(format!("not growing the network to {new}: {error}")));
            return Ok(());
        }
        self.stop_self_play()?;
        self.journal.tell(TrainingEvent::Note(format!("growing the network from {old} to {new}")));
        let snapshot = self.learner.snapshot()?.grown(new, grown.seed);
        let pool = self.pool.clone();
        self.learner = Learner::tuned(self.game, &snapshot, &grown, machine, pool)?.0;
        Ok(())
    }

    /// Leaves the device to this thread, which trying a GPU's fast paths needs.
    fn stop_self_play(&mut self) -> Result<()> {
        (self.lockstep, self.rating) = (None, Default::default());
        self.stop_pipeline()
    }
}
