//! Names and types of earlier releases. Their records have TD(λ) applied as a game ends.

#![allow(deprecated)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::ThreadPool;
use sparring_games::{Game, Shape};
use sparring_search::{Batch, Counts, Evaluator, Uniform};

use crate::{
    Evaluators, Lockstep, Pace, Parallelism, Played, Record, Replayed, SelfPlayConfig, Starts,
    TrainingTarget, Unfinished, v1,
};

#[deprecated = "use `Record`"]
pub type GameRecord = v1::GameRecord;

#[deprecated = "use `TrainingTarget`"]
pub type Lesson = v1::Lesson;

#[deprecated = "use `SelfPlayConfig`"]
pub type Settings = v1::Settings;

impl GameRecord {
    pub fn replay<G: Game>(&self, game: &G) -> Result<Replayed<G>> {
        Record::from(self.clone()).replay(game)
    }
}

impl Lesson {
    pub const MOST_MOVES: usize = TrainingTarget::MOST_MOVES;
}

impl Settings {
    #[doc(hidden)]
    pub const DEFAULT_LAMBDA: f64 = 0.9;

    pub fn for_game(shape: &Shape) -> Self {
        Self::with_lambda(SelfPlayConfig::new(shape, 32), Self::DEFAULT_LAMBDA)
    }

    #[doc(hidden)]
    pub fn with_lambda(config: SelfPlayConfig, lambda: f64) -> Self {
        Self {
            search: config.search,
            simulations: config.simulations,
            root_moves: config.root_moves,
            value_scale: config.value_scale,
            foresight: config.parameters.solver_budget.unwrap_or(config.simulations),
            random_plies: config.random_plies,
            result_weight: lambda,
            settled_share: config.proved_share,
            generation_moves: config.generation_moves,
        }
    }
}

#[deprecated = "a `TrainingJob` of `sparring_training` plays and trains"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub workers: usize,
    pub batch: usize,
    /// Devices that the workers share, each of which gets two batches' worth of games.
    pub servers: usize,
}

impl Layout {
    fn parallelism(self) -> Parallelism {
        let Self { workers, batch, servers } = self;
        if servers == 0 {
            return Parallelism::new(workers, batch);
        }
        let game_batches = workers * 2 * servers.div_ceil(workers);
        Parallelism { workers, game_batches, slots: batch.div_ceil(game_batches / 2 / servers) }
    }

    pub fn lanes(self) -> usize {
        if self.servers > 0 { self.servers } else { self.workers }
    }

    pub fn games_in_flight(self) -> usize {
        self.parallelism().games_in_flight()
    }

    pub fn batch_fill(self, counts: Counts) -> f64 {
        self.parallelism().batch_fill(counts)
    }
}

#[deprecated = "a `TrainingJob` of `sparring_training` plays and trains"]
#[derive(Debug, Default)]
pub struct Generation {
    pub finished: Vec<GameRecord>,
    pub unfinished: Vec<Unfinished>,
    pub moves: u64,
    pub counts: Counts,
}

#[deprecated = "a `TrainingJob` of `sparring_training` plays and trains"]
pub struct SelfPlay<G: Game> {
    lockstep: Lockstep<G>,
    layout: Layout,
    lambda: f64,
}

impl<G: Game> SelfPlay<G> {
    pub fn new(
        game: &G,
        settings: Settings,
        starts: Starts<G>,
        layout: Layout,
        pool: Arc<ThreadPool>,
    ) -> Result<Self> {
        let lockstep = Lockstep::new(game, settings.into(), starts, layout.parallelism(), pool);
        Ok(Self { lockstep, layout, lambda: settings.result_weight })
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub fn play(
        &mut self,
        seed: u64,
        pace: Pace,
        unfinished: &[Unfinished],
        evaluator: &(dyn Fn(usize) -> Result<Box<dyn Evaluator>> + Sync),
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Generation>> {
        let lanes = self.layout.lanes();
        let evaluators =
            Evaluators { network_step: None, make: &|worker| evaluator(worker % lanes) };
        let played = self.lockstep.play(seed, pace, unfinished, &evaluators, stop)?;
        Ok(played.map(|Played { finished, unfinished, moves, counts }| {
            let old = |record| GameRecord::with_lambda(record, self.lambda);
            Generation {
                finished: finished.into_iter().map(old).collect(),
                unfinished,
                moves,
                counts,
            }
        }))
    }
}

/// An evaluator that takes a set time without using the CPU, and answers like [`Uniform`].
/// Clones share one record of the time spent.
#[deprecated = "`sparring_training::benchmark` simulates a device"]
#[derive(Clone, Debug)]
pub struct SimulatedDevice {
    per_batch: Duration,
    per_position: Duration,
    busy_nanoseconds: Arc<AtomicU64>,
}

impl SimulatedDevice {
    pub fn new(per_batch: Duration, per_position: Duration) -> Self {
        Self { per_batch, per_position, busy_nanoseconds: Arc::default() }
    }

    /// Counts the modelled time only: oversleeping is the host's loss.
    pub fn busy(&self) -> Duration {
        Duration::from_nanos(self.busy_nanoseconds.load(Ordering::Relaxed))
    }
}

impl Evaluator for SimulatedDevice {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        let (start, cost) =
            (Instant::now(), self.per_batch + self.per_position * batch.len() as u32);
        Uniform.evaluate(batch)?;
        std::thread::sleep(cost.saturating_sub(start.elapsed()));
        self.busy_nanoseconds.fetch_add(cost.as_nanos() as u64, Ordering::Relaxed);
        Ok(())
    }
}
