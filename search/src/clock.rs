use std::time::Duration;

/// One side's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    pub left: Duration,
    pub increment: Duration,
    /// Moves until the next time control.
    pub moves_to_go: Option<u32>,
}

impl Clock {
    const MOVES_AHEAD: u32 = 20;

    /// How long to think on an ordinary move, when each move also loses `overhead` on its way.
    pub fn budget(self, overhead: Duration) -> Duration {
        self.scaled_budget(overhead, 1.0)
    }

    /// How long to think in all, while the search is so sure of its move: from 0.4 times the budget,
    /// at a [`Search::certainty`](crate::Search::certainty) of 1, to 2.2 times at 0.
    #[doc(hidden)]
    pub fn budget_at(self, overhead: Duration, certainty: f32) -> Duration {
        self.scaled_budget(overhead, 2.2 - 1.8 * f64::from(certainty))
    }

    fn scaled_budget(self, overhead: Duration, factor: f64) -> Duration {
        let moves = self.moves_to_go.unwrap_or(u32::MAX).clamp(1, Self::MOVES_AHEAD);
        let share = (self.left / moves).saturating_add(self.increment / 4 * 3);
        let scaled = Duration::try_from_secs_f64(share.as_secs_f64() * factor);
        scaled.unwrap_or(Duration::MAX).min(self.left / 2).saturating_sub(overhead)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unsure_move_gets_more_time_but_never_over_half_of_what_is_left() {
        let millis = |left, certainty| {
            let [left, increment] = [left, 400].map(Duration::from_millis);
            let clock = Clock { left, increment, moves_to_go: None };
            (clock.budget_at(Duration::from_millis(10), certainty).as_secs_f64() * 1e3).round()
        };
        assert_eq!(
            [millis(14_000, 1.0), millis(14_000, 0.0), millis(400, 0.0)],
            [390.0, 2190.0, 190.0]
        );
    }
}
