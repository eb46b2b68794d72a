//! Finds out whether the network has levelled off, and whether growing it has paid.
//!
//! Both are matches against an earlier checkpoint, which searches further if it is smaller and so faster. Speed is
//! reckoned from the weights and not by a clock, so that a seeded run repeats.

use anyhow::Result;
use rand::Rng;
use sparring_arena::{Brain, Limit, Network, Player};
use sparring_backend::Snapshot;
use sparring_games::random;
use sparring_metrics::Activity;
use sparring_network::{Architecture, Weights};

use super::Trainer;
use crate::settings::WEIGHTS_OF_SEARCH;
use crate::state::Trial;

/// A trial ends when the run is so many times as old as at its start.
const TRIAL_AGE: f64 = 1.5;
/// After a growth that was taken back, the next waits until the run is so many times as old.
const RETRY_AGE: u64 = 2;
/// A network that scores more against its earlier self gains over 50 Elo in a doubling of its age.
const STILL_GAINING: f64 = 0.54;
/// The match is played in short rounds, so that the run can be saved and stopped between them.
const ROUND_GAMES_PER_THREAD: u64 = 8;

#[derive(Clone, Copy)]
struct Match {
    games: u64,
    /// The simulations of the newer network.
    simulations: u32,
}

impl Match {
    const OF_A_GROWTH: Self = Self { games: 400, simulations: 64 };
    /// The gain to be seen is small, so the same work is spread over more games.
    const OF_ONE_SIZE: Self = Self { games: 1600, simulations: 16 };

    /// How far `network` searches against the `newer` one.
    ///
    /// A doubling of the search is worth more in these quick games than under a real clock, and a grown network has
    /// yet to fill its new weights. So the faster network gets only the square root of its advantage in speed.
    fn simulations_of(self, network: Architecture, newer: Architecture) -> u32 {
        let work = |network: Architecture| (network.size() + WEIGHTS_OF_SEARCH) as f64;
        (f64::from(self.simulations) * (work(newer) / work(network)).sqrt()).round() as u32
    }
}

impl Trial {
    /// Begins a trial after this `step`, at this `age`.
    pub(super) fn begin(step: u64, age: u64) -> Self {
        Self { step, end_age: (TRIAL_AGE * age as f64) as u64, games: 0, points: 0.0 }
    }

    fn score(self) -> f64 {
        self.points / self.games as f64
    }

    fn result(self) -> String {
        format!("{:.1}% in {} games", 100.0 * self.score(), self.games)
    }
}

