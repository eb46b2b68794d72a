use std::time::Duration;

/// How simulations are shared among moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SelectionRule {
    /// Sequential halving over `width` root moves, with one evaluation pending at a time.
    /// `scale` is the paper's c_scale: how far search may overrule the prior.
    Gumbel { width: usize, scale: f32 },
    /// Can be stopped at any time, and may have many evaluations pending.
    Puct,
}

/// What one search is to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub rule: SelectionRule,
    /// New simulations, on top of those inherited. With none, the policy alone picks the move.
    pub simulations: u32,
    /// The solver's budget, for [`Game::solve`](sparring_games::Game::solve).
    pub effort: u32,
    /// Whether this is self-play. Real play also looks two plies ahead for forced results.
    pub explore: bool,
}

impl Plan {
    /// The strongest play that `simulations` allow.
    pub fn play(simulations: u32) -> Self {
        Self { rule: SelectionRule::Puct, simulations, effort: simulations, explore: false }
    }

    /// For a search that will be stopped after `time`. One call of the solver cannot be
    /// interrupted, so its budget must be small when time is short.
    #[must_use]
    pub fn within(self, time: Duration) -> Self {
        const PER_MILLISECOND: u128 = 2;
        Self { effort: (time.as_millis() * PER_MILLISECOND).min(self.effort.into()) as u32, ..self }
    }
}
