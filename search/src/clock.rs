use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    pub left: Duration,
    pub increment: Duration,
    /// Moves until the next time control.
    pub moves_to_go: Option<u32>,
}

/// Without a better guess, the time that is left is shared among this many moves.
const MOVES_AHEAD: f64 = 20.0;
/// The solver searches about this many nodes in a second of play.
const NODES_PER_SECOND: f64 = 1e5;
/// The size of a proof is halved about this often by a move of each side.
const HALVINGS_PER_MOVE: f64 = 3.3;
/// Games are decided where a proof takes about as long as is left on the clock, give or take this many halvings.
const WIDTH: f64 = 10.0;
/// A move far from the peak has this weight, and one at the peak 1 more.
const LEAST_WEIGHT: f64 = 0.12;
/// This weight is never spent, for a game that lasts longer than expected.
const RESERVE: f64 = 0.7;

impl Clock {
    /// The time to think: `min(share · left + ¾ · increment, left / 2) − overhead`.
    ///
    /// The share is a twentieth. In a game that the solver will finish, `proof_size` says how far off that is, and
    /// the share is largest just before. It is never less than the moves until the next time control allow.
    pub fn budget(self, proof_size: Option<u64>, overhead: Duration) -> Duration {
        let share = proof_size.map_or(1.0 / MOVES_AHEAD, |size| self.share_before_proof(size));
        let until_control = self.moves_to_go.map_or(0.0, |moves| 1.0 / f64::from(moves.max(1)));
        let time = self.left.mul_f64(share.max(until_control).min(0.5));
        time.saturating_add(self.increment / 4 * 3).min(self.left / 2).saturating_sub(overhead)
    }

    /// This move's weight, as a share of those of all the moves that are left.
    fn share_before_proof(self, proof_size: u64) -> f64 {
        let affordable = (NODES_PER_SECOND * self.left.as_secs_f64()).max(1.0).log2();
        let weight =
            |halvings: f64| LEAST_WEIGHT + (-((halvings - affordable) / WIDTH).powi(2)).exp();
        let now = (proof_size.max(1) as f64).log2();
        let coming = (0..).map(|moves| now - f64::from(moves) * HALVINGS_PER_MOVE);
        let total: f64 = coming.take_while(|&halvings| halvings >= 0.0).map(weight).sum();
        weight(now) / (total + RESERVE)
    }
}

/// The time to think of a fixed `time` for each move. At most half of it is kept back as `overhead`.
pub fn move_budget(time: Duration, overhead: Duration) -> Duration {
    time.saturating_sub(overhead).max(time / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_is_spent_just_before_the_solver_can_finish_and_never_runs_out() {
        let base = Duration::from_secs(60);
        let mut clock = Clock { left: base, ..Clock::default() };
        let mut spent = Vec::new();
        for halvings in (0..=90).rev().step_by(3) {
            let time = clock.budget(Some(1 << halvings.min(63)), Duration::ZERO);
            clock.left -= time;
            spent.push((time, halvings));
        }
        let (longest, halvings) = spent.iter().copied().max().unwrap();
        assert!((18..=30).contains(&halvings) && longest > 4 * spent[0].0, "{spent:?}");
        assert!(spent.iter().all(|&(time, _)| time > base / 200), "{spent:?}");
    }

    #[test]
    fn a_time_control_ahead_and_a_short_move_leave_time_to_search() {
        let second = Duration::from_secs(1);
        let clock = Clock { left: 40 * second, increment: Duration::ZERO, moves_to_go: Some(4) };
        assert_eq!(clock.budget(Some(u64::MAX), Duration::ZERO), 10 * second);
        assert_eq!(Clock { moves_to_go: None, ..clock }.budget(None, second), second);
        assert_eq!(move_budget(second, 2 * second), second / 2);
    }
}
