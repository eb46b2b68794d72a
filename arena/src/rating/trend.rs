//! Whether a run still gains strength. Only differences between its own checkpoints count, which
//! are known far better than any rating against `random`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Ledger, Ratings};
use crate::stats::Elo;

/// These are shares of the newest rated step. Checkpoints from `LATE` on are compared with those within
/// `AROUND` of `EARLIER`.
const LATE: f64 = 0.9;
const EARLIER: f64 = 0.6;
const AROUND: f64 = 0.1;
/// The width of a 99.9% interval over that of a 95% one. A run is tested at every save, and against many
/// checkpoints, so a loss at a lower confidence would often be found by chance.
const STRICTNESS: f64 = 1.68;
/// A run is flat if the interval of its gain contains 0 and lies within this many Elo of it.
const FLAT: f64 = 100.0;
/// If at least this share of the pairs of games end level, the openings decide them and the players do not.
/// Equal players who make mistakes share about half to two thirds of them.
const LEVEL_SHARE: f64 = 0.85;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Rising,
    Flat,
    Falling,
    /// Search plays nearly every rating game without a mistake, so they cannot show a better network.
    Hidden,
    /// There are too few games to tell.
    Unknown,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trend {
    pub direction: Direction,
    /// The gain from the step `since` to the newest rated one.
    pub gain: Elo,
    pub since: u64,
}

impl Trend {
    /// Takes `checkpoints` and `ratings` from the `ledger`, and needs at least two checkpoints.
    pub fn of(checkpoints: &[(u64, &str)], ledger: &Ledger, ratings: &Ratings) -> Option<Self> {
        let (&(last, newest), earlier) = checkpoints.split_last()?;
        let share = |step: u64| step as f64 / last as f64;
        let distance = |step: u64| (share(step) - EARLIER).abs();
        let &(since, _) = earlier.iter().min_by(|a, b| distance(a.0).total_cmp(&distance(b.0)))?;
        let those = |is_in: &dyn Fn(u64) -> bool| -> Vec<&str> {
            checkpoints.iter().filter(|rated| is_in(rated.0)).map(|rated| rated.1).collect()
        };
        let gain = ratings.difference_of_means(
            &those(&|step| share(step) >= LATE && step > since),
            &those(&|step| distance(step) <= AROUND || step == since),
        )?;

        let highest = |gain: Elo| gain.elo + STRICTNESS * (gain.high - gain.elo);
        // The clearest loss against a checkpoint from step `first` on.
        let fall = |first: u64| {
            let trends =
                earlier.iter().filter(|rated| rated.0 >= first).filter_map(|&(since, then)| {
                    let gain =
                        ratings.difference(newest, then).filter(|&gain| highest(gain) < 0.0)?;
                    Some(Self { direction: Direction::Falling, gain, since })
                });
            trends.min_by(|a, b| highest(a.gain).total_cmp(&highest(b.gain)))
        };
        let is_hidden = ledger.level_share(&those(&|step| step >= since)) >= LEVEL_SHARE;
        let overall = |direction| Self { direction, gain, since };
        let rise = (gain.low > 0.0).then_some(overall(Direction::Rising));
        Some(fall(since).or(rise).or_else(|| fall(0)).unwrap_or(overall(match gain {
            _ if highest(gain) < 0.0 => Direction::Falling,
            Elo { high: ..0.0, .. } => Direction::Unknown,
            Elo { low, high, .. } if low <= -FLAT || FLAT <= high => Direction::Unknown,
            _ if is_hidden => Direction::Hidden,
            _ => Direction::Flat,
        })))
    }
}
