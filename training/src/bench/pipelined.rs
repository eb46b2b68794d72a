//! Pipelined self-play, on real devices and on a simulated one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use sparring_games::Game;
use sparring_model::{SimulatedGpu, Usage};
use sparring_network::Weights;
use sparring_search::Counts;
use sparring_selfplay::{Starts, Unfinished};

use super::playing::{Playing, Setup};
use super::{Rate, Simulation};
use crate::actors::{Actors, PATIENCE, Servers};
use crate::machine::pace_by_age;
use crate::trainer::{SimulatedRun, simulate_run};
use crate::{Config, Machine, Overrides, TrainingJob, thread_pool};

impl<G: Game> Setup<'_, G> {
    pub fn play_pipelined(
        &self,
        weights: &Weights,
        under_way: &[Unfinished],
        time: Duration,
    ) -> Result<Playing> {
        let Setup { game, machine, settings, calibration, .. } = *self;
        let (raw_batch, mut raw) = (self.best_raw_batch(time / 40), Rate::default());
        self.time_raw(&mut raw, raw_batch, time / 8)?;
        let servers = Servers::start(game, machine, calibration, weights)?;
        let inference_fast_paths = servers.verdicts.clone();
        let games = repeated(under_way, machine.games_in_flight(calibration.batch));
        let actors = Actors::new(
            game,
            servers,
            settings.selfplay,
            Starts::Standard,
            self.pool.clone(),
            games,
            0,
        );
        play(&actors, time / 8)?;
        let before = actors.usage();
        let (counts, moves) = play(&actors, time / 2)?;
        let after = actors.usage();
        drop(actors);
        self.time_raw(&mut raw, raw_batch, time / 8)?;
        let growth = |of: fn(&Usage) -> f64| {
            after.iter().map(of).sum::<f64>() - before.iter().map(of).sum::<f64>()
        };
        let occupied = growth(|usage| usage.occupied.as_secs_f64()) / after.len() as f64;
        Ok(Playing {
            batch_fill: growth(|usage| usage.positions as f64) / growth(|usage| usage.rows as f64),
            device_busy: Some((occupied / moves.seconds).min(1.0)),
            inference_fast_paths,
            ..Playing::new(counts, moves, (raw_batch, raw))
        })
    }
}

/// With the defaults of a GPU and this machine's threads: how busy self-play alone keeps a
/// simulated one, and the figures of a whole run on it.
pub fn simulate<G: Game>(
    game: &G,
    machine: &Machine,
    overrides: &Overrides,
    Simulation { per_batch, per_position }: Simulation,
    under_way: &[Unfinished],
    time: Duration,
) -> Result<(f64, SimulatedRun)> {
    let gpu = Arc::new(SimulatedGpu::new(per_batch, per_position));
    let machine = machine.with_simulated(gpu.clone());
    let settings = Config::defaults(game, &machine, 0).with_overrides(overrides, &game.shape())?;
    let calibration = settings.run.overrule(machine.calibration_by_rule())?;
    let most_games = machine.games_in_flight(calibration.batch);
    let first_games = pace_by_age(&settings.selfplay, &game.shape(), most_games, 0).games;
    let (time_alone, run_time) = (time / 4, time * 3 / 4);

    let weights = Weights::initial(settings.architecture(&game.shape()), 0);
    let servers = Servers::start(game, &machine, calibration, &weights)?;
    let (pool, games) = (thread_pool(machine.threads)?, repeated(under_way, most_games));
    let actors = Actors::new(game, servers, settings.selfplay, Starts::Standard, pool, games, 0);
    play(&actors, time_alone / 4)?;
    let before = gpu.busy();
    let (_, moves) = play(&actors, time_alone * 3 / 4)?;
    let busy_alone = (gpu.busy() - before).as_secs_f64() / moves.seconds;
    drop(actors);

    let folder = tempfile::tempdir().context("cannot make a folder for the simulated run")?;
    // However short the run, it has saves in it.
    let save_seconds = settings.run.save_seconds.min(0.4 * run_time.as_secs_f64());
    let mut overrides = overrides.clone();
    overrides.assignments.push(format!("run.save_seconds={save_seconds}"));
    // A GPU's full window would be refused on a small machine, and is never reached.
    overrides.assignments.extend(
        ["replay.max_window=1000000", "seed=0", "data=", "growth.board=false"].map(String::from),
    );
    if settings.run.chosen_quantisation().is_some() {
        overrides.assignments.push("run.precision=auto".into());
    }
    let job = TrainingJob { overrides, ..TrainingJob::new(folder.path(), machine) };
    Ok((busy_alone.min(1.0), simulate_run(game, &job, repeated(under_way, first_games), run_time)?))
}

fn repeated(games: &[Unfinished], count: usize) -> Vec<Unfinished> {
    games.iter().cycle().take(count).cloned().collect()
}

/// As in a run that is well under way, for `time` or until there has been a simulation.
fn play<G: Game>(actors: &Actors<G>, time: Duration) -> Result<(Counts, Rate)> {
    let (mut counts, mut moves, start) = (Counts::default(), Rate::default(), Instant::now());
    actors.keep_pace(u64::MAX);
    moves.time(|| {
        let mut moves = 0;
        while counts.simulations == 0 || start.elapsed() < time {
            let played = actors.pipeline.take(PATIENCE)?;
            counts += played.counts;
            moves += played.moves;
        }
        Ok(moves)
    })?;
    Ok((counts, moves))
}
