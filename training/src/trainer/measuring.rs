//! Gathers what goes into a row of metrics.

use std::time::Instant;

use anyhow::Result;
use sparring_games::Game;
use sparring_model::Inference;
use sparring_network::Folded;

use super::{Trainer, TrainingEvent};
use crate::metrics::{Activity, HeldOut, Phase, Row};

/// The most of a call's time that goes into the held-out losses.
const HELD_OUT_SHARE: f64 = 0.005;

impl<G: Game> Trainer<'_, G> {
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

    /// What comes before self-play, if the run is still at that, and the share of it that is done.
    pub(super) fn phase(&self) -> Option<(Phase, f64)> {
        let (done, left) = (self.counters.positions_distilled, self.counters.positions_to_distil);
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
            None => self.pending.finished.iter().collect(),
        };
        let journal = &mut self.journal;
        let is_due = journal.held_out.is_none()
            && journal.held_out_seconds <= HELD_OUT_SHARE * journal.began.elapsed().as_secs_f64();
        if is_due && !records.is_empty() && self.job.machine.simulated.is_none() {
            let (began, td_lambda) = (Instant::now(), self.settings.training.td_lambda as f32);
            journal.held_out =
                HeldOut::measure(self.game, &self.learner.ema_weights()?, &records, td_lambda)?;
            journal.held_out_seconds += began.elapsed().as_secs_f64();
        }
        Ok(())
    }

    pub(super) fn measure_accuracy(&mut self) -> Result<()> {
        let Some(imported) = &self.imported else { return Ok(()) };
        let (network, device) =
            (Folded::new(&self.learner.ema_weights()?), self.job.machine.main_device());
        let mut inference =
            Inference::load(&network, self.game.shape(), device, self.calibration.precision)?;
        self.journal.standing.held_out_accuracy = imported.accuracy(self.game, &mut inference)?;
        if let Some(accuracy) = self.journal.standing.held_out_accuracy {
            self.journal.tell(TrainingEvent::Note(format!(
                "move accuracy on held-out games: {:.1}%",
                100.0 * accuracy
            )));
        }
        Ok(())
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
        row.gradient_norm = learner.take_gradient_norm()?;
        if !settings.data.is_empty() {
            row.imported_games = Some(counters.imported_games);
            row.imported_positions = Some(counters.imported_positions);
        }
        let line = &mut row.metrics;
        (line.games, line.positions) = (counters.games, counters.positions);
        (line.steps, line.learning_rate) = (learner.steps(), learner.learning_rate());
        line.window = settings.replay.window(counters.age()) as u64;
        if let Some([policy, value, margin, move_values]) = learner.take_losses()? {
            (line.policy_loss, line.value_loss) = (Some(policy), Some(value));
            line.margin_loss = (self.game.shape().max_margin > 0).then_some(margin);
            line.move_value_loss = settings.network.move_value_head.then_some(move_values);
        }
        if let Some(intake) = &self.intake {
            let active = intake.accounts.active(line.seconds);
            let ages: Vec<_> = active.map(|(_, worker)| worker.weights_age_seconds).collect();
            line.workers = Some(ages.len());
            line.weights_age_seconds = ages.into_iter().reduce(f64::max);
        }
        Ok(())
    }
}
