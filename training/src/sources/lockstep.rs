//! Games from self-play that takes turns with training, which makes a run repeatable.

use std::time::Instant;

use anyhow::Result;
use sparring_backend::{Report, Serving};
use sparring_selfplay::{Generation, Lockstep};

use super::source::{Delivery, GameSource, Held, Request, SelfPlay};
use crate::TrainingEvent;

pub struct LockstepSource {
    setup: SelfPlay,
    held: Held,
    running: Option<(Lockstep, Box<dyn Serving>)>,
    /// The user hears only once that a network was too inaccurate in integers.
    has_told_verdict: bool,
}

impl LockstepSource {
    pub fn new(setup: SelfPlay, held: Held) -> Self {
        Self { setup, held, running: None, has_told_verdict: false }
    }
}

impl GameSource for LockstepSource {
    /// Plays a generation. One that is stopped is dropped whole, and played again on resuming.
    fn next_games(&mut self, request: &mut Request<'_>) -> Result<Delivery> {
        let Self { setup, held, .. } = self;
        let SelfPlay { game, config, compute, .. } = &*setup;
        let began = Instant::now();
        let weights = (request.weights)()?;
        let (lockstep, network) = match &mut self.running {
            Some(running) => {
                running.1.load(&weights)?;
                running
            }
            none => none.insert((
                Lockstep::new(
                    |slots| setup.game_batch(slots),
                    compute.parallelism,
                    compute.pool.clone(),
                ),
                compute.backend.serve(&game.encoding(), &weights)?,
            )),
        };
        if let Some(verdict) = network.report().fast_paths.first()
            && !std::mem::replace(&mut self.has_told_verdict, true)
        {
            (request.tell)(TrainingEvent::Note(verdict.to_string()));
        }

        let per_evaluation = 2.0 * (weights.values.len() * game.shape().squares()) as f64;
        let per_move = per_evaluation * f64::from(config.simulations);
        let generation = Generation {
            seed: setup.generation_seed(held.generations),
            pace: setup
                .pace(request.progress.positions)
                .bounded(per_move, compute.parallelism.workers),
            unfinished: &held.unfinished,
            network_step: Some(request.progress.step),
            evaluator: &|worker| network.evaluator(worker),
        };
        let Some(mut played) = lockstep.play(&generation, request.stop)? else {
            return Ok(Delivery::default());
        };
        held.generations += 1;
        held.unfinished = std::mem::take(&mut played.unfinished);
        let moves_per_second = played.moves as f64 / began.elapsed().as_secs_f64();
        Ok(Delivery { played, moves_per_second, ends_generation: true, ..Delivery::default() })
    }

    fn pause(&mut self, setup: &SelfPlay) -> Result<()> {
        self.setup = setup.clone();
        self.running = None;
        Ok(())
    }

    fn save(&mut self, write: &mut dyn FnMut(Held) -> Result<()>) -> Result<()> {
        write(self.held.clone())
    }

    fn report(&self) -> Report {
        self.running.as_ref().map(|(_, network)| network.report()).unwrap_or_default()
    }
}
