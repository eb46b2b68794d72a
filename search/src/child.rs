/// The statistics of one move, as a selection rule sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChildStats {
    pub prior: f32,
    pub visits: f32,
    /// Simulations below this move that still wait for their evaluation.
    pub virtual_visits: f32,
    /// The move's Q-value for the side that chooses. It is meaningless until the move is visited.
    pub utility: f32,
    /// Whether its upper bound is above the parent's lower bound, so that it is still worth searching.
    pub open: bool,
}

impl ChildStats {
    pub fn untried(prior: f32) -> Self {
        Self { prior, visits: 0.0, virtual_visits: 0.0, utility: 0.0, open: true }
    }

    #[cfg(test)]
    pub fn tried(prior: f32, visits: f32, utility: f32) -> Self {
        Self { visits, utility, ..Self::untried(prior) }
    }
}

/// Returns the open child with the highest score. A tie goes to the first.
pub fn best_open(
    children: &[ChildStats],
    mut score: impl FnMut(&ChildStats) -> f32,
) -> Option<usize> {
    let mut best = (None, f32::NEG_INFINITY);
    for (index, child) in children.iter().enumerate().filter(|(_, child)| child.open) {
        let score = score(child);
        if score > best.1 || best.0.is_none() {
            best = (Some(index), score);
        }
    }
    best.0
}
