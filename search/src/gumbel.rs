//! The improved policy of Gumbel AlphaZero (Danihelka et al., 2022, "Policy improvement by planning with
//! Gumbel"). [`Sigma`] corresponds to mctx's `qtransform_completed_by_mix_value`.

use crate::child::{ChildStats, best_open};

/// The paper's c_visit.
const C_VISIT: f32 = 50.0;
/// Utilities closer together than this are not stretched over the whole scale: they are noise.
const LEAST_SPREAD: f32 = 0.1;

/// How far search moves each child's logit: `σ(q̂) = (c_visit + most visits) · c_scale · q̂`.
///
/// `q̂` is the completed Q-value, scaled to a range of 1 and shifted so that the best child has 0. An
/// untried child is completed with the mixed value `(v + N · mean) / (1 + N)`, where `v` is the
/// network's value, `N` the sum of visits, and `mean` weights the tried children by their priors.
#[derive(Clone, Copy, Debug)]
pub struct Sigma {
    mixed_value: f32,
    best_utility: f32,
    slope: f32,
}

impl Sigma {
    /// `network_value` is the utility of the parent itself, and `scale` is c_scale.
    pub fn new(children: &[ChildStats], network_value: f32, scale: f32) -> Self {
        let mut visits = 0.0;
        let mut most_visits = 0f32;
        let mut mass = 0.0;
        let mut weighted = 0.0;
        let mut low = f32::INFINITY;
        let mut high = f32::NEG_INFINITY;
        for child in children.iter().filter(|child| child.visits > 0.0) {
            visits += child.visits;
            most_visits = most_visits.max(child.visits);
            mass += child.prior;
            weighted += child.prior * child.utility;
            low = low.min(child.utility);
            high = high.max(child.utility);
        }
        let searched = if mass > 0.0 { weighted / mass } else { network_value };
        let mixed_value = (network_value + visits * searched) / (1.0 + visits);
        if children.iter().any(|child| child.visits == 0.0) {
            low = low.min(mixed_value);
            high = high.max(mixed_value);
        }
        let slope = (C_VISIT + most_visits) * scale / (high - low).max(LEAST_SPREAD);
        Self { mixed_value, best_utility: high, slope }
    }

    pub fn of(&self, child: &ChildStats) -> f32 {
        let utility = if child.visits > 0.0 { child.utility } else { self.mixed_value };
        (utility - self.best_utility).min(0.0) * self.slope
    }

    /// The child's share of the improved policy `π′ = softmax(logits + σ(q̂))`, before normalising.
    pub fn weight(&self, child: &ChildStats) -> f32 {
        child.prior * self.of(child).max(-40.0).exp()
    }
}

/// The paper's rule below the root: `argmax π′(a) − N(a) / (1 + Σ N(b))` over the open children, so that
/// visits follow the improved policy. `unlisted_prior` is the total prior of the untried moves left out of
/// `children`. The priors of `children` are overwritten.
pub fn select(
    children: &mut [ChildStats],
    unlisted_prior: f32,
    network_value: f32,
    scale: f32,
) -> Option<usize> {
    if children.len() == 1 {
        return children[0].open.then_some(0);
    }
    let sigma = Sigma::new(children, network_value, scale);
    let mut total = sigma.weight(&ChildStats::untried(unlisted_prior));
    let mut visits = 1.0;
    for child in children.iter_mut().filter(|child| child.open) {
        child.prior = sigma.weight(child);
        total += child.prior;
        visits += child.visits;
    }
    // This is the formula times `total · visits`, which saves the divisions.
    best_open(children, |child| child.prior * visits - child.visits * total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sigma_matches_a_hand_worked_node() {
        let children = [
            ChildStats::tried(0.5, 3.0, 0.6),
            ChildStats::tried(0.25, 1.0, -0.6),
            ChildStats::untried(0.25),
        ];
        // The visited mean is (0.3 − 0.15) / 0.75 = 0.2, so v_mix = (0.7 + 4 · 0.2) / 5 = 0.3.
        // The range is 1.2 and the scale (50 + 3) · 0.1.
        let sigma = Sigma::new(&children, 0.7, 0.1);
        for (child, expected) in children.iter().zip([0.0, -5.3, -5.3 * 0.25]) {
            assert!((sigma.of(child) - expected).abs() < 1e-4, "{child:?}");
        }
    }

    #[test]
    fn the_improved_policy_of_each_of_mctxs_trees_is_mctxs() {
        #[derive(serde::Deserialize)]
        struct Root {
            value: f32,
            priors: [f32; 8],
            visits: [f32; 8],
            q: [f32; 8],
            policy: [f32; 8],
        }
        let roots: Vec<Root> =
            serde_json::from_str(include_str!("../../tests/golden/gumbel.json")).unwrap();
        assert_eq!(roots.len(), 40);
        for Root { value, priors, visits, q, policy } in roots {
            let children: [_; 8] =
                std::array::from_fn(|at| ChildStats::tried(priors[at], visits[at], q[at]));
            let weights = children.map(|child| Sigma::new(&children, value, 0.1).weight(&child));
            let total: f32 = weights.iter().sum();
            for (weight, expected) in weights.into_iter().zip(policy) {
                assert!((weight / total - expected).abs() < 1e-5, "{weights:?} {policy:?}");
            }
        }
    }

    #[test]
    fn visits_follow_the_prior_when_all_moves_look_alike() {
        let mut children =
            [ChildStats::untried(0.6), ChildStats::untried(0.3), ChildStats::untried(0.1)];
        for _ in 0..100 {
            let chosen = select(&mut children.clone(), 0.0, 0.0, 0.1).unwrap();
            children[chosen].visits += 1.0;
        }
        assert_eq!(children.map(|child| child.visits), [60.0, 30.0, 10.0]);
    }

    #[test]
    fn a_closed_child_is_never_chosen() {
        let mut children = [
            ChildStats { open: false, ..ChildStats::tried(0.99, 1.0, 0.9) },
            ChildStats::untried(0.01),
        ];
        assert_eq!(select(&mut children, 0.0, 0.0, 0.1), Some(1));
    }
}
