//! Self-play for a learner on another machine.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rand::Rng;
use rayon::ThreadPool;
use sparring_arena::Stop;
use sparring_cluster::{Assignment, LearnerStatus, RunConfig, WorkerClient};
use sparring_games::{Game, random};
use sparring_model::Calibration;
use sparring_network::Architecture;
use sparring_selfplay::{Evaluators, Lockstep};

use crate::actors::{Actors, PATIENCE, Servers};
use crate::machine::{Arithmetic, Node};
use crate::{Config, Machine, thread_pool};

/// A pipelined worker talks to its store at least this often.
const LONGEST_ROUND: Duration = Duration::from_secs(5);

/// Plays with the newest weights, until the run ends or `stop` comes true. Games that are
/// unfinished by then are dropped.
pub fn run_worker<G: Game>(
    game: &G,
    machine: &Machine,
    seed: u64,
    client: &mut WorkerClient<'_>,
    stop: Stop<'_>,
    say: &mut dyn FnMut(String),
) -> Result<()> {
    let Some(Assignment { config, checkpoint, .. }) = client.assignment()? else { return Ok(()) };
    checkpoint.check_plays(game)?;
    let (shape, pool) = (game.shape(), thread_pool(machine.threads)?);
    let mut settings = Config::defaults(game, machine, seed);
    (settings.network, settings.selfplay) =
        (checkpoint.weights.architecture.into(), config.selfplay);
    settings.run.batch = config.batch.unwrap_or(settings.run.batch);
    settings.run.precision = config.precision.clone().unwrap_or(settings.run.precision);
    machine.check_memory(&settings, &shape, Node::Worker)?;
    let calibrated = machine.calibrate(game, &checkpoint.weights)?;
    let (calibration, arithmetic) = machine.inference(&settings.run, calibrated)?;
    let batch = calibration.batch;
    say(format!("playing {} on {}: {arithmetic}, batch {batch}", game.name(), machine.describe()));
    let worker = Worker { game, machine, settings, calibration, arithmetic, pool, stop };
    if machine.is_pipelined() {
        worker.play_pipelined(client, say)
    } else {
        worker.play_in_lockstep(client)
    }
}

struct Worker<'a, G: Game> {
    game: &'a G,
    machine: &'a Machine,
    settings: Config,
    calibration: Calibration,
    arithmetic: Arithmetic,
    pool: Arc<ThreadPool>,
    stop: Stop<'a>,
}

impl<G: Game> Worker<'_, G> {
    /// The run's progress keeps a worker that is restarted with its seed from repeating itself.
    fn seed(&self, status: &LearnerStatus, round: u64) -> u64 {
        random::stream(self.settings.seed, "worker", &[status.positions, round]).random()
    }

    fn play_in_lockstep(&self, client: &mut WorkerClient<'_>) -> Result<()> {
        let Self { game, machine, calibration, .. } = *self;
        let (shape, parallelism) = (game.shape(), machine.parallelism(calibration.batch));
        let (mut last, mut unfinished) = (None::<(RunConfig, _)>, Vec::new());
        for generation in 0.. {
            let Some(Assignment { config, status, checkpoint, .. }) = client.assignment()? else {
                break;
            };
            let mut selfplay = match last.take().filter(|(known, _)| known == config) {
                Some((_, selfplay)) => selfplay,
                None => Lockstep::new(
                    game,
                    config.selfplay,
                    config.starts(game)?,
                    parallelism,
                    self.pool.clone(),
                ),
            };
            let weights = &checkpoint.weights;
            let pace = machine.pace(
                &config.selfplay,
                weights.architecture,
                &shape,
                parallelism,
                own_share(status),
            );
            let (evaluators, _) = machine.self_play_evaluators(game, weights, self.arithmetic)?;
            let network = Evaluators {
                network_step: Some(checkpoint.description.step),
                make: &|_| evaluators(shape),
            };
            let (seed, began) = (self.seed(status, generation), Instant::now());
            let Some(played) = selfplay.play(seed, pace, &unfinished, &network, self.stop)? else {
                break;
            };
            (last, unfinished) = (Some((config.clone(), selfplay)), played.unfinished);
            client.upload(played.finished, played.moves as f64 / began.elapsed().as_secs_f64())?;
        }
        Ok(())
    }

    /// Self-play goes on while this thread talks to the store, and pauses by itself if that lasts.
    fn play_pipelined(
        &self,
        client: &mut WorkerClient<'_>,
        say: &mut dyn FnMut(String),
    ) -> Result<()> {
        let (mut unfinished, mut round) = (Vec::new(), 0);
        while let Some(Assignment { config, status, checkpoint, .. }) = client.assignment()? {
            let Self { game, machine, calibration, .. } = *self;
            let servers = Servers::start(game, machine, calibration, &checkpoint.weights)?;
            servers.verdicts.iter().for_each(|verdict| say(verdict.to_string()));
            let (starts, pool, seed) =
                (config.starts(game)?, self.pool.clone(), self.seed(status, round));
            let actors =
                Actors::new(game, servers, config.selfplay, starts, pool, unfinished, seed);
            let started_for = (config.clone(), checkpoint.weights.architecture);
            let Some(speed) = self.feed(client, &actors, &started_for)? else { break };
            let played = actors.pipeline.stop()?;
            client.upload(played.finished, speed)?;
            (unfinished, round) = (played.unfinished, round + 1);
        }
        Ok(())
    }

    /// If the run goes on with other settings or a grown network, returns the positions a second
    /// that were last played.
    fn feed(
        &self,
        client: &mut WorkerClient<'_>,
        actors: &Actors<G>,
        started_for: &(RunConfig, Architecture),
    ) -> Result<Option<f64>> {
        let (mut loaded, mut last_round, mut speed) = (None, Instant::now(), 0.0);
        while let Some(Assignment { config, status, checkpoint, .. }) = client.assignment()? {
            if (config, checkpoint.weights.architecture) != (&started_for.0, started_for.1) {
                return Ok(Some(speed));
            }
            let version = (status.call.clone(), checkpoint.description.step);
            if loaded.replace(version.clone()) != Some(version) {
                actors.load(&checkpoint.weights, checkpoint.description.step)?;
            }
            let (wanted, began) = (actors.keep_pace(own_share(status)), Instant::now());
            let (mut games, mut positions, mut moves) = (Vec::new(), 0, 0);
            while positions < wanted && !(self.stop)() && began.elapsed() < LONGEST_ROUND {
                let played = actors.pipeline.take(PATIENCE)?;
                positions +=
                    played.finished.iter().map(|game| game.targets.len() as u64).sum::<u64>();
                moves += played.moves;
                games.extend(played.finished);
            }
            let seconds =
                std::mem::replace(&mut last_round, Instant::now()).elapsed().as_secs_f64();
            speed = moves as f64 / seconds;
            client.upload(games, speed)?;
        }
        Ok(None)
    }
}

/// The run's positions for each worker, by which a worker sets its pace.
fn own_share(status: &LearnerStatus) -> u64 {
    status.positions / status.workers.max(1) as u64
}
