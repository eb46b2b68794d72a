//! Checks an export against its checkpoint in f32.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sparring_errors::refuse;
use sparring_games::{Game, GameLine, random};
use sparring_network::Folded;
use sparring_onnx::Export;
use sparring_search::{Batch, Batcher, Evaluator, Search};
use sparring_simd::SimdNetwork;

const POSITIONS: usize = 200;
const ENGINE_POSITIONS: usize = 16;
const BATCHES: [usize; 2] = [1, 64];
/// Rounding stays well below this, and any real fault far above.
const TOLERANCE: f32 = 1e-3;

pub struct Reference<'a, G: Game> {
    game: &'a G,
    checkpoint: SimdNetwork,
    lines: Vec<GameLine<G>>,
    /// The outputs of the checkpoint for the last position of each line.
    expected: Batch,
}

impl<'a, G: Game> Reference<'a, G> {
    pub fn new(game: &'a G, network: &Folded) -> Result<Self> {
        if game.ending(&game.start()).is_some() {
            refuse!("{} is over before it starts; choose a larger board", game.name());
        }
        let random = &mut random::stream(0, "export", &[]);
        let line = |index: usize| {
            let plies = index * 7 % game.shape().max_plies.min(100);
            GameLine {
                start: game.start(),
                moves: random::play_random_moves(game, &mut game.start(), plies, random),
            }
        };
        let lines: Vec<_> = (0..POSITIONS).map(line).collect();
        let mut checkpoint = SimdNetwork::new(network, game.shape(), None);
        let mut expected = batch_of(game, &lines);
        checkpoint.evaluate(&mut expected)?;
        Ok(Self { game, checkpoint, lines, expected })
    }

    /// Returns the largest difference in any output, as the engine reads and runs the export's layers.
    pub fn compare(&self, export: &Export) -> Result<f32> {
        let mut evaluator = SimdNetwork::new(&export.network, self.game.shape(), None);
        let mut largest = 0f32;
        for size in BATCHES {
            let mut logits = Vec::new();
            let mut values = Vec::new();
            for lines in self.lines.chunks(size) {
                let mut batch = batch_of(self.game, lines);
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
    pub fn compare_engine(&mut self, program: &Path) -> Result<()> {
        let game = self.game;
        let lines = &self.lines[..ENGINE_POSITIONS];
        let ask = |line: &GameLine<G>| {
            let moves: Vec<_> = line.moves.iter().map(|&choice| game.uci(choice)).collect();
            format!("position startpos moves {}\ngo nodes 0\n", moves.join(" "))
        };
        let mut command = Command::new(program.canonicalize()?);
        command.env_clear().current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut engine = command.spawn().context("the exported engine does not start")?;
        let script: String = lines.iter().map(ask).collect();
        let sent =
            engine.stdin.take().map_or(Ok(()), |mut input| input.write_all(script.as_bytes()));
        let output = String::from_utf8(engine.wait_with_output()?.stdout)?;
        sent.context("the exported engine does not listen")?;

        let mut answers =
            output.lines().filter_map(|line| line.strip_prefix("bestmove ")?.split(' ').next());
        for state in lines.iter().map(|line| line.position(game)) {
            let answer = answers.next().context("the exported engine does not answer")?;
            let choice = game.parse_move(&state, answer)?;
            let mut search = Search::new(game, state.clone());
            Batcher::new(game, 0).finish(&mut search, &mut self.checkpoint)?;
            let policy = search.lines();
            let least =
                policy.iter().map(|line| line.prior).fold(0.0, f32::max) * (1.0 - TOLERANCE);
            let is_best = policy.iter().any(|line| line.moves[0] == choice && line.prior >= least);
            ensure!(is_best, "the exported engine plays otherwise in {}", game.fen(&state));
        }
        Ok(())
    }
}

fn batch_of<G: Game>(game: &G, lines: &[GameLine<G>]) -> Batch {
    let mut batch = Batch::default();
    for state in lines.iter().map(|line| line.position(game)) {
        batch.push(game, &state, &game.moves(&state));
    }
    batch
}
