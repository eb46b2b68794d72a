use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_games::{Game, random};
use sparring_search::{Counts, Evaluator};

use crate::cohort::Cohort;
use crate::server::{Receipt, Server};
use crate::{GameRecord, Settings, Starts, Unfinished};

/// How self-play is spread over a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub workers: usize,
    /// Positions that a device should get at a time.
    pub batch: usize,
    /// Devices with an inference thread each. With none, every worker evaluates its own batches,
    /// which keeps a CPU core's caches warm and needs no hand-over.
    pub servers: usize,
}

impl Layout {
    /// With servers, one cohort searches while another is evaluated, and every device has two.
    fn cohorts_per_worker(self) -> usize {
        if self.servers == 0 { 1 } else { 2 * self.servers.div_ceil(self.workers) }
    }

    /// Half of a device's cohorts make one batch, while the other half search.
    fn cohorts_per_batch(self) -> usize {
        (self.workers * self.cohorts_per_worker() / 2 / self.servers.max(1)).max(1)
    }

    fn cohort_games(self) -> usize {
        if self.servers == 0 { self.batch } else { self.batch.div_ceil(self.cohorts_per_batch()) }
    }

    pub fn games_in_flight(self) -> usize {
        self.workers * self.cohorts_per_worker() * self.cohort_games()
    }

    /// The share of a cohort's places that its batches filled.
    pub fn batch_fill(self, counts: Counts) -> f64 {
        counts.evaluations as f64 / (counts.batches.max(1) * self.cohort_games() as u64) as f64
    }
}

/// What was played with one network.
#[derive(Debug, Default)]
pub struct Generation {
    pub finished: Vec<GameRecord>,
    /// To be played on with the next network.
    pub unfinished: Vec<Unfinished>,
    pub moves: u64,
    pub counts: Counts,
}

pub struct SelfPlay<G: Game> {
    game: G,
    settings: Settings,
    starts: Starts<G>,
    layout: Layout,
    pool: Arc<ThreadPool>,
    cohorts: Vec<Cohort<G>>,
    servers: Vec<Server>,
}

impl<G: Game> SelfPlay<G> {
    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub fn new(
        game: &G,
        settings: Settings,
        starts: Starts<G>,
        layout: Layout,
        pool: Arc<ThreadPool>,
    ) -> Result<Self> {
        let cohorts = 0..layout.workers * layout.cohorts_per_worker();
        let servers = (0..layout.servers).map(|_| Server::start(layout.cohorts_per_batch()));
        Ok(Self {
            game: game.clone(),
            settings,
            starts,
            layout,
            pool,
            cohorts: cohorts.map(|_| Cohort::new(game, layout.cohort_games())).collect(),
            servers: servers.collect::<Result<_>>()?,
        })
    }

    /// Plays about `moves_each` moves in every game, going on with `unfinished`. The result depends
    /// on the arguments, the settings and the layout alone. `evaluator` makes the network for a
    /// server or worker, by index. If `stop` comes true, nothing is returned.
    pub fn play(
        &mut self,
        seed: u64,
        moves_each: usize,
        unfinished: &[Unfinished],
        evaluator: &(dyn Fn(usize) -> Result<Box<dyn Evaluator>> + Sync),
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Generation>> {
        let Self { game, settings, starts, layout, pool, cohorts, servers } = self;
        for (index, server) in servers.iter().enumerate() {
            server.load(evaluator(index)?);
        }
        let (per_worker, seats) = (layout.cohorts_per_worker(), layout.cohort_games());
        let work = |(worker, cohorts): (usize, &mut [Cohort<G>])| {
            let first = worker * per_worker;
            for (index, cohort) in (first..).zip(cohorts.iter_mut()) {
                let games = unfinished.get(index * seats..).unwrap_or_default();
                let seeds = random::stream(seed, "games", &[index as u64]);
                cohort.begin(game, games, seeds, moves_each)?;
            }
            let fill = |cohort: &mut Cohort<G>| cohort.fill_batch(game, settings, starts);
            if servers.is_empty() {
                return play_inline(&mut cohorts[0], &mut *evaluator(worker)?, fill, stop);
            }
            play_served(
                cohorts,
                |cohort| &servers[(first + cohort) / 2 % servers.len()],
                fill,
                stop,
            )
        };
        let completed: Vec<bool> = catch_panic(|| {
            pool.install(|| cohorts.par_chunks_mut(per_worker).enumerate().map(work).collect())
        })?;
        if completed.contains(&false) {
            return Ok(None);
        }
        let moves = (layout.games_in_flight() * moves_each) as u64;
        let mut generation = Generation { moves, ..Generation::default() };
        // After a resume on a smaller machine some games had no seat; they get the next ones.
        generation.unfinished.extend(unfinished.iter().skip(layout.games_in_flight()).cloned());
        cohorts.iter_mut().for_each(|cohort| cohort.hand_over(&mut generation));
        Ok(Some(generation))
    }
}

/// Returns whether the generation was played to its end.
fn play_inline<G: Game>(
    cohort: &mut Cohort<G>,
    evaluator: &mut dyn Evaluator,
    fill: impl Fn(&mut Cohort<G>) -> Result<bool>,
    stop: &dyn Fn() -> bool,
) -> Result<bool> {
    while fill(cohort)? {
        if stop() {
            return Ok(false);
        }
        evaluator.evaluate(&mut cohort.batcher.batch)?;
        cohort.take_answers()?;
    }
    Ok(true)
}

/// Returns whether the generation was played to its end.
fn play_served<'a, G: Game>(
    cohorts: &mut [Cohort<G>],
    server_of: impl Fn(usize) -> &'a Server,
    fill: impl Fn(&mut Cohort<G>) -> Result<bool>,
    stop: &dyn Fn() -> bool,
) -> Result<bool> {
    let mut turns: VecDeque<_> = (0..cohorts.len()).map(|index| (index, None)).collect();
    while let Some((index, receipt)) = turns.pop_front() {
        let cohort = &mut cohorts[index];
        if let Some(receipt) = receipt {
            cohort.batcher.batch = Receipt::wait(receipt)?;
            cohort.take_answers()?;
        }
        if stop() {
            return Ok(false);
        }
        if fill(cohort)? {
            let batch = std::mem::take(&mut cohort.batcher.batch);
            turns.push_back((index, Some(server_of(index).submit(batch))));
        }
    }
    Ok(true)
}

/// Turns a panic into an error, so that a failing thread ends the run instead of hanging it.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        Err(anyhow!("a thread panicked: {}", text.unwrap_or("no message")))
    })
}
