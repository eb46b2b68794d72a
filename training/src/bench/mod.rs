//! Measures self-play and training against libtorch doing nothing else, in one run.
//!
//! Each figure and its limit are measured in turns, so that a machine whose speed drifts affects
//! both alike.

mod check;
mod engine;
mod learning;
mod pipelined;
mod playing;

use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::ThreadPool;
use serde::Serialize;
use sparring_games::{Game, refuse};
use sparring_model::Precision;
use sparring_network::{Folded, Weights};

pub use self::check::{DeviceCheck, check_device, check_fast_paths};
use self::learning::Learning;
use self::playing::{Playing, Setup};
use crate::machine::Node;
use crate::{Config, Machine, Overrides, thread_pool};

#[derive(Debug, Serialize)]
pub struct Benchmark {
    pub blocks: usize,
    pub channels: usize,
    pub simulations: u32,
    /// Of raw libtorch, and of self-play on a GPU.
    pub precision: Precision,
    pub batch: usize,
    #[serde(flatten)]
    pub playing: Playing,
    #[serde(flatten)]
    pub learning: Learning,
    /// On one core, with an evaluator that costs nothing.
    pub search_simulations_per_second: f64,
    /// The share of the time that a simulated device was kept working by self-play alone.
    pub simulated_device_busy: f64,
}

/// A stand-in for a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Simulation {
    pub per_batch: Duration,
    pub per_position: Duration,
}

/// Takes about `time`, or longer where one generation of games does.
pub fn benchmark<G: Game>(
    game: &G,
    machine: &Machine,
    overrides: &Overrides,
    simulation: Simulation,
    time: Duration,
) -> Result<Benchmark> {
    if game.ending(&game.start()).is_some() {
        refuse!("{} is over before it starts; choose a larger board", game.name());
    }
    let settings = &Config::defaults(game, machine, 0).with_overrides(overrides, &game.shape())?;
    machine.check_memory(settings, &game.shape(), Node::Standalone)?;
    let weights = Weights::initial(settings.architecture(&game.shape()), settings.seed);
    let (network, pool) = (&Folded::new(&weights), &thread_pool(machine.threads)?);
    let calibrated = machine.calibrate(game, &weights)?;
    let (calibration, arithmetic) = machine.inference(&settings.run, calibrated)?;
    let setup = Setup { game, machine, settings, network, calibration, arithmetic, pool };
    let (search_simulations_per_second, games) = setup.search_alone(time / 20)?;
    let under_way = setup.games_under_way()?;
    let self_play = if machine.is_pipelined() {
        setup.play_pipelined(&weights, &under_way, time * 2 / 5)?
    } else {
        setup.play_in_lockstep(&weights, time * 2 / 5)?
    };
    let play_evals_per_second = engine::measure(game, network, &games, time / 20)?;
    let learning = learning::measure(&setup, weights, &games, time / 5)?;
    let peak_memory_bytes = peak_memory();
    let (simulated_device_busy, simulated_run) =
        pipelined::simulate(game, machine, overrides, simulation, &under_way, time * 7 / 20)?;
    Ok(Benchmark {
        blocks: settings.network.blocks,
        channels: settings.network.channels,
        simulations: settings.selfplay.simulations,
        precision: calibration.precision,
        batch: calibration.batch,
        playing: Playing { play_evals_per_second, simulated_run, peak_memory_bytes, ..self_play },
        learning,
        search_simulations_per_second,
        simulated_device_busy,
    })
}

/// Work done and the time it took, added up over turns.
#[derive(Clone, Copy, Debug, Default)]
struct Rate {
    work: f64,
    seconds: f64,
}

impl Rate {
    fn time(&mut self, work: impl FnOnce() -> Result<u64>) -> Result<()> {
        let start = Instant::now();
        self.work += work()? as f64;
        self.seconds += start.elapsed().as_secs_f64();
        Ok(())
    }

    /// Repeats the work that `prepare` gives each of the first `threads` threads, all at once.
    fn time_threads<W: FnMut() -> Result<u64>>(
        &mut self,
        pool: &ThreadPool,
        threads: usize,
        time: Duration,
        prepare: impl Fn(usize) -> Result<W> + Sync,
    ) -> Result<()> {
        let rates = pool.broadcast(|thread| -> Result<f64> {
            if thread.index() >= threads {
                return Ok(0.0);
            }
            let (mut work, mut rate) = (prepare(thread.index())?, Self::default());
            work()?;
            while rate.seconds <= time.as_secs_f64() {
                rate.time(&mut work)?;
            }
            Ok(rate.per_second())
        });
        self.work += rates.into_iter().sum::<Result<f64>>()? * time.as_secs_f64();
        self.seconds += time.as_secs_f64();
        Ok(())
    }

    fn per_second(self) -> f64 {
        self.work / self.seconds
    }
}

fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * kilobytes.trim_end_matches("kB").trim().parse::<u64>().ok()?)
}
