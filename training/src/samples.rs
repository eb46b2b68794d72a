//! Examples laid out for the loss. Only legal moves appear, so the policy is masked by design.

use ndarray::{Array2, s};
use rand::Rng;
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use sparring_games::random::{self, Random};
use sparring_games::{Game, Symmetry};
use sparring_model::Packing;
use sparring_search::Batch;
use sparring_selfplay::MoveTarget;

use crate::replay::{Example, ReplayBuffer};

/// The target of a legal move that search never tried.
pub const UNTRIED: f32 = -1.0;
/// The target in the columns after a position's last legal move, and of a move that teaches nothing.
pub const PADDING: f32 = -2.0;

/// Few enough to share a batch among many threads.
const CHUNK: usize = 32;

/// Draws from the newest `window` positions of a buffer.
pub struct Sampler<'a, G: Game> {
    pub game: &'a G,
    pub buffer: &'a ReplayBuffer<G>,
    pub window: usize,
    pub symmetries: bool,
    pub td_lambda: f32,
}

impl<G: Game> Sampler<'_, G> {
    pub fn draw(&self, count: usize, random: &mut Random) -> Samples {
        let examples = (0..count).map(|_| {
            let example = self.buffer.draw(self.window, self.td_lambda, random);
            let symmetry = self.game.symmetries(&example.state).choose(random);
            (example, symmetry.filter(|_| self.symmetries).copied().unwrap_or(Symmetry::IDENTITY))
        });
        Samples::new(self.game, examples)
    }

    /// On all threads of the current pool, with the planes packed for a device.
    pub fn draw_packed(&self, count: usize, packing: &Packing, random: &mut Random) -> Samples {
        let seed = random.random();
        let chunk = |first: usize| {
            let rows = CHUNK.min(count - first);
            let samples = self.draw(rows, &mut random::stream(seed, "chunk", &[first as u64]));
            let mut inputs = vec![0; rows * packing.bytes()];
            packing.pack(&samples.inputs, &mut inputs);
            Samples { inputs, ..samples }
        };
        Samples::join(&(0..count).into_par_iter().step_by(CHUNK).map(chunk).collect::<Vec<_>>())
    }
}

pub struct Samples {
    /// Each position's planes, plain or packed.
    pub inputs: Vec<u8>,
    /// A row for each position, with a column for each legal move.
    pub actions: Array2<i64>,
    /// Laid out as `actions`: a probability, [`UNTRIED`] or [`PADDING`].
    pub policy: Array2<f32>,
    /// Laid out as `actions`: what each move is worth, or [`MoveTarget::NO_UTILITY`].
    pub utilities: Array2<f32>,
    /// Win, draw, loss, and the margin in the network's unit.
    pub value: Array2<f32>,
}

impl Samples {
    /// Shows each example under its symmetry: the board and the policy turn together.
    pub fn new<'a, G: Game>(
        game: &G,
        examples: impl Iterator<Item = (Example<'a, G>, Symmetry)>,
    ) -> Self {
        let (mut batch, mut targets, mut values) = (Batch::default(), Vec::new(), Vec::new());
        let mut moves = Vec::new();
        let margin_unit = game.shape().margin_unit().max(1.0);
        for (example, symmetry) in examples {
            let Example { ref state, value: [win, draw, loss, margin], .. } = example;
            let has_policy = !example.is_lost || example.targets().any(|t| t.share() > 0.0);
            let unlisted = (if has_policy { UNTRIED } else { PADDING }, MoveTarget::NO_UTILITY);
            game.legal_moves(state, &mut moves);
            for choice in &mut moves {
                let action = game.action(state, *choice);
                let target = example.targets().find(|target| target.action() == action);
                targets.push(target.map_or(unlisted, |t| (t.share(), t.utility())));
                *choice = game.transform_move(*choice, symmetry);
            }
            batch.push(game, &game.transform(state, symmetry), &moves);
            values.push([win, draw, loss, margin / margin_unit]);
        }
        let size =
            (batch.len(), (0..batch.len()).map(|row| batch.span(row).len()).max().unwrap_or(0));
        let (mut actions, mut policy) = (Array2::zeros(size), Array2::from_elem(size, PADDING));
        let mut utilities = Array2::from_elem(size, MoveTarget::NO_UTILITY);
        for row in 0..batch.len() {
            for (column, at) in batch.span(row).enumerate() {
                actions[[row, column]] = batch.actions[at].into();
                (policy[[row, column]], utilities[[row, column]]) = targets[at];
            }
        }
        Self { inputs: batch.inputs, actions, policy, utilities, value: Array2::from(values) }
    }

