use std::cmp::Ordering;
use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    White,
    Black,
}

impl Side {
    /// Turns a quantity counted for White into one counted for this side, and back.
    pub fn sign(self) -> i16 {
        match self {
            Self::White => 1,
            Self::Black => -1,
        }
    }
}

impl Not for Side {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::White => Self::Black,
            Self::Black => Self::White,
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// How a game ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub winner: Option<Side>,
    /// By how much the winner won; zero in games without margins.
    pub margin: u16,
}

impl Outcome {
    pub const DRAW: Self = Self { winner: None, margin: 0 };

    pub fn win(winner: Side) -> Self {
        Self { winner: Some(winner), margin: 0 }
    }

    /// Orders outcomes as `side` prefers them: 0 for a draw, ±(1 + margin) otherwise.
    pub fn score(self, side: Side) -> i16 {
        self.winner.map_or(0, |winner| winner.sign() * side.sign() * (1 + self.margin as i16))
    }

    /// The inverse of [`Outcome::score`].
    pub fn from_score(score: i16, side: Side) -> Self {
        let winner = match score.cmp(&0) {
            Ordering::Greater => Some(side),
            Ordering::Equal => None,
            Ordering::Less => Some(!side),
        };
        Self { winner, margin: score.unsigned_abs().saturating_sub(1) }
    }

    /// The result as PGN writes it.
    pub fn pgn(self) -> &'static str {
        match self.winner {
            Some(Side::White) => "1-0",
            Some(Side::Black) => "0-1",
            None => "1/2-1/2",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.winner, self.margin) {
            (None, _) => write!(f, "draw"),
            (Some(winner), 0) => write!(f, "{winner} wins"),
            (Some(winner), margin) => write!(f, "{winner} wins by {margin}"),
        }
    }
}

/// What a solver finds: the outcome under best play, reached within `plies` moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Solution {
    pub outcome: Outcome,
    pub plies: u16,
}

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

impl From<Solution> for Proof {
    fn from(Solution { outcome: Outcome { winner, margin }, plies }: Solution) -> Self {
        Self { winner, margin, exact: true, plies }
    }
}
