//! Tries each fast path of training with the real loss and optimiser.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rand::Rng;
use rand::seq::IndexedRandom;
use rayon::ThreadPool;
use sparring_games::{Game, random};
use sparring_model::{FastPath, Precision, Trial, Verdict, adopt_fast_paths, with_cudnn_benchmark};
use sparring_network::Weights;
use sparring_selfplay::{MoveTarget, Record, TrainingTarget};

use super::Learner;
use crate::optimiser::Snapshot;
use crate::replay::ReplayBuffer;
use crate::{Config, Machine};

/// bf16 differs from f32 by about a hundredth.
const TOLERANCE: f64 = 0.1;
const TIME: Duration = Duration::from_millis(150);

#[derive(Clone, Copy)]
struct Options {
    precision: Precision,
    graph: bool,
}

/// The graph comes first: without it, launches set the pace in either precision.
const PATHS: [FastPath<Options>; 2] = [
    ("a CUDA graph for training", |options| options.graph = true),
    ("bf16 for training", |options| options.precision = Precision::Bf16),
];

impl<G: Game> Learner<G> {
    /// On a GPU, with the fast paths that prove themselves there, and in the precision that trains
    /// best unless the user has chosen one. No other thread may be using the GPU.
    pub fn tuned(
        game: &G,
        snapshot: &Snapshot,
        settings: &Config,
        machine: &Machine,
        pool: Arc<ThreadPool>,
    ) -> Result<(Self, Vec<Verdict>)> {
        let chosen = settings.run.chosen_precision()?;
        let plain = Options { precision: chosen.unwrap_or(Precision::F32), graph: false };
        let build = |snapshot: &Snapshot, options: Options| -> Result<Self> {
            let mut learner =
                Self::new(game, snapshot, settings, machine, options.precision, pool.clone())?;
            if options.graph {
                learner.capture(snapshot)?;
            }
            Ok(learner)
        };
        if !machine.tries_fast_paths() || game.ending(&game.start()).is_some() {
            return Ok((build(snapshot, plain)?, Vec::new()));
        }
        let (start, buffer) =
            (Snapshot::fresh(Weights::for_checks(snapshot.architecture)), random_games(game)?);
        let paths = &PATHS[..if chosen.is_some() { 1 } else { PATHS.len() }];
        let trial = |&options: &Options| build(&start, options)?.trial(&start, &buffer);
        let (options, verdicts) =
            with_cudnn_benchmark(|| adopt_fast_paths(plain, paths, TOLERANCE, trial))?;
        Ok((build(snapshot, options)?, verdicts))
    }

    /// Takes a learner that is at `start` two steps on, so that batch and rate change once. Returns
    /// what [`Snapshot::progress_since`] does.
    pub fn probe(&mut self, start: &Snapshot, buffer: &ReplayBuffer<G>) -> Result<[Vec<f32>; 3]> {
        (0..2).try_for_each(|_| self.step(buffer, buffer.len()))?;
        Ok(self.optimiser.snapshot()?.progress_since(start))
    }

    fn trial(mut self, start: &Snapshot, buffer: &ReplayBuffer<G>) -> Result<Trial> {
        let outputs = self.probe(start, buffer)?.into();
        let (began, before) = (Instant::now(), self.steps());
        while self.steps() < before + 3 || began.elapsed() < TIME {
            self.step(buffer, buffer.len())?;
        }
        // Reading a result waits for the device.
        self.loss_sum.as_ref().map(|(sum, _)| sum.f_double_value(&[0])).transpose()?;
        Ok(Trial {
            outputs,
            per_second: (self.steps() - before) as f64 / began.elapsed().as_secs_f64(),
        })
    }
}

/// Positions of random games with made-up targets, for checks. The game must not be over at its start.
pub fn random_games<G: Game>(game: &G) -> Result<ReplayBuffer<G>> {
    const POSITIONS: usize = 2000;
    let (mut buffer, random) =
        (ReplayBuffer::new(game, POSITIONS), &mut random::stream(0, "checks", &[]));
    anyhow::ensure!(
        game.ending(&game.start()).is_none(),
        "{} is over before it starts",
        game.name()
    );
    while buffer.len() < POSITIONS {
        let (mut state, mut record) = (game.start(), Record::default());
        for ply in 0..game.shape().max_plies.min(100) as u16 {
            let moves = game.moves(&state);
            let playable = moves.choose(random).filter(|_| game.outcome(&state, &moves).is_none());
            let Some(&choice) = playable else { break };
            let (action, win) = (game.action(&state, choice), random.random_range(0.5..1.0));
            let policy = vec![MoveTarget::new(action, 0.75, 2.0 * win - 1.0)];
            record.targets.push(TrainingTarget::new(ply, policy, [win, 0.0, 1.0 - win, win]));
            record.actions.push(action);
            game.play(&mut state, choice);
        }
        buffer.add(&record)?;
    }
    Ok(buffer)
}

#[cfg(test)]
mod tests {
    use sparring_games::SanJego;
    use sparring_model::{Device, relative_error};

    use super::*;
    use crate::{Overrides, thread_pool};

    /// The largest error of [`Learner::probe`] against a plain learner's, after `change`.
    fn error(setting: &str, change: impl Fn(&mut Learner<SanJego<1>>, &Snapshot)) -> f64 {
        let game = &SanJego::new("san-jego:4x4".parse().unwrap());
        let (machine, buffer) = (Machine::pipelined_on(Device::CPU), random_games(game).unwrap());
        let plain = Config::defaults(game, &machine, 0);
        let start = Snapshot::fresh(Weights::for_checks(plain.architecture(&game.shape())));
        let overrides = Overrides { file: None, assignments: vec![setting.into()] };
        let [mut expected, mut actual] =
            [plain.clone(), plain.with_overrides(&overrides, &game.shape()).unwrap()].map(
                |settings| {
                    let pool = thread_pool(2).unwrap();
                    Learner::new(game, &start, &settings, &machine, Precision::F32, pool).unwrap()
                },
            );
        change(&mut actual, &start);
        let [actual, expected] =
            [&mut actual, &mut expected].map(|l| l.probe(&start, &buffer).unwrap());
        actual.iter().zip(&expected).map(|(a, b)| relative_error(a, b)).fold(0.0, f64::max)
    }

    #[test]
    fn a_wrong_rate_loss_or_optimiser_is_told_from_the_right_one() {
        for wrong in ["learning_rate=0.008", "value_weight=1", "muon=false"] {
            let error = error(&format!("training.{wrong}"), |_, _| {});
            assert!(error > TOLERANCE, "{wrong}: {error}");
        }
    }

    #[test]
    fn warming_up_for_a_graph_leaves_no_trace() {
        let capture = |learner: &mut Learner<_>, start: &Snapshot| {
            assert!(learner.capture(start).unwrap_err().to_string().contains("no CUDA graphs"));
            assert_eq!(learner.snapshot().unwrap(), *start);
        };
        assert_eq!(error("seed=0", capture), 0.0);
    }

    #[test]
    fn a_batch_that_is_split_for_want_of_memory_teaches_the_same() {
        let error = error("seed=0", |learner, _| learner.pieces = 2);
        assert!(error > 0.0 && error < TOLERANCE, "{error}");
    }
}
