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
    /// Self-play adds noise at the root; real play looks two plies ahead for forced results.
    pub explore: bool,
}

impl Plan {
    /// The strongest play that `simulations` allow.
    pub fn play(simulations: u32) -> Self {
        Self { rule: Rule::Puct, simulations, explore: false }
    }
}
