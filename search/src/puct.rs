//! PUCT, AlphaZero's selection rule (Silver et al., 2018). It needs no budget in advance, so it suits
//! play under a clock.

use crate::Parameters;
use crate::child::{ChildStats, best_open};

/// The child with the highest `Q + c · P · √N / (1 + n)`, where
///
/// - `n` is its visits and virtual visits, and `N` is one more than the sum of the open children's `n`;
/// - `c = cpuct + ln(1 + N / cpuct_base)`;
/// - `Q` is its mean utility, with each virtual visit counted as a loss. This virtual loss spreads
///   one batch over many lines;
/// - an untried child has `Q = parent_utility − fpu · √(prior of the tried children)`, which is
///   Leela's FPU reduction.
pub fn select(
    children: &[ChildStats],
    parent_utility: f32,
    parameters: &Parameters,
) -> Option<usize> {
    let [cpuct, base, fpu] =
        [parameters.cpuct, parameters.cpuct_base, parameters.fpu].map(|x| x as f32);
    let count = |child: &ChildStats| child.visits + child.virtual_visits;
    let mut visits = 1.0;
    let mut tried_prior = 0.0;
    for child in children.iter().filter(|child| child.open && count(child) > 0.0) {
        visits += count(child);
        tried_prior += child.prior;
    }
    let prior_weight = (cpuct + (visits / base).ln_1p()) * visits.sqrt();
    let fpu_value = parent_utility - fpu * f32::sqrt(tried_prior);
    best_open(children, |child| {
        let count = count(child);
        let total = child.visits * child.utility - child.virtual_visits;
        let utility = if count > 0.0 { total / count } else { fpu_value };
        utility + prior_weight * child.prior / (1.0 + count)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_better_utility_outweighs_a_slightly_better_prior() {
        assert_eq!(
            select(
                &[ChildStats::tried(0.6, 10.0, 0.0), ChildStats::tried(0.4, 10.0, 0.3)],
                0.0,
                &Parameters::PLAY
            ),
            Some(1)
        );
        assert_eq!(
            select(
                &[ChildStats::tried(0.9, 10.0, 0.0), ChildStats::tried(0.1, 10.0, 0.3)],
                0.0,
                &Parameters::PLAY
            ),
            Some(0)
        );
    }

    #[test]
    fn virtual_losses_steer_away() {
        let busy = ChildStats { virtual_visits: 4.0, ..ChildStats::tried(0.5, 20.0, 0.1) };
        assert_eq!(
            select(&[busy, ChildStats::tried(0.5, 24.0, 0.0)], 0.0, &Parameters::PLAY),
            Some(1)
        );
    }
}
