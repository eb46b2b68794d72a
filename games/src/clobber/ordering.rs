//! The solver's move ordering: two linear models of the position after a move. One predicts who wins,
//! and the other how many nodes the proof takes. Both learn from the solver's own results, and a search
//! that learns also has [`Killers`].
//!
//! `ordering.bin` holds the weights that a search starts from. The example `learn_ordering` writes it.

use std::sync::LazyLock;

use super::board::MOST_SQUARES;
use super::groups::Board;
use super::killers::Killers;
use super::node::Sum;
use crate::grid::{Direction, GridMove};
use crate::random::scramble;
use crate::values::Values;

/// Features are hashed to this many indices. Each index has a weight in both models.
const WEIGHTS: usize = 1 << 16;
/// The quantisation step of a stored weight, in each model.
const UNITS: [f32; 2] = [1.0 / 48.0, 1.0 / 128.0];
const LEARNING_RATES: [f32; 2] = [0.01, 0.0015];
/// How much faster a move's own weights learn. They must follow the part of the tree under search.
const MOVE_RATE_FACTOR: f32 = 16.0;
/// One more than the highest [`move_number`].
const MOVES: usize = 4 * MOST_SQUARES + 1;
/// The weights of the terms of [`Ordering::move_score`].
const COST_WEIGHT: f32 = 2.0;
const MOBILITY_WEIGHT: f32 = 0.3;
const KILLER_WEIGHT: f32 = 4.0;

/// Numbers a move. `None` stands for any move in the sum of the small groups, and is number 0.
pub fn move_number(step: Option<GridMove>) -> u16 {
    step.map_or(0, |step| 1 + 4 * step.from + step.direction as u16)
}

/// The inverse of [`move_number`].
pub fn numbered_move(number: u16) -> Option<GridMove> {
    let index = number.checked_sub(1)?;
    Some(GridMove { from: index / 4, direction: Direction::ALL[usize::from(index % 4)] })
}

pub struct Ordering {
    /// Each feature's weights for the logit of the mover's win, and for the logarithm of the nodes.
    weights: Box<[[f32; 2]]>,
    /// The same pair of weights for each move, by the side that replies to it. They are not saved.
    move_weights: Box<[[[f32; 2]; 2]]>,
    pub killers: Killers,
}

#[derive(Default)]
pub struct Features {
    places: Vec<u16>,
    mobile_stones: usize,
    mover: usize,
    ply: u16,
    last_move: u16,
}

impl Ordering {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Ordering> = LazyLock::new(Ordering::for_learning);
        &BUILT_IN
    }

    pub fn for_learning() -> Self {
        let bytes: &[u8; 2 * WEIGHTS] = include_bytes!("ordering.bin");
        let read = |pair: &[u8; 2]| [0, 1].map(|i| f32::from(pair[i].cast_signed()) * UNITS[i]);
        Self {
            weights: bytes.as_chunks().0.iter().map(read).collect(),
            move_weights: vec![Default::default(); MOVES].into(),
            killers: Killers::default(),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let write =
            |pair: &[f32; 2]| [0, 1].map(|i| ((pair[i] / UNITS[i]).round() as i8).cast_unsigned());
        self.weights.iter().flat_map(write).collect()
    }

    /// How promising the move to a position is: `KILLER_WEIGHT · √(killer share) − logit(replier wins) −
    /// COST_WEIGHT · ln(nodes) − MOBILITY_WEIGHT · (stones that can reply)`.
    pub fn move_score(&self, features: &Features) -> f32 {
        let [logit, cost] = self.predict(features);
        let killer = self.killers.share(features.ply, features.last_move).sqrt();
        let mobility = features.mobile_stones as f32;
        KILLER_WEIGHT * killer - logit - COST_WEIGHT * cost - MOBILITY_WEIGHT * mobility
    }

    /// One step of stochastic gradient descent, on cross-entropy and on squared error.
    pub fn learn(&mut self, features: &Features, wins: bool, nodes: u64) {
        let [logit, cost] = self.predict(features);
        let errors = [f32::from(wins) - 1.0 / (1.0 + (-logit).exp()), (nodes as f32).ln() - cost];
        let steps = [0, 1].map(|i| LEARNING_RATES[i] * errors[i]);
        for &place in &features.places {
            let weights = &mut self.weights[usize::from(place)];
            *weights = [weights[0] + steps[0], weights[1] + steps[1]];
        }
        let weights = &mut self.move_weights[usize::from(features.last_move)][features.mover];
        *weights = [0, 1].map(|i| weights[i] + MOVE_RATE_FACTOR * steps[i]);
        if !wins {
            self.killers.record(features.ply, features.last_move);
        }
    }

    fn predict(&self, features: &Features) -> [f32; 2] {
        let of_move = self.move_weights[usize::from(features.last_move)][features.mover];
        let weights = features.places.iter().map(|&place| self.weights[usize::from(place)]);
        weights.fold(of_move, |sums, weights| [sums[0] + weights[0], sums[1] + weights[1]])
    }
}

impl Features {
    /// Sets the features: counts that describe the whole sum, and each stone's label after one and two
    /// rounds of colour refinement, which hashes a stone's label with those of its neighbours.
    pub fn describe<const WORDS: usize>(
        &mut self,
        board: Board<'_, WORDS>,
        &Sum { stones, rest, mover, ply, last_move, .. }: &Sum<WORDS>,
        values: &Values,
    ) {
        let all = stones[0] | stones[1];
        let rules = u64::from(board.cannibal);
        let [own, opposing] = [mover, !mover].map(|side| stones[side as usize].len() as u64);
        let mobile = [mover, !mover].map(|side| board.mobile(stones, side).len() as u64);
        let size = own + opposing;
        let pairs = board.grid.pairs(all) as u64;
        let rest_wins = [mover, !mover].map(|side| u64::from(values.wins_moving_first(rest, side)));
        let rest_outcome = 2 * rest_wins[0] + rest_wins[1];
        let counts = [
            [values.key(rest, mover).hash, 0],
            [values.key(rest, mover).hash, size % 2],
            [rest_outcome, size],
            [rest_outcome, values.size(rest).ilog2().into()],
            [size, pairs],
            mobile,
            [own, opposing],
        ];
        self.mobile_stones = mobile[0] as usize;
        self.mover = mover as usize;
        self.ply = ply;
        self.last_move = last_move;
        self.places.clear();
        let place =
            |([a, b], kind): ([u64; 2], u64)| scramble(a ^ b << 16 ^ kind << 32 ^ rules << 48);
        self.places.extend(counts.into_iter().zip(0..).map(|count| place(count) as u16));

        let mut labels = [[0u32; 64]; WORDS];
        for (side, colour) in [(mover, 1), (!mover, 2)] {
            let label = scramble(2 * colour + rules) as u32;
            stones[side as usize].squares().for_each(|at| labels.as_flattened_mut()[at] = label);
        }
        for _round in 0..2 {
            let old = labels.as_flattened_mut();
            let mut sums = [[0u32; 64]; WORDS];
            let sums = sums.as_flattened_mut();
            for (direction, step) in [(Direction::Up, board.grid.files), (Direction::Right, 1)] {
                (all & board.grid.sources(all, direction)).squares().for_each(|at| {
                    sums[at] = sums[at].wrapping_add(old[at + step]);
                    sums[at + step] = sums[at + step].wrapping_add(old[at]);
                });
            }
            all.squares().for_each(|at| {
                old[at] = scramble(u64::from(old[at]) << 32 | u64::from(sums[at])) as u32;
                self.places.push(old[at] as u16);
            });
        }
    }
}
