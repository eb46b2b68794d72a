//! Self-play for a learner on another machine.

use std::time::{Duration, Instant};

use anyhow::Result;
use rand::Rng;
use sparring_cluster::{Assignment, Progress, WorkerClient};
use sparring_games::random;
use sparring_search::Stop;

use crate::sources::{self, GameSource, Held, Request, SelfPlay};
use crate::{Config, Environment, Machine, Node, TrainingEvent};

/// A pipelined worker talks to its store at least this often.
const LONGEST_ROUND: Duration = Duration::from_secs(5);

/// Plays with the newest weights, until the run ends or `stop` comes true. Games that are
/// unfinished by then are dropped.
pub fn run_worker(
    game: &dyn Environment,
    machine: &Machine,
    seed: u64,
    client: &mut WorkerClient<'_>,
    stop: Stop<'_>,
    say: &mut dyn FnMut(String),
) -> Result<()> {
    let Some(first) = client.assignment()? else { return Ok(()) };
    // The run's progress keeps a worker that is restarted with its seed from repeating itself.
    let seed = random::stream(seed, "worker", &[first.status.positions]).random();
    let mut setup = set_up(game, machine, seed, first, say)?;
    let mut source = sources::self_play(setup.clone(), Held::default());
    let mut made_for = (first.config.clone(), first.checkpoint.weights.architecture);

    while let Some(assignment @ Assignment { config, checkpoint, .. }) = client.assignment()? {
        if (config, checkpoint.weights.architecture) != (&made_for.0, made_for.1) {
            made_for = (config.clone(), checkpoint.weights.architecture);
            let held = stopped(source, &setup)?;
            setup = set_up(game, machine, seed, assignment, say)?;
            source = sources::self_play(setup.clone(), held);
        }
        let (games, moves_per_second) = play_round(&mut *source, assignment, stop, say)?;
        client.upload(games, moves_per_second)?;
    }
    Ok(())
}

/// Calibrates the machine for the network and the settings of an assignment. Its devices must be idle.
fn set_up(
    game: &dyn Environment,
    machine: &Machine,
    seed: u64,
    Assignment { config, checkpoint, .. }: &Assignment,
    say: &mut dyn FnMut(String),
) -> Result<SelfPlay> {
    checkpoint.check_plays(&game.name(), &game.shape())?;
    let mut settings = Config::defaults(game, machine, seed);
    settings.network = checkpoint.weights.architecture;
    settings.selfplay = config.selfplay;
    settings.run.batch = config.batch.unwrap_or(settings.run.batch);
    settings.run.precision = config.precision.clone().unwrap_or(settings.run.precision);
    settings.check_memory(machine, &game.shape(), Node::Worker)?;
    let calibrated = machine.calibrate(&game.encoding(), &checkpoint.weights)?;
    let compute = settings.run.compute(machine, calibrated)?;
    say(format!(
        "playing {} on {}: {}, batch {}",
        game.name(),
        machine.describe(),
        compute.arithmetic,
        compute.calibration.batch
    ));
    let starts = config.starts();
    Ok(SelfPlay { game: game.shared(), config: config.selfplay, starts, seed, compute })
}

/// Ends `source`, which was made for `setup`, and returns the games that it held.
fn stopped(mut source: Box<dyn GameSource>, setup: &SelfPlay) -> Result<Held> {
    let mut kept = Held::default();
    source.pause(setup)?;
    source.save(&mut |held| {
        kept = held;
        Ok(())
    })?;
    Ok(kept)
}

/// Plays until the weights should be renewed, and returns the games with the moves a second. A pipeline
/// goes on while the caller talks to the store, and pauses by itself if that lasts.
fn play_round(
    source: &mut dyn GameSource,
    Assignment { status, checkpoint, .. }: &Assignment,
    stop: Stop<'_>,
    say: &mut dyn FnMut(String),
) -> Result<(Vec<sparring_records::Record>, f64)> {
    let mut request = Request {
        progress: Progress {
            step: checkpoint.description.step,
            // A worker sets its pace by its own share of the run.
            positions: status.positions / status.workers.max(1) as u64,
            ..Progress::default()
        },
        weights: &|| Ok(checkpoint.weights.clone()),
        // An upload says that its games were played with these weights.
        swaps_at_once: true,
        stop,
        tell: &mut |event| {
            if let TrainingEvent::Note(text) | TrainingEvent::Warning(text) = event {
                say(text);
            }
        },
    };
    let began = Instant::now();
    let mut games = Vec::new();
    loop {
        let delivery = source.next_games(&mut request)?;
        games.extend(delivery.played.finished);
        if delivery.ends_generation || stop() || began.elapsed() >= LONGEST_ROUND {
            return Ok((games, delivery.moves_per_second));
        }
    }
}
