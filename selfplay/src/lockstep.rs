use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_games::random;
use sparring_search::{Evaluator, catch_panic, lock};

use crate::{GameBatch, Pace, Parallelism, Played, Unfinished};

/// Some moves of every game, all played with one network.
pub struct Generation<'a> {
    pub seed: u64,
    pub pace: Pace,
    pub unfinished: &'a [Unfinished],
    /// The network's training step, for the records.
    pub network_step: Option<u64>,
    /// Makes the evaluator of the worker with this index.
    pub evaluator: &'a (dyn Fn(usize) -> Result<Box<dyn Evaluator>> + Sync),
}

/// Self-play that takes turns with training: each worker evaluates its own batches.
pub struct Lockstep {
    parallelism: Parallelism,
    pool: Arc<ThreadPool>,
    game_batches: Vec<Box<dyn GameBatch>>,
}

impl Lockstep {
    /// `game_batch` makes a game batch with the given number of slots.
    pub fn new(
        game_batch: impl Fn(usize) -> Box<dyn GameBatch>,
        parallelism: Parallelism,
        pool: Arc<ThreadPool>,
    ) -> Self {
        let game_batches = (0..parallelism.game_batches).map(|_| game_batch(parallelism.slots));
        Self { parallelism, pool, game_batches: game_batches.collect() }
    }

    /// Plays one generation, or returns `None` if `stop` returns true first. The games depend only on the
    /// `generation`, the config, and the number and size of the game batches.
    pub fn play(
        &mut self,
        generation: &Generation<'_>,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Played>> {
        let Self { parallelism, pool, game_batches } = self;
        let Generation { seed, pace, unfinished, network_step, evaluator } = *generation;
        let slots = pace.games.div_ceil(game_batches.len()).clamp(1, parallelism.slots);
        // After a resume on a smaller machine some games get no slot. They come first next time.
        let (playing, waiting) =
            unfinished.split_at(unfinished.len().min(slots * game_batches.len()));
        let restart = |(index, batch): (usize, &mut Box<dyn GameBatch>)| {
            let games = playing.chunks(slots).nth(index).unwrap_or_default();
            batch.set_network_step(network_step);
            batch.restart(games, Vec::new(), random::stream(seed, "games", &[index as u64]))?;
            batch.extend(slots, pace.moves_each);
            anyhow::Ok(())
        };
        let play = || -> Result<Vec<bool>> {
            game_batches.par_iter_mut().enumerate().try_for_each(restart)?;
            let queue = Mutex::new(game_batches.iter_mut().collect());
            let work = |worker| play_game_batches(&queue, &mut *evaluator(worker)?, stop);
            (0..parallelism.workers).into_par_iter().map(work).collect()
        };
        if catch_panic(|| pool.install(play))?.contains(&false) {
            return Ok(None);
        }
        let mut played = Played { unfinished: waiting.to_vec(), ..Played::default() };
        for batch in game_batches {
            batch.hand_over(&mut played);
            played.unfinished.extend(batch.unfinished());
        }
        Ok(Some(played))
    }
}

/// Repeatedly advances the game batch that has waited longest by one evaluation, until none waits. Returns
/// whether the generation was played to its end.
fn play_game_batches(
    queue: &Mutex<VecDeque<&mut Box<dyn GameBatch>>>,
    evaluator: &mut dyn Evaluator,
    stop: &dyn Fn() -> bool,
) -> Result<bool> {
    let exchange = |unfinished| {
        let mut queue = lock(queue);
        queue.extend::<Option<_>>(unfinished);
        queue.pop_front()
    };
    let mut unfinished = None;
    while let Some(game_batch) = exchange(unfinished.take()) {
        if stop() {
            return Ok(false);
        }
        if game_batch.fill()? {
            evaluator.evaluate(game_batch.batch())?;
            game_batch.take_answers()?;
            unfinished = Some(game_batch);
        }
    }
    Ok(true)
}
