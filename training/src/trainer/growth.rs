//! Raises the network's size and the simulations while a run goes on.

use anyhow::Result;
use sparring_backend::Snapshot;

use super::Trainer;
use crate::Config;

impl Trainer<'_> {
    /// Does what the run's age has made due. Self-play starts again when games are next wanted.
    pub(super) fn grow(&mut self) -> Result<()> {
        let age = self.counters.age();
        let shape = &self.selfplay.game.shape();
        let config = self.settings.selfplay_at(age, shape);
        if config != self.selfplay.config {
            self.selfplay.config = config;
            self.leave_the_devices()?;
            let simulations = config.simulations;
            self.journal.note(format!("searching {simulations} simulations a move from now on"));
        }
        let old = self.learner.architecture;
        let new = self.settings.architecture_at(age, shape, old);
        if new == old {
            return Ok(());
        }
        let grown = Config { network: new, ..self.settings.clone() };
        if let Err(error) = grown.check_memory(&self.job.machine, shape, self.job.node()) {
            self.settings.growth.network = false;
            self.journal.warn(format!("not growing the network to {new}: {error}"));
            return Ok(());
        }
        self.leave_the_devices()?;
        self.journal.note(format!("growing the network from {old} to {new}"));
        self.train_from(&self.learner.snapshot()?.grown(new, grown.seed))
    }

    pub(super) fn train_from(&mut self, snapshot: &Snapshot) -> Result<()> {
        let compute = &self.selfplay.compute;
        let settings = self.settings.training;
        self.learner =
            compute.backend.learner(&self.encoding, snapshot, settings, compute.pool.clone())?;
        Ok(())
    }

    /// Stops self-play and rating, since testing a GPU's fast paths needs the devices to be idle.
    fn leave_the_devices(&mut self) -> Result<()> {
        self.rating.restart();
        self.source.pause(self.selfplay.config)
    }
}