    fn join(parts: &[Self]) -> Self {
        Self {
            inputs: parts.iter().map(|part| &part.inputs[..]).collect::<Vec<_>>().concat(),
            actions: stack(parts.iter().map(|part| &part.actions), 0),
            policy: stack(parts.iter().map(|part| &part.policy), PADDING),
            utilities: stack(parts.iter().map(|part| &part.utilities), MoveTarget::NO_UTILITY),
            value: stack(parts.iter().map(|part| &part.value), 0.0),
        }
    }
}

/// The rows of all `parts`, each filled up to the widest with `padding`.
fn stack<'a, T: Copy + 'a>(
    parts: impl Iterator<Item = &'a Array2<T>> + Clone,
    padding: T,
) -> Array2<T> {
    let rows = parts.clone().map(Array2::nrows).sum();
    let columns = parts.clone().map(Array2::ncols).max().unwrap_or(0);
    let (mut whole, mut first) = (Array2::from_elem((rows, columns), padding), 0);
    for part in parts {
        whole.slice_mut(s![first..first + part.nrows(), ..part.ncols()]).assign(part);
        first += part.nrows();
    }
    whole
}

#[cfg(test)]
mod tests {
    use sparring_games::{Clobber, Crazyhouse};
    use sparring_records::{StoredGames, arrays, positions};

    use super::*;
    use crate::{Machine, TrainingJob};

    #[test]
    fn exported_arrays_are_what_the_trainer_sees() {
        let (game, folder) = (&Crazyhouse, tempfile::tempdir().unwrap());
        let mut job = TrainingJob::new(folder.path(), Machine::new("cpu", Some(1)).unwrap());
        let settings = ["seed=1", "network.blocks=1", "network.channels=8", "run.batch=4"];
        (job.overrides.assignments, job.games) = (settings.map(String::from).into(), Some(3));
        job.run(game, &|| false, &mut |_| {}).unwrap();
        let (mut games, mut compared) = (StoredGames::open(folder.path(), None).unwrap(), 0);
        while let Some(record) = games.next_game().unwrap() {
            let mut buffer = ReplayBuffer::new(game, 1000);
            buffer.add(&record).unwrap();
            let positions = positions(game, &record, games.td_lambda).unwrap();
            for (age, position) in positions.iter().rev().enumerate() {
                let example = (buffer.example(age, games.td_lambda), Symmetry::IDENTITY);
                let seen = Samples::new(game, [example].into_iter());
                let row = |name: &str| {
                    let (arrays, mut bytes) = (arrays(game, 0), Vec::new());
                    let array = arrays.iter().find(|array| array.name == name).unwrap();
                    array.write(game, position, 0, &mut bytes);
                    bytes
                };
                let floats = |name| -> Vec<f32> {
                    row(name).as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
                };
                let by_square = Array2::from_shape_vec((64, seen.inputs.len() / 64), seen.inputs);
                assert!(row("planes").iter().eq(by_square.unwrap().t()));
                assert_eq!(floats("value"), seen.value.as_slice().unwrap()[..3]);
                let (policy, tried) = (floats("policy"), row("tried"));
                for (&action, &share) in seen.actions.iter().zip(&seen.policy) {
                    assert_eq!(tried[action as usize] == 1, share >= 0.0);
                    let is_taught = share >= 0.0 && position.has_policy;
                    assert!(!is_taught || (policy[action as usize] - share).abs() < 1e-3);
                }
                compared += 1;
            }
        }
        assert!(compared > 20);
    }

    #[test]
    fn the_policy_turns_with_the_board() {
        let game = Clobber::<1>::new("clobber:3x3".parse().unwrap());
        let state = game.parse_fen("3/p2/Ppp w").unwrap();
        let taught = game.parse_move(&state, "a1b1").unwrap();
        let policy = ndarray::arr1(&[MoveTarget::new(game.action(&state, taught), 1.0, 0.0).0]);
        for &symmetry in game.symmetries(&state) {
            let example = Example {
                state,
                policy: policy.view(),
                value: [1.0, 0.0, 0.0, 0.0],
                is_lost: false,
            };
            let samples = Samples::new(&game, [(example, symmetry)].into_iter());
            let column = samples.policy.iter().position(|&share| share == 1.0).unwrap();
            let action = samples.actions[[0, column]] as usize;
            let (from, step) = (action / 4, [3, 1, -3, -1][action % 4]);
            assert_eq!(
                [from, from.wrapping_add_signed(step)],
                [0, 1].map(|at| symmetry.apply(at, 3, 3))
            );
            assert_eq!(
                samples.inputs[from * game.shape().planes.len() + 1],
                1,
                "no own stone there"
            );
        }
    }
}
