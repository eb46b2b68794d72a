//! Games from workers, through a store.

use std::time::Duration;

use anyhow::Result;
use sparring_cluster::Standing;
use sparring_games::Game;

use super::{Trainer, TrainingEvent};

/// An idle learner looks for Ctrl-C this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

impl<G: Game> Trainer<'_, G> {
    /// Takes in the next games that wait, or waits a moment for some.
    pub(super) fn collect(&mut self) -> Result<()> {
        let standing = self.standing();
        let Some(intake) = &mut self.intake else { return Ok(()) };
        let warn = &mut |warning| self.journal.tell(TrainingEvent::Warning(warning));
        let games = intake.receive(self.game, standing, warn)?;
        if games.is_empty() {
            std::thread::sleep(intake.due_in(standing.seconds).min(LONGEST_SLEEP));
            return Ok(());
        }
        let rates = intake.accounts.active(standing.seconds).map(|(_, a)| a.positions_per_second);
        let fastest = rates.fold(1.0, f64::max);
        self.rating.estimate_cost(&games, fastest);
        self.pending.finished.extend(games);
        Ok(())
    }

    /// Keeps in touch with the workers, if there are any and it is time to.
    pub(super) fn exchange(&mut self) -> Result<()> {
        let standing = self.standing();
        let due = self.intake.as_mut().filter(|intake| intake.due_in(standing.seconds).is_zero());
        let Some(intake) = due else { return Ok(()) };
        let checkpoint = || {
            Ok(self.storage.checkpoint(&self.counters, standing.step, self.learner.ema_weights()?))
        };
        intake
            .sync(standing, checkpoint, &mut |text| self.journal.tell(TrainingEvent::Warning(text)))
    }

    /// After the last save.
    pub(super) fn dismiss_workers(&mut self) {
        let standing = self.standing();
        let warn = &mut |warning| self.journal.tell(TrainingEvent::Warning(warning));
        if let Some(Err(error)) = self.intake.take().map(|intake| intake.close(standing, warn)) {
            warn(format!("{error}; the workers may pause instead of ending"));
        }
    }

    fn standing(&self) -> Standing {
        let replay = self.settings.replay;
        let window = replay.window(self.counters.age());
        Standing {
            step: self.learner.steps(),
            seconds: self.journal.seconds(),
            games: self.counters.games,
            positions: self.counters.positions,
            window: window.max(replay.min_window.min(replay.max_window)) as u64,
            is_importing: self.has_other_games(),
            games_in_hand: self.pending.finished.len() as u64,
        }
    }
}
