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
use sparring_games::{Game, random};
use sparring_search::{Evaluator, catch_panic, lock};

use crate::game_batch::GameBatch;
use crate::{Played, SelfPlayConfig, Starts, Unfinished};

/// Ends a game batch's turn where the cache and the solver answer everything.
const MOST_MOVES_IN_A_TURN: usize = 8;

/// Plays until it is stopped or dropped.
pub struct Pipeline<G: Game> {
    shared: Arc<Shared<G>>,
    tasks: Vec<Arc<Task<G>>>,
}

struct Shared<G: Game> {
    game: G,
    config: SelfPlayConfig,
    starts: Starts<G>,
    pool: Arc<ThreadPool>,
    exchange: Mutex<Exchange>,
    has_news: Condvar,
}

/// What passes between the game batches and the pipeline's owner.
#[derive(Default)]
struct Exchange {
    /// Of each game batch.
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

struct Task<G: Game> {
    shared: Arc<Shared<G>>,
    /// `None` once stopped.
    playing: Mutex<Option<Playing<G>>>,
}

struct Playing<G: Game> {
    game_batch: GameBatch<G>,
    evaluator: Box<dyn Evaluator>,
}

impl<G: Game> Pipeline<G> {
    /// Makes a game batch of up to `games_each` for each evaluator, and deals `unfinished` out among
    /// them. They start at the first [`Pipeline::set_limits`].
    pub fn new(
        game: &G,
        config: SelfPlayConfig,
        starts: Starts<G>,
        pool: Arc<ThreadPool>,
        (evaluators, games_each): (Vec<Box<dyn Evaluator>>, usize),
        unfinished: Vec<Unfinished>,
        seed: u64,
    ) -> Self {
        let (exchange, has_news) = Default::default();
        let shared =
            Arc::new(Shared { game: game.clone(), config, starts, pool, exchange, has_news });
        let mut shares = vec![Vec::new(); evaluators.len()];
        (0..shares.len()).cycle().zip(unfinished).for_each(|(at, game)| shares[at].push(game));
        let task = |((evaluator, share), index)| {
            let seeds = random::stream(seed, "games", &[index]);
            let game_batch = GameBatch::continuing(game, games_each, share, seeds);
            let playing = Mutex::new(Some(Playing { game_batch, evaluator }));
            Arc::new(Task { shared: shared.clone(), playing })
        };
        let tasks: Vec<_> = evaluators.into_iter().zip(shares).zip(0..).map(task).collect();
        lock(&shared.exchange).paused = tasks.iter().cloned().map(Waker::from).collect();
        Self { shared, tasks }
    }

    /// Lets about so many `games` be played at once, or as many as before if those were more, until
    /// `backlog` positions wait to be taken.
    pub fn set_limits(&self, games: usize, backlog: usize) {
        let mut exchange = lock(&self.shared.exchange);
        (exchange.games, exchange.backlog) = (games.div_ceil(self.tasks.len()), backlog);
        exchange.resume();
    }

    /// Call when the evaluators have the weights of another `step`. The caches are then emptied.
    pub fn set_network_step(&self, step: u64) {
        lock(&self.shared.exchange).network_step = Some(step);
    }

    /// What has been played since the last call, as soon as that includes a finished game, or else
    /// after `patience`. It has no unfinished games.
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

    /// Copies of the games that have not been taken, while play goes on. One that ends meanwhile
    /// may be missing, but none is there twice.
    pub fn snapshot(&self) -> Played {
        let finished = lock(&self.shared.exchange).played.finished.clone();
        let mut copy = Played { finished, ..Played::default() };
        for task in &self.tasks {
            copy.unfinished.extend(
                lock(&task.playing).iter().flat_map(|p| p.game_batch.unfinished().cloned()),
            );
        }
        copy
    }

    /// Everything that has not been taken.
    pub fn stop(self) -> Result<Played> {
        let mut stopped: Vec<_> =
            self.tasks.iter().flat_map(|task| lock(&task.playing).take()).collect();
        let unfinished =
            stopped.iter_mut().flat_map(|playing| playing.game_batch.take_unfinished()).collect();
        Ok(Played { unfinished, ..self.take(Duration::ZERO)? })
    }
}

impl<G: Game> Drop for Pipeline<G> {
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

impl<G: Game> Wake for Task<G> {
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

impl<G: Game> Shared<G> {
    /// Takes a game batch forward by one batch, and arranges for `again` to be woken for the next.
    fn take_turn(&self, playing: &mut Playing<G>, again: Waker) -> Result<()> {
        let Playing { game_batch, evaluator } = playing;
        let (games, newest) = {
            let mut exchange = lock(&self.exchange);
            if exchange.positions >= exchange.backlog {
                exchange.paused.push(again);
                return Ok(());
            }
            (exchange.games, exchange.network_step)
        };
        if !game_batch.batcher.batch.is_empty() {
            evaluator.collect(&mut game_batch.batcher.batch)?;
            game_batch.take_answers()?;
        }
        if std::mem::replace(&mut game_batch.network_step, newest) != newest {
            game_batch.batcher.reset();
        }
        game_batch.extend(games, MOST_MOVES_IN_A_TURN);
        let allowed = game_batch.moves_left();
        if game_batch.fill_batch(&self.game, &self.config, &self.starts)? {
            evaluator.submit(&game_batch.batcher.batch, &again)?;
        } else {
            again.wake();
        }

        let Exchange { played, positions, .. } = &mut *lock(&self.exchange);
        let known = played.finished.len();
        game_batch.hand_over(played);
        played.moves += (allowed - game_batch.moves_left()) as u64;
        if played.finished.len() > known {
            *positions += played.finished[known..].iter().map(|g| g.targets.len()).sum::<usize>();
            self.has_news.notify_one();
        }
        Ok(())
    }
}
