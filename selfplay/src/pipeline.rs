//! Self-play without generations, for devices that must never wait.
//!
//! Each game batch is a task on the pool: it takes its answers, searches until its batch is full,
//! submits that, and is woken when the next answers are there. Games keep their trees when the
//! network changes. What is played depends on timing, so it cannot be repeated.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Wake, Waker};
use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPool;
use sparring_games::random;
use sparring_search::{Evaluator, catch_panic, lock};

use crate::game_batch::GameBatch;
use crate::{Played, Unfinished};

/// This limit on the moves per slot ends a turn even if the cache and the solver answer every leaf.
const MOST_MOVES_IN_A_TURN: usize = 8;

/// Plays until it is stopped or dropped.
pub struct Pipeline {
    shared: Arc<Shared>,
    tasks: Vec<Arc<Task>>,
}

struct Shared {
    pool: Arc<ThreadPool>,
    exchange: Mutex<Exchange>,
    has_news: Condvar,
}

/// What passes between the game batches and the pipeline's owner.
#[derive(Default)]
struct Exchange {
    /// How many games each game batch may play at once.
    games: usize,
    /// Game batches pause while the games that wait to be taken have this many positions.
    backlog: usize,
    /// The training step of the evaluators' weights.
    network_step: Option<u64>,
    played: Played,
    positions: usize,
    paused: Vec<Waker>,
    error: Option<anyhow::Error>,
}

struct Task {
    shared: Arc<Shared>,
    /// This is `None` once the pipeline has stopped.
    playing: Mutex<Option<Playing>>,
}

struct Playing {
    game_batch: Box<dyn GameBatch>,
    evaluator: Box<dyn Evaluator>,
}

impl Pipeline {
    /// Each game batch comes with its evaluator, and `unfinished` is dealt out among them. They start at
    /// the first [`Pipeline::set_limits`].
    pub fn new(
        game_batches: Vec<(Box<dyn GameBatch>, Box<dyn Evaluator>)>,
        pool: Arc<ThreadPool>,
        unfinished: &[Unfinished],
        seed: u64,
    ) -> Result<Self> {
        let shared =
            Arc::new(Shared { pool, exchange: Mutex::default(), has_news: Condvar::new() });
        let count = game_batches.len();
        let mut tasks = Vec::new();
        for (index, (mut game_batch, evaluator)) in game_batches.into_iter().enumerate() {
            let share = unfinished.iter().skip(index).step_by(count).cloned().collect();
            game_batch.restart(&[], share, random::stream(seed, "games", &[index as u64]))?;
            if let Some(packing) = evaluator.packing() {
                game_batch.batch().pack(packing);
            }
            let playing = Mutex::new(Some(Playing { game_batch, evaluator }));
            tasks.push(Arc::new(Task { shared: shared.clone(), playing }));
        }
        lock(&shared.exchange).paused = tasks.iter().cloned().map(Waker::from).collect();
        Ok(Self { shared, tasks })
    }

    /// Lets about this number of `games` be played at once, but never fewer than before. Play pauses while
    /// `backlog` positions wait to be taken.
    pub fn set_limits(&self, games: usize, backlog: usize) {
        let mut exchange = lock(&self.shared.exchange);
        exchange.games = games.div_ceil(self.tasks.len());
        exchange.backlog = backlog;
        exchange.resume();
    }

    /// Call when the evaluators have the weights of another `step`. The caches are then emptied.
    pub fn set_network_step(&self, step: u64) {
        lock(&self.shared.exchange).network_step = Some(step);
    }

    /// Returns what has been played since the last call, as soon as that includes a finished game, or else
    /// after `patience`. The result has no unfinished games.
    pub fn take(&self, patience: Duration) -> Result<Played> {
        let is_quiet =
            |news: &mut Exchange| news.played.finished.is_empty() && news.error.is_none();
        let waited = self.shared.has_news.wait_timeout_while(
            lock(&self.shared.exchange),
            patience,
            is_quiet,
        );
        let (mut exchange, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if let Some(error) = exchange.error.take() {
            return Err(error);
        }
        exchange.positions = 0;
        exchange.resume();
        Ok(std::mem::take(&mut exchange.played))
    }

    /// Copies the games that have not been taken, while play goes on. One that ends meanwhile may be missing,
    /// but none is there twice.
    pub fn snapshot(&self) -> Played {
        let finished = lock(&self.shared.exchange).played.finished.clone();
        let mut copy = Played { finished, ..Played::default() };
        for task in &self.tasks {
            copy.unfinished
                .extend(lock(&task.playing).iter().flat_map(|p| p.game_batch.unfinished()));
        }
        copy
    }

    /// Stops play, and returns all games that have not been taken, finished or not.
    pub fn stop(self) -> Result<Played> {
        let stopped = self.tasks.iter().flat_map(|task| lock(&task.playing).take());
        let unfinished = stopped.flat_map(|playing| playing.game_batch.unfinished()).collect();
        Ok(Played { unfinished, ..self.take(Duration::ZERO)? })
    }
}

impl Drop for Pipeline {
    /// The evaluators are dropped here, and not on a thread of theirs that holds the last waker.
    fn drop(&mut self) {
        self.tasks.iter().for_each(|task| drop(lock(&task.playing).take()));
        lock(&self.shared.exchange).paused.clear();
    }
}

impl Exchange {
    fn resume(&mut self) {
        if self.positions < self.backlog {
            self.paused.drain(..).for_each(Waker::wake);
        }
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.shared.pool.clone().spawn_fifo(move || {
            let mut playing = lock(&self.playing);
            let Some(playing) = playing.as_mut() else { return };
            if let Err(error) = catch_panic(|| self.shared.take_turn(playing, self.clone().into()))
            {
                lock(&self.shared.exchange).error.get_or_insert(error);
                self.shared.has_news.notify_one();
            }
        });
    }
}

impl Shared {
    /// Advances a game batch by one evaluation, and arranges for `again` to be woken for the next.
    fn take_turn(&self, playing: &mut Playing, again: Waker) -> Result<()> {
        let Playing { game_batch, evaluator } = playing;
        let (games, newest) = {
            let mut exchange = lock(&self.exchange);
            if exchange.positions >= exchange.backlog {
                exchange.paused.push(again);
                return Ok(());
            }
            (exchange.games, exchange.network_step)
        };
        if !game_batch.batch().is_empty() {
            evaluator.collect(game_batch.batch())?;
            game_batch.take_answers()?;
        }
        game_batch.set_network_step(newest);
        game_batch.extend(games, MOST_MOVES_IN_A_TURN);
        if game_batch.fill()? {
            evaluator.submit(game_batch.batch(), &again)?;
        } else {
            again.wake();
        }

        let Exchange { played, positions, .. } = &mut *lock(&self.exchange);
        let known = played.finished.len();
        game_batch.hand_over(played);
        if played.finished.len() > known {
            *positions += played.finished[known..].iter().map(|g| g.targets.len()).sum::<usize>();
            self.has_news.notify_one();
        }
        Ok(())
    }
}
