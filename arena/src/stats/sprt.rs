use std::str::FromStr;

use serde::Serialize;
use sparring_errors::{BadInput, refuse};

use super::{Pentanomial, expected_score};

const MAX_ELO: f64 = 1000.0;

/// A sequential test between two Elo differences, wrong at most 5% of the time at either.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sprt {
    pub elo0: f64,
    pub elo1: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Verdict {
    /// The difference is `elo0` or less.
    H0,
    /// The difference is `elo1` or more.
    H1,
}

impl Sprt {
    /// The log-likelihood ratio at which the test ends: ln(0.95 / 0.05).
    pub const BOUND: f64 = 2.944_439;

    pub fn log_likelihood_ratio(self, pairs: &Pentanomial) -> f64 {
        pairs.cost(expected_score(self.elo0)) - pairs.cost(expected_score(self.elo1))
    }

    pub fn verdict(self, pairs: &Pentanomial) -> Option<Verdict> {
        let ratio = self.log_likelihood_ratio(pairs);
        (ratio.abs() >= Self::BOUND).then_some(if ratio > 0.0 { Verdict::H1 } else { Verdict::H0 })
    }
}

impl FromStr for Sprt {
    type Err = BadInput;

    fn from_str(text: &str) -> Result<Self, BadInput> {
        let elo = |text: &str| text.trim().parse::<f64>().ok().filter(|elo| elo.abs() <= MAX_ELO);
        match text.split_once(',').map(|(elo0, elo1)| (elo(elo0), elo(elo1))) {
            Some((Some(elo0), Some(elo1))) if elo0 < elo1 => Ok(Self { elo0, elo1 }),
            _ => {
                refuse!("expected ELO0,ELO1 with ELO0 < ELO1, both within ±{MAX_ELO}, such as 0,20")
            }
        }
    }
}
