use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    pub left: Duration,
    pub increment: Duration,
    /// Moves until the next time control.
    pub moves_to_go: Option<u32>,
}

impl Clock {
    const MOVES_AHEAD: u32 = 20;

    /// The time to think: `min(left / moves + ¾ · increment, left / 2) − overhead`, with `moves` at most 20.
    pub fn budget(self, overhead: Duration) -> Duration {
        let moves = self.moves_to_go.unwrap_or(u32::MAX).clamp(1, Self::MOVES_AHEAD);
        let share = (self.left / moves).saturating_add(self.increment / 4 * 3);
        share.min(self.left / 2).saturating_sub(overhead)
    }
}

/// The time to think of a fixed `time` for each move. At most half of it is kept back as `overhead`.
pub fn move_budget(time: Duration, overhead: Duration) -> Duration {
    time.saturating_sub(overhead).max(time / 2)
}
