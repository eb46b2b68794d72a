//! The `.nnue` file, as Fairy-Stockfish 14 and later read it, and the engine's integer arithmetic.

use anyhow::{Result, ensure};
use rand::Rng;
use rayon::prelude::*;
use sparring_games::{Diagram, Game, Symmetry, random};
use sparring_storage::Seal;

use crate::board::Board;
use crate::features::{self, Scaling, View};
use crate::labels::{Labels, expected_score};
use crate::student::{ACTIVATION_SCALE, FIRST, SECOND, STRIP, WEIGHT_SCALE, WIDTH};
use crate::variant::with_game;
use crate::{Student, Variant, factors};

/// The seal lies in the description that the file's header has room for.
pub const SEAL: Seal = Seal { marker: "Distilled by Sparring, crc32 " };

const VERSION: u32 = 0x7af3_2f20;
/// The engine recognises its architecture by a hash of the features, and one of the layers after them.
const FEATURES_HASH: u32 = 0x5f23_4cb8 ^ (2 * WIDTH as u32);
const LAYERS_HASH: u32 = 0x6333_76ca;
/// The engine chooses among this many sets of layers by the number of pieces. All are the same here.
const BUCKETS: usize = 8;
/// The inputs of a layer are padded to a multiple of this.
const PADDING: usize = 32;

/// The engine divides the output by this, to get its internal units.
const OUTPUT_SCALE: f32 = 16.0;

/// Rounding stays well below these differences in expected score, and any real fault far above.
const MEAN_TOLERANCE: f32 = 0.02;
const TOLERANCE: f32 = 0.2;
const CHECKED_POSITIONS: usize = 500;

/// A student in the engine's integers.
pub struct Nnue {
    variant: Variant,
    bias: [i16; WIDTH],
    /// These two are indexed by the king's block, and then by the feature.
    weights: Vec<[i16; WIDTH]>,
    linear: Vec<i32>,
    layers: [Layer; 3],
}

struct Layer {
    bias: Vec<i32>,
    /// The weights of each output.
    weights: Vec<Vec<i8>>,
}

/// The engine's internal units for one logit of expected score; a pawn is 208. Its pruning margins are in
/// these units, so a larger scale prunes more.
fn units_per_logit(variant: Variant) -> f32 {
    match variant {
        Variant::Crazyhouse => 1200.0,
        Variant::Clobber | Variant::Clobber10 => 2400.0,
    }
}

/// Returns the largest weight of the output layer that fits its byte in the file.
pub(crate) fn output_limit(variant: Variant) -> f32 {
    f32::from(i8::MAX) * ACTIVATION_SCALE / (units_per_logit(variant) * OUTPUT_SCALE)
}

impl Nnue {
    /// Rounds `student`, and fails unless the result agrees with it on positions of random play.
    pub fn new(student: &Student) -> Result<Self> {
        let nnue = Self::rounded(student);
        nnue.check_agrees_with(student)?;
        Ok(nnue)
    }

    fn rounded(student: &Student) -> Self {
        let Student { variant, strips, head, .. } = student;
        let per_logit = units_per_logit(*variant) * OUTPUT_SCALE;
        let block_size = features::block_size(*variant);
        let of_feature = |index: usize| {
            let features = [(index % block_size) as u16].into_iter().collect();
            let view = factors::mirrored(*variant, View { king: index / block_size, features });
            let feature = view.features[0].into();
            let rows = strips.iter().map(|strip| strip.feature(*variant, view.king, feature).0);
            (accumulator_integers(rows), (head.linear[feature] * per_logit).round() as i32)
        };
        let indices = 0..features::blocks(*variant) * block_size;
        let (weights, linear) = indices.into_par_iter().map(of_feature).unzip();

        let first_weights = (0..FIRST).map(|output| {
            let mut weights = vec![0.0; 2 * WIDTH];
            for (side, half) in weights.chunks_mut(WIDTH).enumerate() {
                for (strip, channels) in strips.iter().zip(half.chunks_mut(STRIP)) {
                    channels.copy_from_slice(&strip.rows[strip.first_layer_row(side, output)].0);
                }
            }
            weights
        });
        let second_weights =
            (0..SECOND).map(|output| head.second_weights.map(|weights| weights[output]).to_vec());
        let output_weights = [head.output_weights.to_vec()].into_iter();
        let layers = [
            Layer::hidden(&head.first_bias, first_weights),
            Layer::hidden(&head.second_bias, second_weights),
            Layer::new(&[head.output_bias], output_weights, per_logit / ACTIVATION_SCALE),
        ];
        let bias = accumulator_integers(strips.iter().map(|strip| strip.bias().0));
        Self { variant: *variant, bias, weights, linear, layers }
    }

    fn check_agrees_with(&self, student: &Student) -> Result<()> {
        let positions = with_game!(self.variant, game => random_positions(game, self.variant));
        let difference = |index: usize| {
            let board = positions.board(index);
            let logit = self.value(board) / units_per_logit(self.variant);
            (expected_score(logit) - expected_score(student.evaluate(board))).abs()
        };
        let differences: Vec<f32> = (0..positions.len()).into_par_iter().map(difference).collect();
        let mean = differences.iter().sum::<f32>() / differences.len() as f32;
        let largest = differences.into_iter().fold(0.0, f32::max);
        ensure!(
            mean <= MEAN_TOLERANCE && largest <= TOLERANCE,
            "the NNUE's expected score differs from the student's by {mean} on average, and by up to {largest}"
        );
        Ok(())
    }

