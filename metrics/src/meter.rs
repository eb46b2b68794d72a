use std::time::Duration;

use sparring_games::Side;
use sparring_records::Record;
use sparring_search::Counts;

use crate::Row;

/// A rate over fewer seconds than this says little, because games end in bursts.
const SHORTEST_INTERVAL: f64 = 3.0;

/// What the training thread spends its time on. In a pipeline, self-play is the wait for games.
#[derive(Clone, Copy, Debug)]
pub enum Activity {
    SelfPlay,
    Training,
    Rating,
    Saving,
}

/// Adds up what happens between two rows of metrics.
#[derive(Debug, Default)]
pub struct Meter {
    positions: Rate,
    evaluations: Rate,
    sums: Sums,
}

#[derive(Debug, Default)]
struct Sums {
    counts: Counts,
    /// The seconds are indexed by [`Activity`].
    seconds: [f64; 4],
    /// The time for which an inference server had a batch.
    inference: Duration,
    games: u64,
    plies: u64,
    positions: u64,
    proved: u64,
    decided: u64,
    white_wins: u64,
    margins: u64,
}

/// A count and its seconds, for the interval under way and for the last that gave a rate of its own.
#[derive(Debug, Default)]
struct Rate {
    current: (f64, f64),
    previous: (f64, f64),
}

impl Rate {
    /// An interval that is short, or in which nothing was finished, is taken together with the one before.
    fn read(&mut self, interval: f64) -> f64 {
        self.current.1 += interval;
        if self.current.0 > 0.0 && self.current.1 >= SHORTEST_INTERVAL {
            self.previous = std::mem::take(&mut self.current);
        }
        (self.previous.0 + self.current.0) / (self.previous.1 + self.current.1).max(1e-6)
    }
}

impl Meter {
    /// Returns a meter for a resumed run, whose rates start from those of `row`.
    pub fn after(row: &Row) -> Self {
        let rate = |rate: f64| {
            let seconds = if rate > 0.0 { SHORTEST_INTERVAL } else { 0.0 };
            Rate { previous: (rate * seconds, seconds), ..Rate::default() }
        };
        let positions = rate(row.positions_per_second);
        let evaluations = rate(row.evals_per_second);
        Self { positions, evaluations, sums: Sums::default() }
    }

    /// Forgets the earlier intervals' rates, for when the run enters another phase.
    pub fn forget_rates(&mut self) {
        for rate in [&mut self.positions, &mut self.evaluations] {
            rate.previous = (0.0, 0.0);
            rate.current.1 = 0.0;
        }
    }

    pub fn add_search(&mut self, counts: Counts) {
        self.evaluations.current.0 += counts.evaluations as f64;
        self.sums.counts += counts;
    }

    /// Counts the positions of any game that enters the replay buffer, imported or not.
    pub fn add_positions(&mut self, positions: usize) {
        self.positions.current.0 += positions as f64;
    }

    pub fn add_time(&mut self, activity: Activity, time: Duration) {
        self.sums.seconds[activity as usize] += time.as_secs_f64();
    }

    pub fn add_inference(&mut self, time: Duration) {
        self.sums.inference += time;
    }

    /// Counts a game of self-play.
    pub fn add_game(&mut self, record: &Record) {
        let sums = &mut self.sums;
        let winner = record.outcome.and_then(|outcome| outcome.winner);
        let searches = record.targets.iter().filter_map(|target| target.search);
        sums.games += 1;
        sums.positions += record.targets.len() as u64;
        sums.proved += searches.filter(|search| search.proved).count() as u64;
        sums.plies += record.actions.len() as u64;
        sums.decided += u64::from(winner.is_some());
        sums.white_wins += u64::from(winner == Some(Side::White));
        sums.margins += record.outcome.map_or(0, |outcome| outcome.margin.into());
    }

    /// The rates and means over the last `seconds`.
    pub fn read(&mut self, seconds: f64, has_margins: bool) -> Row {
        let sums = std::mem::take(&mut self.sums);
        let share = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        let Counts { evaluations, cache_hits, .. } = sums.counts;
        let draws = sums.games - sums.decided;
        let is_busy = sums.seconds[..2].iter().any(|&spent| spent > 0.0);
        let [selfplay_time_share, training_time_share, rating_time_share, saving_time_share] =
            sums.seconds.map(|spent| is_busy.then(|| (spent / seconds).min(1.0)));
        // Training mostly overlaps inference, by an unknown amount, so the larger share is a lower bound.
        let inference_share = (sums.inference.as_secs_f64() / seconds).min(1.0);
        let device_busy = inference_share.max(training_time_share.unwrap_or(0.0));
        Row {
            device_busy: (!sums.inference.is_zero()).then_some(device_busy),
            positions_per_second: self.positions.read(seconds),
            evals_per_second: self.evaluations.read(seconds),
            cache_hit_rate: share(cache_hits, cache_hits + evaluations),
            game_length: share(sums.plies, sums.games),
            first_player_score: share(2 * sums.white_wins + draws, 2 * sums.games),
            draw_share: share(draws, sums.games),
            mean_margin: share(sums.margins, sums.games).filter(|_| has_margins),
            proved_share: share(sums.proved, sums.positions),
            selfplay_time_share,
            training_time_share,
            rating_time_share,
            saving_time_share,
            ..Row::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_or_short_interval_is_taken_with_the_one_before() {
        let mut meter = Meter::default();
        let intervals = [(0, 4.0), (800, 4.0), (0, 2.0), (400, 2.0), (1, 0.01)];
        let rates = intervals.map(|(positions, seconds)| {
            meter.add_positions(positions);
            meter.read(seconds, false).positions_per_second
        });
        assert_eq!(rates, [0.0, 100.0, 80.0, 100.0, 100.0]);
        let fields = meter.read(1.0, false).fields().unwrap();
        assert!(
            fields.contains_key("positions_per_second") && !fields.contains_key("evals_per_second")
        );
    }
}
