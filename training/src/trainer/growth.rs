//! Raises the network's size and the simulations while a run goes on.

use anyhow::Result;
use sparring_backend::{Backend, Learner, Snapshot};

use super::Trainer;
use crate::Config;

impl Trainer<'_> {
    /// Does what the run's age has made due. Self-play starts again when games are next wanted.
    pub(super) fn grow(&mut self) -> Result<()> {
        let age = self.counters.age();
        let shape = &self.selfplay.game.shape();
        let config = self.settings.selfplay_at(age, shape);
        if config != self.selfplay.config {
            let before = std::mem::replace(&mut self.selfplay.config, config).simulations;
            self.leave_the_devices()?;
            let simulations = config.simulations;
            let seconds = self.journal.seconds();
            self.counters.lineage.note(seconds, "selfplay.simulations", before, simulations);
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
        self.counters.lineage.note(self.journal.seconds(), "network", old, new);
        let snapshot = self.learner.snapshot()?.grown(new, grown.seed);
        self.train_from(&snapshot)
    }

    /// Goes on with another network, for which the devices are calibrated and their fast paths tried afresh.
    pub(super) fn train_from(&mut self, snapshot: &Snapshot) -> Result<()> {
        if self.selfplay.compute.is_pipelined {
            self.free_the_device(snapshot)?;
            let machine = &self.job.machine;
            let calibration = machine.calibrate(&self.encoding, &snapshot.ema_weights())?;
            self.selfplay.compute = self.settings.run.compute(machine, calibration)?;
            self.source.pause(&self.selfplay)?;
        }
        self.learner = self.learner_on(&*self.selfplay.compute.backend, snapshot)?;
        self.learner.fast_paths.iter().for_each(|verdict| self.journal.note(verdict.to_string()));
        Ok(())
    }

    /// Replaces the learner by one on the CPU, so that the device has its memory back for another.
    pub(super) fn free_the_device(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.learner = self.learner_on(&*self.selfplay.compute.cpu, snapshot)?;
        Ok(())
    }

    fn learner_on(&self, backend: &dyn Backend, snapshot: &Snapshot) -> Result<Learner> {
        let pool = self.selfplay.compute.pool.clone();
        backend.learner(&self.encoding, snapshot, self.settings.training, pool)
    }

    /// Stops self-play and rating, since testing a GPU's fast paths needs the devices to be idle.
    fn leave_the_devices(&mut self) -> Result<()> {
        self.rating.restart();
        self.source.pause(&self.selfplay)
    }
}