    /// Returns the value that the engine's search gets for the side to move, in its internal units. The
    /// engine rounds a few times more, and lowers the value as its fifty-move counter rises.
    pub fn evaluate(&self, diagram: &Diagram) -> f32 {
        let mut bytes = Vec::new();
        Board::encode(self.variant, diagram, &mut bytes);
        self.value(Board { variant: self.variant, bytes: &bytes })
    }

    fn value(&self, board: Board<'_>) -> f32 {
        let mut activations = Vec::new();
        let mut linear = [0; 2];
        for (side, view) in View::both(board, Symmetry::IDENTITY).iter().enumerate() {
            let mut accumulator = self.bias;
            for &feature in &view.features {
                let index = view.king * features::block_size(self.variant) + usize::from(feature);
                linear[side] += self.linear[index];
                for (sum, &weight) in accumulator.iter_mut().zip(&self.weights[index]) {
                    *sum = sum.wrapping_add(weight);
                }
            }
            activations.extend(accumulator.map(|sum| i32::from(sum).clamp(0, 127)));
        }
        let [first, second, output] = &self.layers;
        for layer in [first, second] {
            let sums = layer.apply(&activations).into_iter();
            activations = sums.map(|sum| (sum / WEIGHT_SCALE as i32).clamp(0, 127)).collect();
        }
        let scaling = Scaling::of(board);
        let layers = output.apply(&activations)[0] as f32;
        let linear = ((linear[0] - linear[1]) / 2) as f32;
        (scaling.layers * layers + scaling.linear * linear) / OUTPUT_SCALE
    }

    /// Returns the file, with its seal.
    pub fn to_bytes(&self) -> Vec<u8> {
        let description = format!("{}{}", SEAL.marker, Seal::BLANK);
        let header = [VERSION, FEATURES_HASH ^ LAYERS_HASH, description.len() as u32];
        let mut bytes: Vec<u8> = header.into_iter().flat_map(u32::to_le_bytes).collect();
        bytes.extend(description.bytes());

        bytes.extend(FEATURES_HASH.to_le_bytes());
        bytes.extend(self.bias.iter().flat_map(|bias| bias.to_le_bytes()));
        bytes.extend(self.weights.as_flattened().iter().flat_map(|weight| weight.to_le_bytes()));
        for weight in &self.linear {
            bytes.extend([weight.to_le_bytes(); BUCKETS].as_flattened());
        }
        for _ in 0..BUCKETS {
            bytes.extend(LAYERS_HASH.to_le_bytes());
            self.layers.iter().for_each(|layer| layer.write(&mut bytes));
        }
        SEAL.applied_to(bytes)
    }
}

/// Joins one row of each strip.
fn accumulator_integers(rows: impl Iterator<Item = [f32; STRIP]>) -> [i16; WIDTH] {
    let mut integers = [0; WIDTH];
    for (integer, weight) in integers.iter_mut().zip(rows.flatten()) {
        *integer = (weight * ACTIVATION_SCALE).round() as i16;
    }
    integers
}

impl Layer {
    /// A weight of 1 becomes the integer `scale`.
    fn new(bias: &[f32], weights: impl Iterator<Item = Vec<f32>>, scale: f32) -> Self {
        let integer = |weight: f32| (weight * scale).round_ties_even() as i8;
        Self {
            bias: bias
                .iter()
                .map(|bias| (bias * scale * ACTIVATION_SCALE).round() as i32)
                .collect(),
            weights: weights.map(|row| row.into_iter().map(integer).collect()).collect(),
        }
    }

    /// The engine rounds a hidden layer's sums down. Half a step more in the bias rounds them to the nearest.
    fn hidden(bias: &[f32], weights: impl Iterator<Item = Vec<f32>>) -> Self {
        let mut layer = Self::new(bias, weights, WEIGHT_SCALE);
        layer.bias.iter_mut().for_each(|bias| *bias += WEIGHT_SCALE as i32 / 2);
        layer
    }

    fn apply(&self, inputs: &[i32]) -> Vec<i32> {
        let product = |weights: &Vec<i8>| -> i32 {
            weights.iter().zip(inputs).map(|(&weight, input)| i32::from(weight) * input).sum()
        };
        self.bias.iter().zip(&self.weights).map(|(bias, weights)| bias + product(weights)).collect()
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.bias.iter().flat_map(|bias| bias.to_le_bytes()));
        for weights in &self.weights {
            let end = bytes.len() + weights.len().next_multiple_of(PADDING);
            bytes.extend(weights.iter().flat_map(|weight| weight.to_le_bytes()));
            bytes.resize(end, 0);
        }
    }
}

/// Returns positions from all stages of random games. Their labels are random too.
pub(crate) fn random_positions<G: Game>(game: &G, variant: Variant) -> Labels {
    let random = &mut random::stream(0, "nnue", &[]);
    let mut positions = Labels::new(variant);
    for index in 0..CHECKED_POSITIONS {
        let mut state = game.start();
        random::play_random_moves(game, &mut state, index % variant.squares(), random);
        positions.push(&game.diagram(&state), random.random());
    }
    positions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_notices_a_wrong_weight_layout() {
        let student = Student::shipped(Variant::Crazyhouse).unwrap().unwrap();
        let mut nnue = Nnue::new(&student).unwrap();
        // Each king now has the block of the square beside it.
        nnue.weights.rotate_left(features::block_size(Variant::Crazyhouse));
        assert!(nnue.check_agrees_with(&student).is_err());
    }
}
