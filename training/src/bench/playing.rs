use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::ThreadPool;
use serde::Serialize;
use sparring_games::Game;
use sparring_model::{Calibration, Inference, Verdict, sample_batch};
use sparring_network::{Folded, Weights};
use sparring_search::{Counts, Evaluator, Uniform};
use sparring_selfplay::{Evaluators, Lockstep, Pace, Parallelism, Record, Starts, Unfinished};
use sparring_simd::Quantisation;

use super::Rate;
use crate::machine::Arithmetic;
use crate::trainer::SimulatedRun;
use crate::{Config, Machine, thread_pool};

/// Passes queued on a GPU before waiting for it.
const PASSES_AT_ONCE: usize = 4;
const LARGEST_BATCH_ALONE: usize = 512;

#[derive(Debug, Default, Serialize)]
pub struct Playing {
    /// That of self-play. The raw figure is never quantised.
    pub quantisation: Option<Quantisation>,
    /// Cache hits are not counted.
    pub evals_per_second: f64,
    pub raw_evals_per_second: f64,
    /// Of one search under a clock, on one core, halfway through games.
    pub play_evals_per_second: f64,
    /// The batch size at which the raw figure was best.
    pub raw_batch: usize,
    pub simulations_per_second: f64,
    pub positions_per_second: f64,
    pub cache_hit_rate: f64,
    pub batch_fill: f64,
    /// Self-play on all threads over self-play on one, where the CPU evaluates and has several.
    pub speed_up: Option<f64>,
    /// In a pipeline: the share of the time for which the devices had a batch.
    pub device_busy: Option<f64>,
    pub inference_fast_paths: Vec<Verdict>,
    /// Before the simulated run, which has a GPU's larger settings.
    pub peak_memory_bytes: Option<u64>,
    #[serde(flatten)]
    pub simulated_run: SimulatedRun,
}

impl Playing {
    pub(super) fn new(counts: Counts, moves: Rate, (raw_batch, raw): (usize, Rate)) -> Self {
        Self {
            evals_per_second: counts.evaluations as f64 / moves.seconds,
            raw_evals_per_second: raw.per_second(),
            raw_batch,
            simulations_per_second: counts.simulations as f64 / moves.seconds,
            positions_per_second: moves.per_second(),
            cache_hit_rate: counts.cache_hits as f64
                / (counts.cache_hits + counts.evaluations) as f64,
            ..Self::default()
        }
    }
}

pub struct Setup<'a, G: Game> {
    pub game: &'a G,
    pub machine: &'a Machine,
    pub settings: &'a Config,
    pub network: &'a Folded,
    pub calibration: Calibration,
    pub arithmetic: Arithmetic,
    pub pool: &'a Arc<ThreadPool>,
}

/// Self-play that goes on from generation to generation, as in a run that is well under way.
struct Session<G: Game> {
    selfplay: Lockstep<G>,
    unfinished: Vec<Unfinished>,
    finished: Vec<Record>,
    generations: u64,
    pace: Pace,
    moves: Rate,
    counts: Counts,
}

impl<G: Game> Session<G> {
    fn play(
        &mut self,
        evaluator: &(dyn Fn(usize) -> Result<Box<dyn Evaluator>> + Sync),
    ) -> Result<()> {
        self.generations += 1;
        self.moves.time(|| {
            let played = self.selfplay.play(
                self.generations,
                self.pace,
                &self.unfinished,
                &Evaluators { network_step: None, make: evaluator },
                &|| false,
            )?;
            let mut played = played.context("self-play stopped")?;
            self.finished.append(&mut played.finished);
            self.unfinished = played.unfinished;
            self.counts += played.counts;
            Ok(played.moves)
        })
    }
}

