//! The improved policy of Gumbel AlphaZero (Danihelka et al., 2022).

use crate::arm::{Arm, best_open};

const VISIT_OFFSET: f32 = 50.0;
/// Utilities closer together than this are not stretched over the whole scale: they are noise.
const LEAST_SPREAD: f32 = 0.1;

/// σ(completed q): how far search moves each arm's logit. The best arm gets 0, the rest less.
#[derive(Clone, Copy, Debug)]
pub struct Sigma {
    untried_utility: f32,
    best_utility: f32,
    slope: f32,
}

impl Sigma {
    /// `own_utility` is the network's opinion of the position itself.
    pub fn new(arms: &[Arm], own_utility: f32, scale: f32) -> Self {
        let (mut visits, mut most_visits, mut mass, mut weighted) = (0.0, 0f32, 0.0, 0.0);
        let (mut low, mut high) = (f32::INFINITY, f32::NEG_INFINITY);
        for arm in arms.iter().filter(|arm| arm.visits > 0.0) {
            visits += arm.visits;
            most_visits = most_visits.max(arm.visits);
            mass += arm.prior;
            weighted += arm.prior * arm.utility;
            (low, high) = (low.min(arm.utility), high.max(arm.utility));
        }
        let searched = if mass > 0.0 { weighted / mass } else { own_utility };
        let untried_utility = (own_utility + visits * searched) / (1.0 + visits);
        if arms.iter().any(|arm| arm.visits == 0.0) {
            (low, high) = (low.min(untried_utility), high.max(untried_utility));
        }
        let slope = (VISIT_OFFSET + most_visits) * scale / (high - low).max(LEAST_SPREAD);
        Self { untried_utility, best_utility: high, slope }
    }

    pub fn of(&self, arm: &Arm) -> f32 {
        let utility = if arm.visits > 0.0 { arm.utility } else { self.untried_utility };
        (utility - self.best_utility).min(0.0) * self.slope
    }

    /// The arm's share of the improved policy, before normalising.
    pub fn weight(&self, arm: &Arm) -> f32 {
        arm.prior * self.of(arm).max(-40.0).exp()
    }
}

/// The arm whose visits lag furthest behind the improved policy. `unlisted_prior` is the total
/// of the untried moves left out of `arms`; the priors of `arms` are overwritten.
pub fn select(
    arms: &mut [Arm],
    unlisted_prior: f32,
    own_utility: f32,
    scale: f32,
) -> Option<usize> {
    if arms.len() == 1 {
        return arms[0].open.then_some(0);
    }
    let sigma = Sigma::new(arms, own_utility, scale);
    let (mut total, mut visits) = (sigma.weight(&Arm::untried(unlisted_prior)), 1.0);
    for arm in arms.iter_mut().filter(|arm| arm.open) {
        arm.prior = sigma.weight(arm);
        total += arm.prior;
        visits += arm.visits;
    }
    best_open(arms, |arm| arm.prior * visits - arm.visits * total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sigma_matches_a_hand_worked_node() {
        let arms = [Arm::tried(0.5, 3.0, 0.6), Arm::tried(0.25, 1.0, -0.6), Arm::untried(0.25)];
        // The visited mean is (0.3 − 0.15) / 0.75 = 0.2, so v_mix = (0.7 + 4 · 0.2) / 5 = 0.3.
        // The range is 1.2 and the scale (50 + 3) · 0.1.
        let sigma = Sigma::new(&arms, 0.7, 0.1);
        for (arm, expected) in arms.iter().zip([0.0, -5.3, -5.3 * 0.25]) {
            assert!((sigma.of(arm) - expected).abs() < 1e-4, "{arm:?}");
        }
    }

    #[test]
    fn visits_follow_the_prior_when_all_moves_look_alike() {
        let mut arms = [Arm::untried(0.6), Arm::untried(0.3), Arm::untried(0.1)];
        for _ in 0..100 {
            let chosen = select(&mut arms.clone(), 0.0, 0.0, 0.1).unwrap();
            arms[chosen].visits += 1.0;
        }
        assert_eq!(arms.map(|arm| arm.visits), [60.0, 30.0, 10.0]);
    }

    #[test]
    fn a_closed_arm_is_never_chosen() {
        let mut arms = [Arm { open: false, ..Arm::tried(0.99, 1.0, 0.9) }, Arm::untried(0.01)];
        assert_eq!(select(&mut arms, 0.0, 0.0, 0.1), Some(1));
    }
}
