use std::time::Duration;

/// How simulations are shared among moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SelectionRule {
    /// Gumbel AlphaZero's sequential halving over `width` root moves (the paper's m), with one evaluation
    /// pending at a time. `scale` is the paper's c_scale: how far search may overrule the prior.
    Gumbel { width: usize, scale: f32 },
    /// AlphaZero's rule. It can be stopped at any time, and may have many evaluations pending.
    Puct,
}

/// What one search is to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub rule: SelectionRule,
    /// New simulations, on top of those inherited. With none, the policy alone picks the move.
    pub simulations: u32,
    /// The solver's budget, for [`Game::solve`](sparring_games::Game::solve).
    pub solver_budget: u32,
    /// Whether this is self-play. Real play also looks two plies ahead for forced results.
    pub is_self_play: bool,
}

impl Plan {
    /// The strongest play that `simulations` allow.
    pub fn play(simulations: u32) -> Self {
        Self {
            rule: SelectionRule::Puct,
            simulations,
            solver_budget: simulations,
            is_self_play: false,
        }
    }

    /// Caps the solver's budget for a search that will be stopped after `time`, because one call of the
    /// solver cannot be interrupted.
    #[must_use]
    pub fn within(self, time: Duration) -> Self {
        const PER_MILLISECOND: u128 = 2;
        Self {
            solver_budget: (time.as_millis() * PER_MILLISECOND).min(self.solver_budget.into())
                as u32,
            ..self
        }
    }
}