impl<G: Game> Setup<'_, G> {
    fn session(&self, parallelism: Parallelism, pool: Arc<ThreadPool>) -> Session<G> {
        Session {
            selfplay: Lockstep::new(
                self.game,
                self.settings.selfplay,
                Starts::Standard,
                parallelism,
                pool,
            ),
            unfinished: Vec::new(),
            finished: Vec::new(),
            generations: 0,
            pace: self.machine.pace(
                &self.settings.selfplay,
                self.settings.architecture(&self.game.shape()),
                &self.game.shape(),
                parallelism,
                u64::MAX,
            ),
            moves: Rate::default(),
            counts: Counts::default(),
        }
    }

    fn inference(&self, device: usize) -> Result<Inference> {
        let device = self.machine.devices[device % self.machine.devices.len()];
        Ok(Inference::load(self.network, self.game.shape(), device, self.calibration.precision)?)
    }

    /// Adds the bare network to `rate`: on every device of a pipeline, or else on every thread.
    pub(super) fn time_raw(&self, rate: &mut Rate, batch: usize, time: Duration) -> Result<()> {
        let Machine { devices, threads, .. } = self.machine;
        let copies = if self.machine.is_pipelined() { devices.len() } else { *threads };
        let pool = if copies > *threads { &thread_pool(copies)? } else { self.pool };
        let positions = &sample_batch(self.game, batch);
        rate.time_threads(pool, copies, time, |index| {
            let inference = self.inference(index)?;
            Ok(move || {
                inference.run_bare(positions, PASSES_AT_ONCE)?;
                Ok((PASSES_AT_ONCE * batch) as u64)
            })
        })
    }

    /// The batch size at which the bare network is fastest, from trials of `time` each.
    pub(super) fn best_raw_batch(&self, time: Duration) -> usize {
        let (mut raw_batch, mut best) = (self.calibration.batch, 0.0);
        let sizes = Calibration::batch_sizes(self.machine.main_device());
        for batch in sizes.iter().copied().chain([2 * sizes[sizes.len() - 1]]) {
            let mut rate = Rate::default();
            // A batch that does not fit the device is not its best.
            if self.time_raw(&mut rate, batch, time).is_ok() && rate.per_second() > best {
                (raw_batch, best) = (batch, rate.per_second());
            }
        }
        raw_batch
    }

    pub fn play_in_lockstep(&self, weights: &Weights, time: Duration) -> Result<Playing> {
        let (factory, quantisation) =
            self.machine.self_play_evaluators(self.game, weights, self.arithmetic)?;
        let evaluators = &|_| factory(self.game.shape());
        let (parallelism, raw_batch) =
            (self.machine.parallelism(self.calibration.batch), self.best_raw_batch(time / 40));
        let (mut session, mut raw, start) =
            (self.session(parallelism, self.pool.clone()), Rate::default(), Instant::now());
        self.time_raw(&mut raw, raw_batch, time / 40)?;
        let mut alone = (parallelism.workers > 1)
            .then(|| {
                thread_pool(1)
                    .map(|pool| self.session(Parallelism::new(1, parallelism.slots), pool))
            })
            .transpose()?;
        while session.generations == 0 || start.elapsed() < time {
            let began = Instant::now();
            session.play(evaluators)?;
            self.time_raw(&mut raw, raw_batch, began.elapsed() / 2)?;
            if let Some(alone) = &mut alone {
                alone.play(evaluators)?;
            }
        }
        let Session { counts, moves, .. } = session;
        Ok(Playing {
            quantisation,
            speed_up: alone.map(|alone| moves.per_second() / alone.moves.per_second()),
            batch_fill: parallelism.batch_fill(counts),
            ..Playing::new(counts, moves, (raw_batch, raw))
        })
    }

    /// Simulations a second, and some finished games.
    pub fn search_alone(&self, time: Duration) -> Result<(f64, Vec<Record>)> {
        let batch = self.calibration.batch.min(LARGEST_BATCH_ALONE);
        let mut session = self.session(Parallelism::new(1, batch), thread_pool(1)?);
        while session.moves.seconds < time.as_secs_f64() || session.finished.is_empty() {
            session.play(&|_| Ok(Box::new(Uniform)))?;
        }
        Ok((session.counts.simulations as f64 / session.moves.seconds, session.finished))
    }

    /// Hastily played games at every stage, so that a short measurement meets what a long run does.
    pub fn games_under_way(&self) -> Result<Vec<Unfinished>> {
        const GAMES: usize = 128;
        let mut settings = self.settings.clone();
        settings.selfplay.simulations = 2;
        let parallelism = Parallelism::new(1, GAMES);
        let mut session =
            Setup { settings: &settings, ..*self }.session(parallelism, self.pool.clone());
        session.pace.moves_each = 8;
        while session.finished.len() < GAMES {
            session.play(&|_| Ok(Box::new(Uniform)))?;
        }
        Ok(session.unfinished)
    }
}
