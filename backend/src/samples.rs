//! Positions with their training targets. Only legal moves appear, so no policy needs a mask.

use rand::Rng;
use sparring_games::random::Random;
use sparring_search::Batch;

use crate::Encoding;

#[derive(Clone, Debug, Default)]
pub struct Samples {
    /// The planes and the legal actions.
    pub batch: Batch,
    /// The label of each of the batch's legal actions.
    pub moves: Vec<MoveLabel>,
    /// Each position's win, draw and loss probabilities, and its margin in units of `Shape::margin_unit`.
    pub values: Vec<[f32; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MoveLabel {
    pub policy: PolicyLabel,
    /// What the move is worth to its player, if search has tried it.
    pub utility: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PolicyLabel {
    /// The move's probability in the target.
    Share(f32),
    /// Search never tried the move. Such moves together get the probability that the shares leave over.
    Untried,
    /// The move is left out of the softmax, because its position is proved lost.
    Ignored,
}

impl Samples {
    /// The labels of one position's legal moves.
    pub fn labels(&self, row: usize) -> &[MoveLabel] {
        &self.moves[self.batch.span(row)]
    }

    /// The most legal moves that any position has.
    pub fn most_moves(&self) -> usize {
        (0..self.batch.len()).map(|row| self.batch.span(row).len()).max().unwrap_or(0)
    }
}

/// Positions of random games with random targets, on which two ways of training can be compared.
pub struct SyntheticSamples(Batch);

impl SyntheticSamples {
    const POSITIONS: usize = 256;

    /// Returns `None` if the game is over at its start.
    pub fn new(game: &Encoding) -> Option<Self> {
        let positions = game.sample_batch(Self::POSITIONS, 0);
        (!positions.span(0).is_empty()).then_some(Self(positions))
    }

    pub fn draw(&self, count: usize, random: &mut Random) -> Samples {
        let planes = self.0.inputs.len() / Self::POSITIONS;
        let mut samples = Samples::default();
        for _ in 0..count {
            let row = random.random_range(0..Self::POSITIONS);
            let actions = &self.0.actions[self.0.span(row)];
            samples.batch.push_encoded(&self.0.inputs[row * planes..][..planes], actions);
            let win = random.random_range(0.5..1.0);
            samples.values.push([win, 0.0, 1.0 - win, win / 4.0]);

            let first = samples.moves.len();
            let untried = MoveLabel { policy: PolicyLabel::Untried, utility: None };
            samples.moves.resize(first + actions.len(), untried);
            samples.moves[first + random.random_range(0..actions.len())] =
                MoveLabel { policy: PolicyLabel::Share(0.75), utility: Some(2.0 * win - 1.0) };
        }
        samples
    }
}