impl Trainer<'_> {
    /// Plays the rest of the match against the checkpoint of this `step`, and gives the verdict, unless the run is
    /// stopped first.
    pub(super) fn judge_trial(&mut self, step: u64) -> Result<()> {
        let warn = &mut |warning| self.journal.warn(warning);
        let Some(earlier) = self.saves.run.read_checkpoint(step, warn)? else {
            self.journal.warn(format!(
                "ending the network's trial, since its opponent of step {step} is lost"
            ));
            self.counters.trial = None;
            return Ok(());
        };
        let has_grown = earlier.weights.architecture != self.learner.architecture;
        let terms = if has_grown { Match::OF_A_GROWTH } else { Match::OF_ONE_SIZE };
        while let Some(trial) = self.counters.trial.filter(|trial| trial.games < terms.games) {
            if (self.stop)() {
                return Ok(());
            }
            let play = |trainer: &mut Self| trainer.play_round(trial, terms, &earlier.weights);
            self.without_saving_on_error(|trainer| trainer.timed(Activity::Rating, play))?;
            self.do_periodic_work()?;
        }
        let Some(trial) = self.counters.trial.take() else { return Ok(()) };
        if has_grown {
            self.without_saving_on_error(|trainer| trainer.judge_growth(trial, earlier.weights))
        } else {
            self.judge_progress(trial);
            Ok(())
        }
    }

    /// A round that is stopped does not count, and is played again on resuming.
    fn play_round(&mut self, mut trial: Trial, terms: Match, earlier: &Weights) -> Result<()> {
        // A match needs the whole thread pool.
        self.leave_the_devices()?;
        let newer = self.learner.ema_weights()?;
        let compute = &self.selfplay.compute;
        let player = |weights: &Weights| {
            let network = Network::of_weights(self.selfplay.game.name(), weights);
            let simulations = terms.simulations_of(weights.architecture, newer.architecture);
            let brain = Brain::Network(network.on(&*compute.backend));
            Player::new(&weights.architecture.to_string(), brain, Limit::Count(simulations))
        };
        let players = [&player(&newer), &player(earlier)];
        let seed = random::stream(self.settings.seed, "trial", &[trial.step, trial.games]).random();
        let games = ROUND_GAMES_PER_THREAD * self.job.machine.threads as u64;
        let tally = self.rating.live.venue.play(players, games, seed, &compute.pool, self.stop)?;
        if !(self.stop)() {
            trial.games += games;
            trial.points += tally.points();
            self.counters.trial = Some(trial);
        }
        Ok(())
    }

    fn judge_progress(&mut self, trial: Trial) {
        let result =
            format!("the network scores {} against itself at step {}", trial.result(), trial.step);
        if trial.score() > STILL_GAINING {
            self.journal.note(format!("{result}; it still gains, and keeps its size"));
        } else {
            self.journal.note(format!("{result}; it has levelled off"));
            self.counters.levelled_off = Some(self.learner.architecture);
        }
    }

    fn judge_growth(&mut self, trial: Trial, smaller: Weights) -> Result<()> {
        self.counters.lineage.note_trial(trial.score());
        let result =
            format!("the grown network scores {} against the one before it", trial.result());
        if trial.score() > 0.5 {
            self.journal.note(format!("{result}; keeping it"));
            return Ok(());
        }
        self.journal.note(format!("{result}; going back to {}", smaller.architecture));
        self.counters.retry_age = RETRY_AGE.saturating_mul(self.counters.age());
        let Snapshot { steps, schedule, .. } = self.learner.snapshot()?;
        self.change_size(&Snapshot { steps, schedule, ..Snapshot::fresh(smaller) }.restarted())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use sparring_checkpoints::{Checkpoint, Description};
    use sparring_games::{ConnectFour, Crazyhouse, Game};

    use super::*;
    use crate::{GrowthSettings, Machine, Parent, TrainingJob};

    #[test]
    fn a_network_of_a_quarter_of_the_work_searches_twice_as_far() {
        let [smaller, grown] =
            [16, 64].map(|blocks| Architecture::new(&Crazyhouse.shape(), blocks, 512));
        assert_eq!(Match::OF_A_GROWTH.simulations_of(grown, grown), 64);
        assert!(Match::OF_A_GROWTH.simulations_of(smaller, grown).abs_diff(128) <= 2);
    }

    /// A trial of so large a network lasts for millions of positions, so this test plays only its last round.
    #[test]
    fn a_large_network_grows_only_once_it_has_levelled_off() {
        let game = ConnectFour::default();
        let first = Architecture::new(&game.shape(), 6, 32);
        let description = Description { game: game.name(), step: 0, games: 0, positions: 0 };
        let untrained = Checkpoint::new(description, Weights::initial(first, 1));
        let age = GrowthSettings::due_age(2 * first.size(), &game.shape());
        let parent = Checkpoint { age, is_finished: true, ..untrained };
        let folder = tempfile::tempdir().unwrap();
        let mut job = TrainingJob::new(folder.path(), Machine::new("cpu", Some(1)).unwrap());
        job.from = Some(Parent::of_checkpoint(parent));
        let tell = &mut |_: crate::TrainingEvent<'_>| {};
        let mut trainer = Trainer::open(&game, &job, Instant::now(), &|| false, tell).unwrap();
        let size = trainer.learner.size;

        trainer.begin_trial_if_due().unwrap();
        assert_eq!(trainer.counters.trial, None, "a finished parent is no fair opponent");
        trainer.counters.positions = age;

        for score in [0.56, 0.56, 0.52] {
            trainer.begin_trial_if_due().unwrap();
            assert_eq!(trainer.learner.size, size);
            let games = Match::OF_ONE_SIZE.games - 1;
            let trial = trainer.counters.trial.as_mut().unwrap();
            trial.games = games;
            trial.points = score * games as f64;
            trainer.judge_trial(0).unwrap();
            assert_eq!(trainer.counters.trial, None);
        }
        trainer.begin_trial_if_due().unwrap();
        assert!(trainer.learner.size > size && trainer.counters.trial.is_some());
    }
}
