use sparring_games::{Outcome, Shape, Side};

/// One side's chances to win, draw and lose (WDL), and its expected margin. It does not say which
/// side: [`Value`] does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wdl {
    pub win: f32,
    pub draw: f32,
    pub loss: f32,
    /// The expected margin in the game's own points. It is negative when the side is behind.
    pub margin: f32,
}

impl Wdl {
    /// Returns `P(win) − P(loss)`, from −1 for a certain loss to 1 for a certain win.
    pub fn advantage(self) -> f32 {
        self.win - self.loss
    }

    /// The expected score, with a draw counted as half a win.
    pub fn score(self) -> f32 {
        self.win + self.draw / 2.0
    }

    /// The Elo difference that would give this expected score, which engines report as centipawns.
    pub fn centipawns(self) -> i32 {
        let advantage = self.advantage().clamp(-0.9999, 0.9999);
        (400.0 * ((1.0 + advantage) / (1.0 - advantage)).log10()).round() as i32
    }

    /// The chances to win, draw and lose, in thousandths that add up.
    pub fn permille(self) -> [u32; 3] {
        let win = ((1000.0 * self.win).round() as u32).min(1000);
        let loss = ((1000.0 * self.loss).round() as u32).min(1000 - win);
        [win, 1000 - win - loss, loss]
    }

    pub fn to_array(self) -> [f32; 4] {
        [self.win, self.draw, self.loss, self.margin]
    }
}

impl From<[f32; 4]> for Wdl {
    fn from([win, draw, loss, margin]: [f32; 4]) -> Self {
        Self { win, draw, loss, margin }
    }
}

/// What both sides can expect. It can only be made or read by naming a side, so no code needs to
/// know whether the players alternate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value {
    for_white: [f32; 4],
}

impl Value {
    pub fn new(side: Side, wdl: Wdl) -> Self {
        Self { for_white: Self { for_white: wdl.to_array() }.seen_by(side).to_array() }
    }

    pub fn seen_by(self, side: Side) -> Wdl {
        let [white, draw, black, margin] = self.for_white;
        match side {
            Side::White => Wdl { win: white, draw, loss: black, margin },
            Side::Black => Wdl { win: black, draw, loss: white, margin: -margin },
        }
    }

    /// The weights must not all be zero.
    pub(crate) fn weighted_mean(values: impl Iterator<Item = (Self, f32)>) -> Self {
        let (sums, total) = values.fold(([0.0; 4], 0.0), |(sums, total), (value, weight)| {
            (std::array::from_fn(|i| sums[i] + weight * value.for_white[i]), total + weight)
        });
        Self { for_white: sums.map(|sum| sum / total) }
    }

    /// Moves `share` of the way to `other`.
    #[must_use]
    pub fn towards(self, other: Self, share: f32) -> Self {
        let blend = |i: usize| self.for_white[i] + share * (other.for_white[i] - self.for_white[i]);
        Self { for_white: std::array::from_fn(blend) }
    }
}

impl From<Outcome> for Value {
    fn from(outcome: Outcome) -> Self {
        let margin = outcome.margin.into();
        match outcome.winner {
            Some(winner) => Self::new(winner, Wdl { win: 1.0, margin, ..Wdl::default() }),
            None => Self::new(Side::White, Wdl { draw: 1.0, ..Wdl::default() }),
        }
    }
}

/// What search maximises: `P(win) − P(loss) + margin / (2 · margin unit)`.
#[derive(Clone, Copy, Debug)]
pub struct Utility {
    per_point: f32,
}

impl Utility {
    const PER_MARGIN_UNIT: f32 = 0.5;

    pub fn new(shape: &Shape) -> Self {
        let unit = shape.margin_unit();
        Self { per_point: if unit > 0.0 { Self::PER_MARGIN_UNIT / unit } else { 0.0 } }
    }

    pub fn of(self, value: Value, side: Side) -> f32 {
        let [white, _, black, margin] = value.for_white;
        f32::from(side.sign()) * (white - black + self.per_point * margin)
    }
}
