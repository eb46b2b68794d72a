/// One move as a selection rule sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arm {
    pub prior: f32,
    pub visits: f32,
    /// Simulations below this move that still wait for their evaluation.
    pub pending: f32,
    /// For the side that chooses; meaningless until visited.
    pub utility: f32,
    /// Whether more search here could still beat what the side has proved it can get.
    pub open: bool,
}

impl Arm {
    pub fn untried(prior: f32) -> Self {
        Self { prior, visits: 0.0, pending: 0.0, utility: 0.0, open: true }
    }

    #[cfg(test)]
    pub fn tried(prior: f32, visits: f32, utility: f32) -> Self {
        Self { visits, utility, ..Self::untried(prior) }
    }
}

/// The open arm with the highest score; the first of equals.
pub fn best_open(arms: &[Arm], mut score: impl FnMut(&Arm) -> f32) -> Option<usize> {
    let mut best = (None, f32::NEG_INFINITY);
    for (index, arm) in arms.iter().enumerate().filter(|(_, arm)| arm.open) {
        let score = score(arm);
        if score > best.1 || best.0.is_none() {
            best = (Some(index), score);
        }
    }
    best.0
}
