//! What a position is worth.

use sparring_games::Side;
use sparring_search::{Value, Wdl};

use super::mates::Mate;

#[derive(Clone, Copy, Debug)]
pub struct Worth {
    pub value: Value,
    pub is_proved: bool,
    /// The most plies that the winner needs, if the proof is a forced mate.
    pub mate_plies: Option<u16>,
}

impl Worth {
    pub(super) fn estimated(value: Value) -> Self {
        Self { value, is_proved: false, mate_plies: None }
    }

    /// `winner` is `None` for a draw.
    pub(super) fn proved(winner: Option<Side>, margin: f32) -> Self {
        let wdl = match winner {
            Some(_) => Wdl { win: 1.0, margin, ..Wdl::default() },
            None => Wdl { draw: 1.0, ..Wdl::default() },
        };
        let value = Value::new(winner.unwrap_or(Side::White), wdl);
        Self { value, is_proved: true, mate_plies: None }
    }

    pub fn score(self, side: Side) -> f32 {
        self.value.seen_by(side).score()
    }

    pub(super) fn is_won_by(self, side: Side) -> bool {
        self.is_proved && self.score(side) == 1.0
    }

    /// The worth of the previous position, if best play leads from there to this one.
    pub(super) fn a_ply_earlier(self) -> Self {
        Self { mate_plies: self.mate_plies.map(|plies| plies + 1), ..self }
    }

    /// Takes the mate of `other`, a worth of the same position, if that is quicker.
    pub(super) fn or_quicker(self, other: Self) -> Self {
        Self { mate_plies: self.mate_plies.into_iter().chain(other.mate_plies).min(), ..self }
    }
}

impl From<Mate> for Worth {
    fn from(Mate { winner, plies }: Mate) -> Self {
        Self { mate_plies: Some(plies), ..Self::proved(Some(winner), 0.0) }
    }
}
