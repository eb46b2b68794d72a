//! Games from self-play that goes on beside training.
//!
//! Games are only taken when training owes no step, and self-play pauses when too many wait. That
//! holds the ratio of samples to positions. A generation is the time between two swaps of the weights.

use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_backend::{Report, Serving};
use sparring_selfplay::{Pipeline, Played};

use super::source::{Delivery, GameSource, Held, Request, SelfPlay};
use crate::TrainingEvent;

/// A wait for games returns after this long, so that the caller can check for Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How far self-play may get ahead during a save. Even a young run needs longer for this than a save takes.
const GENERATIONS_AHEAD: usize = 8;

pub struct PipelineSource {
    setup: SelfPlay,
    held: Held,
    running: Option<Running>,
}

struct Running {
    pipeline: Pipeline,
    network: Box<dyn Serving>,
    /// The training step of the weights that the network has.
    step: u64,
    games: usize,
    /// The positions of a generation, which is also how far self-play may get ahead of whoever takes its
    /// games. It is half of lockstep's, so that games are no staler than there.
    generation: usize,
    /// The positions that this generation has handed over.
    delivered: usize,
    /// When this generation began, and the moves that it has made.
    began: Instant,
    moves: u64,
    /// The inference time that has been delivered.
    inference_time: Duration,
}

impl PipelineSource {
    pub fn new(setup: SelfPlay, held: Held) -> Self {
        Self { setup, held, running: None }
    }

    /// Starts the pipeline, which plays nothing until its limits are first set.
    fn start(&mut self, request: &mut Request<'_>) -> Result<Running> {
        let SelfPlay { game, compute, .. } = &self.setup;
        let network = compute.backend.serve(&game.encoding(), &(request.weights)()?)?;
        for verdict in network.report().fast_paths {
            (request.tell)(TrainingEvent::Note(verdict.to_string()));
        }
        let game_batch = |index| {
            Ok((self.setup.game_batch(compute.parallelism.slots), network.evaluator(index)?))
        };
        let pipeline = Pipeline::new(
            (0..compute.parallelism.game_batches).map(game_batch).collect::<Result<_>>()?,
            compute.pool.clone(),
            &std::mem::take(&mut self.held.unfinished),
            self.setup.generation_seed(self.held.generations),
        )?;
        // The next start must not open the same games.
        self.held.generations += 1;
        let step = request.progress.step;
        pipeline.set_network_step(step);
        let began = Instant::now();
        Ok(Running {
            pipeline,
            network,
            step,
            games: 0,
            generation: 0,
            delivered: 0,
            began,
            moves: 0,
            inference_time: Duration::ZERO,
        })
    }
}

impl GameSource for PipelineSource {
    /// Renews the weights if that is due, and takes the games that wait, or waits a moment.
    fn next_games(&mut self, request: &mut Request<'_>) -> Result<Delivery> {
        let Some(running) = &mut self.running else {
            self.running = Some(self.start(request)?);
            return Ok(Delivery::default());
        };
        let step = request.progress.step;
        let is_new_generation = running.delivered >= running.generation;
        if is_new_generation {
            running.delivered = 0;
            running.moves = 0;
            running.began = Instant::now();
        }
        if running.step != step && (is_new_generation || request.swaps_at_once) {
            running.network.load(&(request.weights)()?)?;
            running.pipeline.set_network_step(step);
            running.step = step;
        }
        let pace = self.setup.pace(request.progress.positions);
        running.games = pace.games;
        running.generation = (pace.games * pace.moves_each).div_ceil(2);
        running.pipeline.set_limits(running.games, running.generation);

        let mut played = running.pipeline.take(POLL_INTERVAL)?;
        played.finished.splice(..0, self.held.finished.drain(..));
        running.moves += played.moves;
        running.delivered += played.finished.iter().map(|game| game.targets.len()).sum::<usize>();
        let usage = running.network.report().usage;
        let occupied: Duration = usage.iter().map(|usage| usage.occupied).sum();
        let total = occupied / usage.len().max(1) as u32;
        let inference_time =
            total.saturating_sub(std::mem::replace(&mut running.inference_time, total));
        Ok(Delivery {
            played,
            inference_time,
            moves_per_second: running.moves as f64 / running.began.elapsed().as_secs_f64(),
            ends_generation: running.delivered >= running.generation,
        })
    }

    fn pause(&mut self, setup: &SelfPlay) -> Result<()> {
        self.setup = setup.clone();
        if let Some(running) = self.running.take() {
            let Played { finished, unfinished, .. } = running.pipeline.stop()?;
            self.held.finished.extend(finished);
            self.held.unfinished = unfinished;
        }
        Ok(())
    }

    /// Self-play may get further ahead while the save keeps its games from being taken.
    fn save(&mut self, write: &mut dyn FnMut(Held) -> Result<()>) -> Result<()> {
        let mut held = self.held.clone();
        let Some(Running { pipeline, games, generation, .. }) = &self.running else {
            return write(held);
        };
        pipeline.set_limits(*games, GENERATIONS_AHEAD * generation);
        let Played { finished, unfinished, .. } = pipeline.snapshot();
        held.finished.extend(finished);
        let written = write(Held { unfinished, ..held });
        pipeline.set_limits(*games, *generation);
        written
    }

    fn report(&self) -> Report {
        self.running.as_ref().map(|running| running.network.report()).unwrap_or_default()
    }
}
