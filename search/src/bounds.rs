use sparring_games::{Foresight, Outcome, Side};

use crate::value::{Utility, Value};

/// What search has proved about a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    /// `None` is a draw.
    pub winner: Option<Side>,
    /// The winner wins by at least this much.
    pub margin: u16,
    /// Whether the margin is also the most that can be forced.
    pub exact: bool,
    /// The proof ends within this many moves.
    pub plies: u16,
}

/// The [`Outcome::score`] that each side can force, whatever the other does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    floors: [i16; 2],
    pub plies: u16,
}

impl Bounds {
    pub fn new(side: Side, floor: i16, ceiling: i16, plies: u16) -> Self {
        let floors = if side == Side::White { [floor, -ceiling] } else { [-ceiling, floor] };
        Self { floors, plies }
    }

    pub fn unknown(best_score: i16) -> Self {
        Self { floors: [-best_score; 2], plies: 0 }
    }

    pub fn floor(self, side: Side) -> i16 {
        self.floors[side as usize]
    }

    pub fn ceiling(self, side: Side) -> i16 {
        -self.floor(!side)
    }

    pub fn is_solved(self) -> bool {
        self.floors[0] == -self.floors[1]
    }

    pub fn proof(self) -> Option<Proof> {
        let side = if self.floor(Side::White) > 0 { Side::White } else { Side::Black };
        let Outcome { winner, margin } = Outcome::from_score(self.floor(side), side);
        let exact = self.is_solved();
        (exact || self.floor(side) > 0).then_some(Proof {
            winner,
            margin,
            exact,
            plies: self.plies,
        })
    }

    /// Corrects an estimate by what is proved.
    pub fn clamp(self, mut value: Value, utility: Utility, best_score: i16) -> Value {
        for side in [Side::White, Side::Black] {
            let floor = self.floor(side);
            if floor == -best_score && !self.is_solved() {
                continue;
            }
            let mut prospect = value.seen_by(side);
            if floor > 0 {
                (prospect.win, prospect.draw, prospect.loss) = (1.0, 0.0, 0.0);
            }
            value = Value::new(side, prospect);
            let assured = Value::from(Outcome::from_score(floor, side));
            if self.is_solved() || utility.of(assured, side) >= utility.of(value, side) {
                value = assured;
            }
        }
        value
    }
}

impl From<Foresight> for Bounds {
    fn from(Foresight { outcome, plies }: Foresight) -> Self {
        Self { floors: [outcome.score(Side::White), outcome.score(Side::Black)], plies }
    }
}
