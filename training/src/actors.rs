//! Pipelined self-play on a machine's devices, for a trainer, a worker or a benchmark.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPool;
use sparring_games::Game;
use sparring_model::{
    BATCHES_IN_FLIGHT, Calibration, Packing, Server, ServerOptions, Usage, Verdict,
};
use sparring_network::{Folded, Weights};
use sparring_search::Evaluator;
use sparring_selfplay::{Pipeline, Starts, Unfinished};

use crate::Machine;
use crate::machine::pace_by_age;

/// Whoever waits for games looks for Ctrl-C this often.
pub const PATIENCE: Duration = Duration::from_millis(50);
/// Each game batch's share of a batch is a copy of its own to the device, so it is not made smaller.
const LEAST_GAME_BATCH: usize = 64;
/// A young run plays this many intervals between swaps in a few seconds, which outlasts a save.
const INTERVALS_AHEAD: usize = 8;

/// An inference server on each device.
pub struct Servers {
    servers: Vec<Arc<Server>>,
    batch: usize,
    /// What became of each fast path on each device.
    pub verdicts: Vec<Verdict>,
}

impl Servers {
    /// No other thread may be using the devices meanwhile.
    pub fn start<G: Game>(
        game: &G,
        machine: &Machine,
        calibration: Calibration,
        weights: &Weights,
    ) -> Result<Self> {
        let (network, packing) =
            (Folded::new(weights), Packing::new(game.shape(), &game.plane_kinds()));
        let (mut servers, mut verdicts) = (Vec::new(), Vec::new());
        for &device in &machine.devices {
            let mut options = ServerOptions::plain(
                device,
                calibration,
                packing.clone(),
                machine.simulated.clone(),
            );
            if machine.tries_fast_paths() {
                let (tuned, tried) = options.tuned(game, weights.architecture)?;
                options = tuned;
                verdicts.extend(tried);
            }
            servers.push(Server::start(&network, options)?);
        }
        Ok(Self { servers, batch: calibration.batch, verdicts })
    }

    /// A client for each game batch, and the slots of each. Whole game batches fill a batch of the
    /// device without going over it, and every thread can have one.
    fn game_batches(&self, threads: usize) -> (Vec<Box<dyn Evaluator>>, usize) {
        let per_batch = threads.min(self.batch / LEAST_GAME_BATCH).max(1);
        let servers =
            self.servers.iter().cycle().take(self.servers.len() * BATCHES_IN_FLIGHT * per_batch);
        (servers.map(|server| Box::new(server.client()) as _).collect(), self.batch / per_batch)
    }
}

pub struct Actors<G: Game> {
    pub pipeline: Pipeline<G>,
    servers: Servers,
    game: G,
    settings: sparring_selfplay::SelfPlayConfig,
    most_games: usize,
}

impl<G: Game> Actors<G> {
    /// They start to play at the first [`Actors::keep_pace`].
    pub fn new(
        game: &G,
        servers: Servers,
        settings: sparring_selfplay::SelfPlayConfig,
        starts: Starts<G>,
        pool: Arc<ThreadPool>,
        unfinished: Vec<Unfinished>,
        seed: u64,
    ) -> Self {
        let game_batches = servers.game_batches(pool.current_num_threads());
        let most_games = game_batches.0.len() * game_batches.1;
        let pipeline = Pipeline::new(game, settings, starts, pool, game_batches, unfinished, seed);
        Self { pipeline, servers, game: game.clone(), settings, most_games }
    }

    /// Suits self-play to a run that has `positions`. Returns after how many more the weights should
    /// be renewed, which is also how far self-play may get ahead of whoever takes its games. Each is
    /// half a generation, so that games are no staler than in lockstep.
    pub fn keep_pace(&self, positions: u64) -> u64 {
        self.set_limits(positions, 1)
    }

    /// Lets self-play get further ahead while `work` keeps its games from being taken.
    pub fn running_ahead<T>(&self, positions: u64, work: impl FnOnce() -> T) -> T {
        self.set_limits(positions, INTERVALS_AHEAD);
        let result = work();
        self.keep_pace(positions);
        result
    }

    fn set_limits(&self, positions: u64, intervals_ahead: usize) -> u64 {
        let pace = pace_by_age(&self.settings, &self.game.shape(), self.most_games, positions);
        let interval = (pace.games * pace.moves_each).div_ceil(2);
        self.pipeline.set_limits(pace.games, intervals_ahead * interval);
        interval as u64
    }

    /// Swaps the weights of a training `step` in between two batches.
    pub fn load(&self, weights: &Weights, step: u64) -> Result<()> {
        let network = Folded::new(weights);
        self.servers.servers.iter().try_for_each(|server| server.load(&network))?;
        self.pipeline.set_network_step(step);
        Ok(())
    }

    /// Of each device.
    pub fn usage(&self) -> Vec<Usage> {
        self.servers.servers.iter().map(|server| server.usage()).collect()
    }
}
