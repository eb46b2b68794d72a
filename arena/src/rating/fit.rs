//! The Bradley-Terry model, fitted by Newton's method.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::LN_10;

use nalgebra::{DMatrix, DVector};

use super::Meeting;
use crate::stats::Elo;

pub(super) const ANCHOR: &str = "random";
const ELO_PER_LOGIT: f64 = 400.0 / LN_10;
/// Each two players that met get this many extra draws, so that a clean sweep has a finite rating.
const VIRTUAL_DRAWS: f64 = 0.5;
/// A player's virtual draws add up to at most this, or many opponents would shrink the whole scale.
const MOST_VIRTUAL_DRAWS: f64 = 2.0;
/// These are the inverse variances of a Gaussian prior around 0. It holds the anchor there, and very
/// loosely everyone else, so that there always is one solution.
const ANCHOR_PRECISION: f64 = 1e8;
const PRIOR_PRECISION: f64 = 1e-4;
const MOST_ITERATIONS: usize = 100;

pub struct Ratings {
    indices: HashMap<String, usize>,
    logits: DVector<f64>,
    covariance: DMatrix<f64>,
}

impl Ratings {
    pub fn fit(meetings: &[Meeting]) -> Self {
        let mut indices = HashMap::from([(ANCHOR.to_owned(), 0)]);
        let mut sides = Vec::new();
        // For each two players, this holds their games and the points of the one with the lower index.
        let mut totals = BTreeMap::new();
        for Meeting { players, pairs } in meetings {
            let [a, b] = players.each_ref().map(|player| {
                let next = indices.len();
                *indices.entry(player.identity.clone()).or_insert(next)
            });
            sides.push([a, b]);
            let (games, points) = totals.entry([a.min(b), a.max(b)]).or_insert((0.0, 0.0));
            let played = 2.0 * pairs.count() as f64;
            *games += played;
            *points += played * if a < b { pairs.score() } else { 1.0 - pairs.score() };
        }
        let mut opponents = vec![0.0_f64; indices.len()];
        totals.keys().flatten().for_each(|&player| opponents[player] += 1.0);
        for (&[a, b], (games, points)) in &mut totals {
            let draws = VIRTUAL_DRAWS.min(MOST_VIRTUAL_DRAWS / opponents[a].max(opponents[b]));
            *games += draws;
            *points += draws / 2.0;
        }
        let (logits, inverse) = maximise_likelihood(indices.len(), &totals);

        // Draws and paired openings make scores vary less than independent wins and losses would.
        let mut observed = 1.0;
        let mut modelled = 1.0;
        for (Meeting { pairs, .. }, [a, b]) in meetings.iter().zip(sides) {
            let chance = logistic(logits[a] - logits[b]);
            observed += pairs.scores().map(|(score, n)| n * (score - chance).powi(2)).sum::<f64>();
            modelled += pairs.count() as f64 * chance * (1.0 - chance) / 2.0;
        }
        Self { indices, logits, covariance: inverse * (observed / modelled) }
    }

    /// Returns the rating against `random`, or `None` for a player without games.
    pub fn of(&self, identity: &str) -> Option<Elo> {
        self.difference(identity, ANCHOR)
    }

    /// A difference is often far more certain than either rating, since the two share much of their error.
    pub fn difference(&self, first: &str, second: &str) -> Option<Elo> {
        self.difference_of_means(&[first], &[second])
    }

    /// The mean rating of the `first` players, less that of the `second`.
    pub fn difference_of_means(&self, first: &[&str], second: &[&str]) -> Option<Elo> {
        let mut weights = Vec::new();
        for (group, sign) in [(first, 1.0), (second, -1.0)] {
            group.first()?;
            for identity in group {
                weights.push((*self.indices.get(*identity)?, sign / group.len() as f64));
            }
        }
        let elo = weights.iter().map(|&(a, weight)| weight * self.logits[a]).sum::<f64>();
        let elo = elo * ELO_PER_LOGIT;
        let row = |&(a, first): &(usize, f64)| -> f64 {
            weights.iter().map(|&(b, second)| first * second * self.covariance[(a, b)]).sum()
        };
        let variance: f64 = weights.iter().map(row).sum();
        let half_width = 1.96 * variance.max(0.0).sqrt() * ELO_PER_LOGIT;
        Some(Elo { elo, low: elo - half_width, high: elo + half_width })
    }
}

fn logistic(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// The strengths, and the inverse of the likelihood's curvature there.
fn maximise_likelihood(
    players: usize,
    totals: &BTreeMap<[usize; 2], (f64, f64)>,
) -> (DVector<f64>, DMatrix<f64>) {
    let prior =
        DVector::from_fn(players, |i, _| if i == 0 { ANCHOR_PRECISION } else { PRIOR_PRECISION });
    let mut logits = DVector::zeros(players);
    let mut factored = None;
    for _ in 0..MOST_ITERATIONS {
        let mut slope = -prior.component_mul(&logits);
        let mut curvature = DMatrix::from_diagonal(&prior);
        for (&[a, b], &(games, points)) in totals {
            let chance = logistic(logits[a] - logits[b]);
            let weight = games * chance * (1.0 - chance);
            for (own, other, sign) in [(a, b, 1.0), (b, a, -1.0)] {
                slope[own] += sign * (points - games * chance);
                curvature[(own, own)] += weight;
                curvature[(own, other)] -= weight;
            }
        }
        let Some(factors) = curvature.cholesky() else { break };
        let step = factors.solve(&slope);
        factored = Some(factors);
        // Far from the optimum a full step can overshoot.
        let stretch = totals.keys().map(|&[a, b]| (step[a] - step[b]).abs()).fold(1.0, f64::max);
        logits += &step / stretch;
        if step.amax() < 1e-6 {
            break;
        }
    }
    (logits, factored.map_or_else(|| DMatrix::zeros(players, players), |factors| factors.inverse()))
}
