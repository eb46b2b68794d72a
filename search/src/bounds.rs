use sparring_games::{Outcome, Proof, Side};

use crate::value::{Utility, Value};

/// The [`Outcome::score`] that each side can force, whatever the other does: the bounds of
/// score-bounded MCTS (Cazenave and Saffidine, 2010). One side's lower bound gives the other's upper.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    lower_bounds: [i16; 2],
    pub plies: u16,
}

impl Bounds {
    pub fn new(side: Side, lower: i16, upper: i16, plies: u16) -> Self {
        let lower_bounds = if side == Side::White { [lower, -upper] } else { [-upper, lower] };
        Self { lower_bounds, plies }
    }

    pub fn unknown(best_score: i16) -> Self {
        Self { lower_bounds: [-best_score; 2], plies: 0 }
    }

    pub fn of(Proof { winner, margin, exact, plies }: Proof, best_score: i16) -> Self {
        let side = winner.unwrap_or(Side::White);
        let lower = Outcome { winner, margin }.score(side);
        Self::new(side, lower, if exact { lower } else { best_score }, plies)
    }

    /// Intersects two bounds. `plies` is that of `self`, unless only `other` proves a result.
    pub fn and(self, other: Self) -> Self {
        let lower_bounds = [0, 1].map(|side| self.lower_bounds[side].max(other.lower_bounds[side]));
        let plies = if self.proof().is_none() && other.proof().is_some() {
            other.plies
        } else {
            self.plies
        };
        Self { lower_bounds, plies }
    }

    pub fn lower(self, side: Side) -> i16 {
        self.lower_bounds[side as usize]
    }

    pub fn upper(self, side: Side) -> i16 {
        -self.lower(!side)
    }

    pub fn is_solved(self) -> bool {
        self.lower_bounds[0] == -self.lower_bounds[1]
    }

    pub fn proof(self) -> Option<Proof> {
        let side = if self.lower(Side::White) > 0 { Side::White } else { Side::Black };
        let Outcome { winner, margin } = Outcome::from_score(self.lower(side), side);
        let exact = self.is_solved();
        (exact || self.lower(side) > 0).then_some(Proof {
            winner,
            margin,
            exact,
            plies: self.plies,
        })
    }

    /// Corrects an estimate so that neither side expects less than it is proved to get.
    pub fn clamp(self, mut value: Value, utility: Utility, best_score: i16) -> Value {
        for side in [Side::White, Side::Black] {
            let lower = self.lower(side);
            if lower == -best_score && !self.is_solved() {
                continue;
            }
            let mut wdl = value.seen_by(side);
            if lower > 0 {
                wdl.win = 1.0;
                wdl.draw = 0.0;
                wdl.loss = 0.0;
            }
            value = Value::new(side, wdl);
            let assured = Value::from(Outcome::from_score(lower, side));
            if self.is_solved() || utility.of(assured, side) >= utility.of(value, side) {
                value = assured;
            }
        }
        value
    }
}
