use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_games::{Game, random};
use sparring_search::{Counts, Evaluator};

use crate::cohort::Cohort;
use crate::server::{Receipt, Server};
use crate::{GameRecord, Layout, Pace, Settings, Starts, Unfinished};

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
        let cohorts = 0..layout.cohorts();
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

    /// Plays one generation, going on with `unfinished`. The result depends on the arguments, the
    /// settings and the layout alone. `evaluator` makes the network for a server or worker, by
    /// index. If `stop` comes true, nothing is returned.
    pub fn play(
        &mut self,
        seed: u64,
        pace: Pace,
        unfinished: &[Unfinished],
        evaluator: &(dyn Fn(usize) -> Result<Box<dyn Evaluator>> + Sync),
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Generation>> {
        let Self { game, settings, starts, layout, pool, cohorts, servers } = self;
        for (index, server) in servers.iter().enumerate() {
            server.load(evaluator(index)?);
        }
        let games = pace.games.div_ceil(layout.cohorts()).clamp(1, layout.cohort_games());
        let (each, seated) = (Pace { games, ..pace }, games * layout.cohorts());
        let begin = |(index, cohort): (usize, &mut Cohort<G>)| {
            let games = unfinished.get(index * games..).unwrap_or_default();
            cohort.begin(game, games, random::stream(seed, "games", &[index as u64]), each)
        };
        let fill = |cohort: &mut Cohort<G>| cohort.fill_batch(game, settings, starts);
        let play = || -> Result<Vec<bool>> {
            cohorts.par_iter_mut().enumerate().try_for_each(begin)?;
            if servers.is_empty() {
                let queue = Mutex::new(cohorts.iter_mut().collect());
                let work = |worker| play_inline(&queue, &mut *evaluator(worker)?, fill, stop);
                return (0..layout.workers).into_par_iter().map(work).collect();
            }
            let per_worker = layout.cohorts() / layout.workers;
            let work = |(worker, cohorts): (usize, &mut [Cohort<G>])| {
                let server_of = |at| &servers[(worker * per_worker + at) / 2 % servers.len()];
                play_served(cohorts, server_of, fill, stop)
            };
            cohorts.par_chunks_mut(per_worker).enumerate().map(work).collect()
        };
        let completed = catch_panic(|| pool.install(play))?;
        if completed.contains(&false) {
            return Ok(None);
        }
        let moves = (seated * pace.moves_each) as u64;
        let mut generation = Generation { moves, ..Generation::default() };
        // After a resume on a smaller machine some games had no seat; they get the next ones.
        generation.unfinished.extend(unfinished.iter().skip(seated).cloned());
        cohorts.iter_mut().for_each(|cohort| cohort.hand_over(&mut generation));
        Ok(Some(generation))
    }
}

/// Takes whichever cohort has waited longest forward by a batch, until none waits. Returns whether
/// the generation was played to its end.
fn play_inline<G: Game>(
    queue: &Mutex<VecDeque<&mut Cohort<G>>>,
    evaluator: &mut dyn Evaluator,
    fill: impl Fn(&mut Cohort<G>) -> Result<bool>,
    stop: &dyn Fn() -> bool,
) -> Result<bool> {
    let exchange = |unfinished| {
        let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
        queue.extend::<Option<_>>(unfinished);
        queue.pop_front()
    };
    let mut unfinished = None;
    while let Some(cohort) = exchange(unfinished.take()) {
        if stop() {
            return Ok(false);
        }
        if fill(cohort)? {
            evaluator.evaluate(&mut cohort.batcher.batch)?;
            cohort.take_answers()?;
            unfinished = Some(cohort);
        }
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
