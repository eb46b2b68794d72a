//! Checks an export against its checkpoint, as libtorch runs it in f32.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sparring_checkpoints::{Checkpoint, Folded};
use sparring_games::{Game, random, refuse};
use sparring_model::{Device, Inference, Precision};
use sparring_player::Network;
use sparring_search::{Batch, Evaluator};

const POSITIONS: usize = 200;
const ENGINE_POSITIONS: usize = 16;
const BATCHES: [usize; 2] = [1, 64];
/// Rounding stays well below this, and any real fault far above.
const TOLERANCE: f32 = 1e-3;

pub struct Reference<'a, G: Game> {
    game: &'a G,
    positions: Vec<G::State>,
    expected: Batch,
}

impl<'a, G: Game> Reference<'a, G> {
    pub fn new(game: &'a G, checkpoint: &Checkpoint) -> Result<Self> {
        if game.ending(&game.start()).is_some() {
            refuse!("{} is over before it starts; choose a larger board", game.name());
        }
        let random = &mut random::stream(0, "export", &[]);
        let position = |index: usize| {
            let mut state = game.start();
            random::wander(game, &mut state, index * 7 % game.shape().max_plies.min(100), random);
            // As FEN would give it, and turned the way that search shows it to the network.
            let state = game.parse_fen(&game.fen(&state))?;
            Ok(game.transform(&state, game.canonical(&state).1))
        };
        let positions: Vec<_> = (0..POSITIONS).map(position).collect::<Result<_>>()?;
        let mut expected = batch_of(game, &positions);
        let network = Folded::new(&checkpoint.weights);
        Inference::new(&network, game.shape(), Device::CPU, Precision::F32)?
            .evaluate(&mut expected)?;
        Ok(Self { game, positions, expected })
    }

    /// Returns the largest difference in any output.
    pub fn compare(&self, network: &Network) -> Result<f32> {
        let (mut evaluator, mut largest) = (network.evaluator(1), 0f32);
        for size in BATCHES {
            let (mut logits, mut values) = (Vec::new(), Vec::new());
            for positions in self.positions.chunks(size) {
                let mut batch = batch_of(self.game, positions);
                evaluator.evaluate(&mut batch)?;
                logits.append(&mut batch.logits);
                values.append(&mut batch.values);
            }
            let actual = logits.iter().chain(values.as_flattened());
            for (a, b) in
                actual.zip(self.expected.logits.iter().chain(self.expected.values.as_flattened()))
            {
                ensure!(
                    (a - b).abs() <= TOLERANCE * b.abs().max(1.0),
                    "the export computes {a} where the checkpoint has {b}"
                );
                largest = largest.max((a - b).abs());
            }
        }
        Ok(largest)
    }

    /// Starts the engine as a host would, and checks that its policy picks the checkpoint's moves.
    pub fn compare_engine(&self, program: &Path) -> Result<()> {
        let positions = &self.positions[..ENGINE_POSITIONS];
        let ask = |state| format!("position fen {}\ngo nodes 0\n", self.game.fen(state));
        let mut command = Command::new(program.canonicalize()?);
        command.env_clear().current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut engine = command.spawn().context("the exported engine does not start")?;
        let script: String = positions.iter().map(ask).collect();
        let sent =
            engine.stdin.take().map_or(Ok(()), |mut input| input.write_all(script.as_bytes()));
        let output = String::from_utf8(engine.wait_with_output()?.stdout)?;
        sent.context("the exported engine does not listen")?;

        let mut answers =
            output.lines().filter_map(|line| line.strip_prefix("bestmove ")?.split(' ').next());
        for (row, state) in positions.iter().enumerate() {
            let choice = self.game.parse_move(
                state,
                answers.next().context("the exported engine does not answer")?,
            )?;
            let logits = &self.expected.logits[self.expected.span(row)];
            let highest = logits.iter().copied().fold(f32::MIN, f32::max);
            let moves = self.game.moves(state);
            let is_best = moves
                .iter()
                .zip(logits)
                .any(|(&other, &logit)| other == choice && logit >= highest - TOLERANCE);
            ensure!(is_best, "the exported engine plays otherwise in {}", self.game.fen(state));
        }
        Ok(())
    }
}

fn batch_of<G: Game>(game: &G, positions: &[G::State]) -> Batch {
    let mut batch = Batch::default();
    positions.iter().for_each(|state| batch.push(game, state, &game.moves(state)));
    batch
}
