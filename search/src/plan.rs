use std::time::Duration;

/// How simulations are shared among moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Sequential halving over `width` root moves, with one evaluation pending at a time.
    /// `scale` sets how far search may overrule the prior.
    Gumbel { width: usize, scale: f32 },
    /// Can be stopped at any time, and may have many evaluations pending.
    Puct,
}

/// What one search is to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub rule: Rule,
    /// New simulations, on top of those inherited. With none, the policy alone picks the move.
    pub simulations: u32,
    /// How many simulations are expected, which tells the game what foresight it can afford.
    pub effort: u32,
    /// Self-play adds noise at the root; real play looks two plies ahead for forced results.
    pub explore: bool,
}

impl Plan {
    /// The strongest play that `simulations` allow.
    pub fn play(simulations: u32) -> Self {
        Self { rule: Rule::Puct, simulations, effort: simulations, explore: false }
    }

    /// For a search that will be stopped after `time`. Foresight cannot be interrupted, so it
    /// must be modest when time is short.
    #[must_use]
    pub fn within(self, time: Duration) -> Self {
        const PER_MILLISECOND: u128 = 2;
        Self { effort: (time.as_millis() * PER_MILLISECOND).min(self.effort.into()) as u32, ..self }
    }
}
