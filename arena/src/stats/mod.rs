//! Elo, its interval and the sequential test, all from the likelihood of game pairs.
//!
//! The two games of an opening are not independent, so a pair is one observation with five
//! possible scores: the pentanomial model. Nothing is assumed about how those are
//! distributed.

mod sprt;

use serde::{Deserialize, Serialize};

pub use self::sprt::{Sprt, Verdict};

/// Half the 95% point of χ² with one degree of freedom.
const INTERVAL_COST: f64 = 1.9207;
const BISECTIONS: usize = 40;

/// An Elo difference with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Elo {
    pub elo: f64,
    #[serde(rename = "elo_low")]
    pub low: f64,
    #[serde(rename = "elo_high")]
    pub high: f64,
}

impl Elo {
    /// Stands for the open end of an interval, as after winning every game.
    pub const UNBOUNDED: f64 = 3000.0;
}

impl std::fmt::Display for Elo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [low, high] = [self.low, self.high]
            .map(|end| if end.abs() == Self::UNBOUNDED { end * f64::INFINITY } else { end });
        write!(f, "{:+.0} ({low:+.0} to {high:+.0})", self.elo)
    }
}

pub fn expected_score(elo: f64) -> f64 {
    1.0 / (1.0 + 10f64.powf(-elo / 400.0))
}

fn elo_of(score: f64) -> f64 {
    (400.0 * (score / (1.0 - score)).log10()).clamp(-Elo::UNBOUNDED, Elo::UNBOUNDED)
}

/// How many pairs of games gave 0, ½, 1, 1½ and 2 points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pentanomial(pub [u64; 5]);

impl Pentanomial {
    pub fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Each possible score per game, with how many pairs had it.
    pub(crate) fn scores(&self) -> impl Iterator<Item = (f64, f64)> {
        (0..).zip(self.0).map(|(quarters, pairs)| (f64::from(quarters) / 4.0, pairs as f64))
    }

    pub fn score(&self) -> f64 {
        let total: f64 = self.scores().map(|(score, pairs)| score * pairs).sum();
        if self.count() == 0 { 0.5 } else { total / self.count() as f64 }
    }

    pub fn elo(&self) -> Elo {
        let score = self.score();
        let edge = |towards: f64| bisect(score, towards, |at| self.cost(at) < INTERVAL_COST);
        // A clean sweep is rated as if a quarter of a point had been dropped.
        let slack = 0.25 / (2 * self.count()).max(1) as f64;
        let [low, high] = [0.0, 1.0].map(|towards| elo_of(edge(towards)));
        Elo { elo: elo_of(score.clamp(slack, 1.0 - slack)).clamp(low, high), low, high }
    }

    /// The log-likelihood given up by insisting that the true score is `mean`: Owen's empirical
    /// likelihood, with room for pair scores that have not been seen.
    fn cost(&self, mean: f64) -> f64 {
        let mean = mean.clamp(1e-12, 1.0 - 1e-12);
        let seen = || self.scores().filter(|&(_, pairs)| pairs > 0.0).map(|(x, n)| (x - mean, n));
        let rises = |tilt: f64| seen().map(|(x, n)| n * x / (1.0 + tilt * x)).sum::<f64>() > 0.0;
        let tilt = bisect(-1.0 / (1.0 - mean), 1.0 / mean, rises);
        seen().map(|(x, n)| n * (tilt * x).ln_1p()).sum()
    }
}

/// Where `holds` stops being true on the way from `inside` to `outside`.
fn bisect(mut inside: f64, mut outside: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..BISECTIONS {
        let middle = inside.midpoint(outside);
        *(if holds(middle) { &mut inside } else { &mut outside }) = middle;
    }
    inside.midpoint(outside)
}
