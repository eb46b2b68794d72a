//! Finds out whether growing the network has paid, and takes the growth back if it has not.
//!
//! The grown network trains for a while, and then plays the one that it grew from, which searches further
//! because it is faster. Speed is reckoned from the weights and not by a clock, so that a seeded run repeats.

use anyhow::Result;
use rand::Rng;
use sparring_arena::{Brain, Limit, Network, Player};
use sparring_backend::Snapshot;
use sparring_games::random;
use sparring_metrics::Activity;
use sparring_network::{Architecture, Weights};

use super::Trainer;
use crate::state::Trial;

/// A trial ends when the run is so many times as old as at its start.
const TRIAL_AGE: f64 = 1.5;
/// After a trial that failed, the next waits until the run is so many times as old.
const RETRY_AGE: u64 = 2;
const GAMES: u64 = 400;
/// The match is played in short rounds, so that the run can be saved and stopped between them.
const ROUND_GAMES_PER_THREAD: u64 = 8;
const SIMULATIONS: u32 = 64;
/// The rules, the search and the solver take about as long for a simulation as this many weights do.
const WEIGHTS_OF_SEARCH: usize = 75_000;

impl Trial {
    /// Begins the trial of a network that grows after this `step`, at this `age`.
    pub(super) fn begin(step: u64, age: u64) -> Self {
        Self { step, end_age: (TRIAL_AGE * age as f64) as u64, games: 0, points: 0.0 }
    }
}

impl Trainer<'_> {
    /// Plays the rest of the match against the checkpoint of this `step`, and gives the verdict, unless the run is
    /// stopped first.
    pub(super) fn judge_growth(&mut self, step: u64) -> Result<()> {
        let warn = &mut |warning| self.journal.warn(warning);
        let Some(smaller) = self.saves.run.read_checkpoint(step, warn)? else {
            self.journal.warn("keeping the grown network, since the one before it is lost".into());
            self.counters.trial = None;
            return Ok(());
        };
        while let Some(trial) = self.counters.trial.filter(|_| !(self.stop)()) {
            if trial.games >= GAMES {
                return self
                    .without_saving_on_error(|trainer| trainer.end_trial(trial, smaller.weights));
            }
            self.without_saving_on_error(|trainer| {
                trainer
                    .timed(Activity::Rating, |trainer| trainer.play_round(trial, &smaller.weights))
            })?;
            self.do_periodic_work()?;
        }
        Ok(())
    }

    /// A round that is stopped does not count, and is played again on resuming.
    fn play_round(&mut self, mut trial: Trial, smaller: &Weights) -> Result<()> {
        // A match needs the whole thread pool.
        self.leave_the_devices()?;
        let grown = self.learner.ema_weights()?;
        let compute = &self.selfplay.compute;
        let player = |weights: &Weights| {
            let network = Network::of_weights(self.selfplay.game.name(), weights);
            let simulations = simulations(weights.architecture, grown.architecture);
            let brain = Brain::Network(network.on(&*compute.backend));
            Player::new(&weights.architecture.to_string(), brain, Limit::Count(simulations))
        };
        let players = [&player(&grown), &player(smaller)];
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

    fn end_trial(&mut self, trial: Trial, smaller: Weights) -> Result<()> {
        self.counters.trial = None;
        let score = trial.points / trial.games as f64;
        self.counters.lineage.note_trial(score);
        let result = format!(
            "the grown network scores {:.1}% in {} games against the one before it",
            100.0 * score,
            trial.games
        );
        if score > 0.5 {
            self.journal.note(format!("{result}; keeping it"));
            return Ok(());
        }
        self.journal.note(format!("{result}; going back to {}", smaller.architecture));
        self.counters.retry_age = RETRY_AGE.saturating_mul(self.counters.age());
        let Snapshot { steps, schedule, .. } = self.learner.snapshot()?;
        self.change_size(&Snapshot { steps, schedule, ..Snapshot::fresh(smaller) }.restarted())
    }
}

/// How far `network` searches in a match against the `grown` one.
///
/// A doubling of the search is worth more in these quick games than under a real clock, and a grown network has
/// yet to fill its new weights. So the faster network gets only the square root of its advantage in speed.
fn simulations(network: Architecture, grown: Architecture) -> u32 {
    let work = |network: Architecture| (network.size() + WEIGHTS_OF_SEARCH) as f64;
    (f64::from(SIMULATIONS) * (work(grown) / work(network)).sqrt()).round() as u32
}

#[cfg(test)]
mod tests {
    use sparring_games::{Crazyhouse, Game};

    use super::*;

    #[test]
    fn a_network_of_a_quarter_of_the_work_searches_twice_as_far() {
        let [smaller, grown] =
            [16, 64].map(|blocks| Architecture::new(&Crazyhouse.shape(), blocks, 512));
        assert_eq!(simulations(grown, grown), 64);
        assert!(simulations(smaller, grown).abs_diff(128) <= 2);
    }
}
