//! Tunes search parameters by simultaneous perturbation stochastic approximation (SPSA; Spall, 1992).
//!
//! Each round moves every parameter up or down at random, and plays that against the opposite moves. The
//! parameters then step towards the winner. All of this is done on their logarithms, so they stay positive.

use rand::Rng;
use sparring_games::random::Random;
use sparring_search::Parameters;

const TUNED: usize = 3;
/// How far each logarithm is perturbed. Smaller changes than these are lost in the noise of the results.
const PERTURBATION: [f64; TUNED] = [0.4, 0.7, 0.25];
/// No parameter moves further than this factor from its default.
const WIDEST_FACTOR: f64 = 5.0;
/// A lead of one game moves each logarithm by `GAIN / √(games planned)` of its perturbation. Pure noise
/// then moves it equally far in a short tuning and in a long one.
const GAIN: f64 = 0.8;

pub struct Spsa {
    start: Parameters,
    logarithms: [f64; TUNED],
    /// The signs of the round under way.
    signs: [f64; TUNED],
    step: f64,
    /// The logarithms after each round.
    path: Vec<[f64; TUNED]>,
}

fn tuned(parameters: &mut Parameters) -> [&mut f64; TUNED] {
    [&mut parameters.cpuct, &mut parameters.fpu, &mut parameters.policy_temperature]
}

impl Spsa {
    /// Begins at `start`, for about so many `games` in all.
    pub fn new(mut start: Parameters, games: u64) -> Self {
        let logarithms = tuned(&mut start).map(|value| value.ln());
        let step = GAIN / (games as f64).sqrt();
        Self { start, logarithms, signs: [0.0; TUNED], step, path: Vec::new() }
    }

    /// Returns the two sides of the next round.
    pub fn rivals(&mut self, random: &mut Random) -> [Parameters; 2] {
        self.signs = std::array::from_fn(|_| if random.random() { 1.0 } else { -1.0 });
        [1.0, -1.0].map(|side| {
            self.with_logarithms(|at| {
                self.logarithms[at] + side * self.signs[at] * PERTURBATION[at]
            })
        })
    }

    /// Takes the first rival's wins less its losses.
    pub fn learn(&mut self, lead: f64) {
        for (at, logarithm) in self.logarithms.iter_mut().enumerate() {
            *logarithm += self.step * lead * self.signs[at] * PERTURBATION[at];
        }
        self.path.push(self.logarithms);
    }

    /// Returns the mean over the second half of the rounds, which is less noisy than the last one.
    pub fn result(&self) -> Parameters {
        let late = &self.path[self.path.len() / 2..];
        if late.is_empty() {
            return self.start;
        }
        self.with_logarithms(|at| {
            late.iter().map(|round| round[at]).sum::<f64>() / late.len() as f64
        })
    }

    /// The values are rounded to two decimals, for people to read.
    fn with_logarithms(&self, logarithm: impl Fn(usize) -> f64) -> Parameters {
        let mut parameters = self.start;
        for (at, value) in tuned(&mut parameters).into_iter().enumerate() {
            let bounded = logarithm(at).exp().clamp(*value / WIDEST_FACTOR, *value * WIDEST_FACTOR);
            *value = (100.0 * bounded).round() / 100.0;
        }
        parameters
    }
}

#[cfg(test)]
mod tests {
    use sparring_games::random;

    use super::*;
    use crate::stats::expected_score;

    #[test]
    fn it_recovers_most_of_the_strength_that_wrong_parameters_lose() {
        let elo = |parameters: Parameters| {
            let off = [parameters.cpuct / 2.0, parameters.policy_temperature / 1.1];
            -150.0 * off.iter().map(|ratio| ratio.ln().powi(2)).sum::<f64>()
        };
        assert!(elo(Parameters::PLAY) < -100.0);
        let random = &mut random::stream(1, "spsa", &[]);
        let mut spsa = Spsa::new(Parameters::PLAY, 2000);
        for _ in 0..2000 {
            let [first, second] = spsa.rivals(random);
            let wins = random.random_bool(expected_score(elo(first) - elo(second)));
            spsa.learn(if wins { 1.0 } else { -1.0 });
        }
        assert!(elo(spsa.result()) > -25.0, "{:?}", spsa.result());
        assert_eq!(spsa.result().check(), Ok(()));
    }
}
