use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;
use sparring_games::{Game, random};
use sparring_search::{Evaluator, catch_panic, lock};

use crate::game_batch::GameBatch;
use crate::{Pace, Parallelism, Played, SelfPlayConfig, Starts, Unfinished};

/// The network that a generation is played with.
pub struct Evaluators<'a> {
    /// Its training step.
    pub network_step: Option<u64>,
    /// Makes the copy of the worker with this index.
    pub make: &'a (dyn Fn(usize) -> Result<Box<dyn Evaluator>> + Sync),
}

/// Self-play that takes turns with training: each worker evaluates its own batches.
pub struct Lockstep<G: Game> {
    game: G,
    config: SelfPlayConfig,
    starts: Starts<G>,
    parallelism: Parallelism,
    pool: Arc<ThreadPool>,
    game_batches: Vec<GameBatch<G>>,
}

impl<G: Game> Lockstep<G> {
    pub fn new(
        game: &G,
        config: SelfPlayConfig,
        starts: Starts<G>,
        parallelism: Parallelism,
        pool: Arc<ThreadPool>,
    ) -> Self {
        let game_batches =
            (0..parallelism.game_batches).map(|_| GameBatch::new(game, parallelism.slots));
        Self {
            game: game.clone(),
            config,
            starts,
            parallelism,
            pool,
            game_batches: game_batches.collect(),
        }
    }

    pub fn parallelism(&self) -> Parallelism {
        self.parallelism
    }

    /// Plays one generation, going on with `unfinished`. The result depends on the arguments, the
    /// config and the parallelism alone. If `stop` comes true, nothing is returned.
    pub fn play(
        &mut self,
        seed: u64,
        pace: Pace,
        unfinished: &[Unfinished],
        evaluators: &Evaluators<'_>,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Played>> {
        let Self { game, config, starts, parallelism, pool, game_batches } = self;
        let slots = pace.games.div_ceil(game_batches.len()).clamp(1, parallelism.slots);
        let all_slots = slots * game_batches.len();
        // After a resume on a smaller machine some games get no slot. They come first next time.
        let (playing, waiting) = unfinished.split_at(all_slots.min(unfinished.len()));
        let restart = |(index, batch): (usize, &mut GameBatch<G>)| {
            let games = playing.chunks(slots).nth(index).unwrap_or_default();
            batch.restart(game, games, random::stream(seed, "games", &[index as u64]))?;
            batch.extend(slots, pace.moves_each);
            batch.network_step = evaluators.network_step;
            anyhow::Ok(())
        };
        let fill = |batch: &mut GameBatch<G>| batch.fill_batch(game, config, starts);
        let play = || -> Result<Vec<bool>> {
            game_batches.par_iter_mut().enumerate().try_for_each(restart)?;
            let queue = Mutex::new(game_batches.iter_mut().collect());
            let work =
                |worker| play_game_batches(&queue, &mut *(evaluators.make)(worker)?, fill, stop);
            (0..parallelism.workers).into_par_iter().map(work).collect()
        };
        if catch_panic(|| pool.install(play))?.contains(&false) {
            return Ok(None);
        }
        let moves = (all_slots * pace.moves_each) as u64;
        let mut played = Played { moves, unfinished: waiting.to_vec(), ..Played::default() };
        for batch in game_batches {
            batch.hand_over(&mut played);
            played.unfinished.extend(batch.take_unfinished());
        }
        Ok(Some(played))
    }
}

/// Takes whichever game batch has waited longest forward by a batch, until none waits. Returns whether
/// the generation was played to its end.
fn play_game_batches<G: Game>(
    queue: &Mutex<VecDeque<&mut GameBatch<G>>>,
    evaluator: &mut dyn Evaluator,
    fill: impl Fn(&mut GameBatch<G>) -> Result<bool>,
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
        if fill(game_batch)? {
            evaluator.evaluate(&mut game_batch.batcher.batch)?;
            game_batch.take_answers()?;
            unfinished = Some(game_batch);
        }
    }
    Ok(true)
}
