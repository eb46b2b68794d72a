//! Games from workers, through a store.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sparring_checkpoints::{Checkpoint, Description};
use sparring_cluster::{Accounts, Intake, Progress};
use sparring_selfplay::Played;

use super::source::{Delivery, GameSource, Held, Request, SelfPlay};
use crate::{Environment, TrainingEvent};

/// An idle learner looks for Ctrl-C this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

pub struct StoreSource {
    pub game: Arc<dyn Environment>,
    pub intake: Intake,
    /// The games that the run's own self-play left unfinished. They resume in a call without a store.
    pub held: Held,
}

impl GameSource for StoreSource {
    fn next_games(&mut self, request: &mut Request<'_>) -> Result<Delivery> {
        let Request { progress, tell, .. } = request;
        let warn = &mut |warning| tell(TrainingEvent::Warning(warning));
        let finished =
            self.intake.receive(&|record| self.game.is_legal(record), *progress, warn)?;
        if finished.is_empty() {
            std::thread::sleep(self.intake.due_in(progress.seconds).min(LONGEST_SLEEP));
        }
        let workers = self.intake.accounts.active(progress.seconds);
        Ok(Delivery {
            played: Played { finished, ..Played::default() },
            moves_per_second: workers.map(|(_, it)| it.positions_per_second).fold(1.0, f64::max),
            ..Delivery::default()
        })
    }

    fn keep_in_touch(&mut self, request: &mut Request<'_>) -> Result<()> {
        let Request { progress, weights, tell, .. } = request;
        let Progress { step, games, positions, age, seconds, .. } = *progress;
        if !self.intake.due_in(seconds).is_zero() {
            return Ok(());
        }
        let description = Description { game: self.game.name(), step, games, positions };
        let checkpoint = || Ok(Checkpoint { age, ..Checkpoint::new(description, weights()?) });
        self.intake.sync(*progress, checkpoint, &mut |text| tell(TrainingEvent::Warning(text)))
    }

    fn pause(&mut self, setup: &SelfPlay) -> Result<()> {
        self.intake.change_selfplay(setup.config);
        Ok(())
    }

    fn save(&mut self, write: &mut dyn FnMut(Held) -> Result<()>) -> Result<()> {
        write(self.held.clone())?;
        self.intake.confirm_save();
        Ok(())
    }

    fn close(&mut self, request: &mut Request<'_>) {
        let warn = &mut |warning| (request.tell)(TrainingEvent::Warning(warning));
        if let Err(error) = self.intake.close(request.progress, warn) {
            warn(format!("{error}; the workers may pause instead of ending"));
        }
    }

    fn accounts(&self) -> Option<&Accounts> {
        Some(&self.intake.accounts)
    }
}
