//! AlphaZero's selection rule. It needs no budget in advance, so it suits play under a clock.

use crate::arm::{Arm, best_open};

const EXPLORATION: f32 = 1.5;
/// Exploration grows slowly once a node has about this many visits.
const EXPLORATION_BASE: f32 = 5000.0;
/// An untried move is taken to be this much worse than its parent, once all the prior is tried.
const UNTRIED_PENALTY: f32 = 0.3;

pub fn select(arms: &[Arm], parent_utility: f32) -> Option<usize> {
    let (mut visits, mut tried_prior) = (1.0, 0.0);
    for arm in arms.iter().filter(|arm| arm.open && arm.visits + arm.pending > 0.0) {
        visits += arm.visits + arm.pending;
        tried_prior += arm.prior;
    }
    let exploration = (EXPLORATION + (visits / EXPLORATION_BASE).ln_1p()) * visits.sqrt();
    let untried_utility = parent_utility - UNTRIED_PENALTY * f32::sqrt(tried_prior);
    best_open(arms, |arm| {
        // A pending simulation counts as a loss, so that one batch spreads over many lines.
        let count = arm.visits + arm.pending;
        let utility = if count > 0.0 {
            (arm.visits * arm.utility - arm.pending) / count
        } else {
            untried_utility
        };
        utility + exploration * arm.prior / (1.0 + count)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_better_utility_outweighs_a_slightly_better_prior() {
        assert_eq!(select(&[Arm::tried(0.6, 10.0, 0.0), Arm::tried(0.4, 10.0, 0.3)], 0.0), Some(1));
        assert_eq!(select(&[Arm::tried(0.9, 10.0, 0.0), Arm::tried(0.1, 10.0, 0.3)], 0.0), Some(0));
    }

    #[test]
    fn pending_simulations_steer_away() {
        let busy = Arm { pending: 4.0, ..Arm::tried(0.5, 20.0, 0.1) };
        assert_eq!(select(&[busy, Arm::tried(0.5, 24.0, 0.0)], 0.0), Some(1));
    }
}
