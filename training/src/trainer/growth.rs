//! Raises the network's size and the simulations while a run goes on.

use anyhow::Result;
use sparring_backend::{Backend, Learner, Snapshot};
use sparring_metrics::Activity;

use super::Trainer;
use crate::settings::{growth_costs_speed, next_size};
use crate::state::Trial;
use crate::{Config, GrowthSettings};

impl Trainer<'_> {
    /// Takes the simulations that the run's age has made due. Self-play starts again when games are next wanted.
    pub(super) fn raise_simulations(&mut self) -> Result<()> {
        let config = self.settings.selfplay_at(self.counters.age(), &self.encoding.shape);
        if config == self.selfplay.config {
            return Ok(());
        }
        let before = std::mem::replace(&mut self.selfplay.config, config).simulations;
        self.leave_the_devices()?;
        let simulations = config.simulations;
        let seconds = self.journal.seconds();
        self.counters.lineage.note(seconds, "selfplay.simulations", before, simulations);
        self.journal.note(format!("searching {simulations} simulations a move from now on"));
        Ok(())
    }

    /// Begins a trial, if one is due: of a larger network, or first of whether this one still gains. A step must
    /// follow before the next save, which would otherwise replace the checkpoint that the trial needs.
    pub(super) fn begin_trial_if_due(&mut self) -> Result<()> {
        let age = self.counters.age();
        let shape = &self.encoding.shape;
        let is_waiting = self.counters.trial.is_some() || age < self.counters.retry_age;
        let is_due = age >= GrowthSettings::due_age(self.learner.size, shape);
        if !self.settings.growth.network || is_waiting || !is_due {
            return Ok(());
        }
        let old = self.learner.architecture;
        let Some(new) = next_size(old) else { return Ok(()) };
        if growth_costs_speed(old) && self.counters.levelled_off != Some(old) {
            return self.begin_trial();
        }
        let grown = Config { network: new, ..self.settings.clone() };
        if let Err(error) = grown.check_memory(&self.job.machine, shape, self.job.node()) {
            self.settings.growth.network = false;
            self.journal.warn(format!("not growing the network to {new}: {error}"));
            return Ok(());
        }
        self.begin_trial()?;
        self.journal.note(format!("growing the network from {old} to {new}"));
        let snapshot = self.learner.snapshot()?.grown(new, grown.seed);
        self.change_size(&snapshot)
    }

    /// Saves the network as it is now, to be the opponent at the end of the trial.
    fn begin_trial(&mut self) -> Result<()> {
        self.timed(Activity::Saving, Self::save)?;
        self.counters.trial = Some(Trial::begin(self.learner.steps, self.counters.age()));
        Ok(())
    }

    /// Goes on with a network of another size, and records that.
    pub(super) fn change_size(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.leave_the_devices()?;
        let old = self.learner.architecture;
        let new = snapshot.architecture;
        self.counters.lineage.note(self.journal.seconds(), "network", old, new);
        self.train_from(snapshot)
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
    pub(super) fn leave_the_devices(&mut self) -> Result<()> {
        self.rating.restart();
        self.source.pause(&self.selfplay)
    }
}
