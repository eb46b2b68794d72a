//! Gathers what goes into a row of metrics.

use std::time::Instant;

use anyhow::Result;
use sparring_backend::{Backend, StepStatistics};
use sparring_metrics::{Activity, Phase, Row};
use sparring_network::Folded;
use sparring_search::{Evaluator, Stop};

use super::Trainer;
use super::journal::Journal;
use crate::held_out::HeldOut;

/// The most of a call's time that goes into the held-out losses.
const HELD_OUT_SHARE: f64 = 0.005;

impl Trainer<'_> {
    pub(super) fn timed(
        &mut self,
        activity: Activity,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let began = Instant::now();
        work(self)?;
        self.journal.meter.add_time(activity, began.elapsed());
        Ok(())
    }

    /// Returns the phase before self-play that the run is in, if any, and the share of it that is done.
    pub(super) fn phase(&self) -> Option<(Phase, f64)> {
        let done = self.counters.positions_distilled;
        let left = self.counters.positions_to_distil;
        if left > 0 {
            return Some((Phase::Teacher, done as f64 / (done + left) as f64));
        }
        let Some(imported) = &self.imported else {
            // A run that was stopped on the small board has a row from there.
            return (self.counters.small_board_games > 0)
                .then_some((Phase::SmallBoard, self.journal.progress));
        };
        Some((Phase::Imported, imported.read as f64 / imported.total.max(1) as f64))
    }

    /// Tries the network on games that it has not learned from, once for each row: those that wait
    /// for the replay buffer, or the imported ones that are held out.
    pub(super) fn measure_held_out(&mut self) -> Result<()> {
        let records: Vec<_> = match &self.imported {
            Some(imported) => imported.held_out.iter().collect(),
            None => self.waiting.iter().collect(),
        };
        let Journal { held_out, held_out_seconds, began, .. } = &self.journal;
        let is_affordable = *held_out_seconds <= HELD_OUT_SHARE * began.elapsed().as_secs_f64();
        if held_out.is_some()
            || !is_affordable
            || records.is_empty()
            || self.job.machine.is_simulated()
        {
            return Ok(());
        }
        let began = Instant::now();
        self.journal.held_out = HeldOut::measure(
            &*self.selfplay.game,
            &mut *self.evaluator_on(&*self.selfplay.compute.cpu)?,
            self.learner.architecture.size(),
            &records,
            self.settings.training.td_lambda,
        )?;
        self.journal.held_out_seconds += began.elapsed().as_secs_f64();
        Ok(())
    }

    pub(super) fn measure_accuracy(&mut self) -> Result<()> {
        let Some(imported) = &self.imported else { return Ok(()) };
        let mut network = self.evaluator_on(&*self.selfplay.compute.backend)?;
        self.journal.held_out_accuracy = imported.accuracy(&*self.selfplay.game, &mut *network)?;
        if let Some(accuracy) = self.journal.held_out_accuracy {
            self.journal.note(format!("move accuracy on held-out games: {:.1}%", 100.0 * accuracy));
        }
        Ok(())
    }

    /// Returns an evaluator of the EMA weights, which self-play uses.
    fn evaluator_on(&self, backend: &dyn Backend) -> Result<Box<dyn Evaluator>> {
        backend.evaluators(Folded::new(&self.learner.ema_weights()?).into())(&self.encoding)
    }

    /// Unlike `self.stop`, `interrupted` ignores the time limit.
    pub(super) fn measure_at_the_end(&mut self, interrupted: Stop<'_>) -> Result<()> {
        self.measure_accuracy()?;
        if self.rating.live.has_benchmarks() && !interrupted() {
            self.without_saving_on_error(Self::save)?;
            self.timed(Activity::Rating, |trainer| trainer.run_last_benchmarks(interrupted))?;
        }
        self.write_metrics()
    }

    pub(super) fn write_metrics(&mut self) -> Result<()> {
        if self.imported.is_some() {
            self.measure_held_out()?;
        }
        let mut row = self.journal.next_row(self.phase());
        self.describe(&mut row)?;
        self.journal.write(&row)
    }

    /// Fills in the totals, and what training has done since the last row.
    fn describe(&mut self, row: &mut Row) -> Result<()> {
        let Self { counters, settings, learner, .. } = self;
        if !settings.data.is_empty() {
            row.imported_games = Some(counters.imported_games);
            row.imported_positions = Some(counters.imported_positions);
        }
        row.games = counters.games;
        row.positions = counters.positions;
        row.steps = learner.steps;
        row.learning_rate = learner.learning_rate();
        row.simulations = Some(self.selfplay.config.simulations.into());
        row.window = settings.replay.window(counters.age()) as u64;
        if let Some(StepStatistics { losses, gradient_norm }) = learner.take_statistics()? {
            let [policy, value, margin, move_values] = losses;
            row.policy_loss = Some(policy);
            row.value_loss = Some(value);
            row.margin_loss = (self.encoding.shape.max_margin > 0).then_some(margin);
            row.move_value_loss = settings.network.move_value_head.then_some(move_values);
            row.gradient_norm = Some(gradient_norm);
        }
        if let Some(accounts) = self.source.accounts() {
            let active = accounts.active(row.seconds);
            let ages: Vec<_> = active.map(|(_, worker)| worker.weights_age_seconds).collect();
            row.workers = Some(ages.len());
            row.weights_age_seconds = ages.into_iter().reduce(f64::max);
        }
        Ok(())
    }
}
