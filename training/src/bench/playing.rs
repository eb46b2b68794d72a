use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::ThreadPool;
use serde::Serialize;
use sparring_checkpoints::Folded;
use sparring_games::Game;
use sparring_model::{Calibration, Inference, sample_batch};
use sparring_search::{Counts, Evaluator, Uniform};
use sparring_selfplay::{GameRecord, Layout, Pace, SelfPlay, SimulatedDevice, Starts, Unfinished};

use super::{Rate, Simulation};
use crate::{Machine, Settings, thread_pool};

/// Passes queued on a GPU before waiting for it.
const PASSES_AT_ONCE: usize = 4;
const SIMULATED_BATCH: usize = 512;

#[derive(Debug, Serialize)]
pub struct Playing {
    /// Cache hits are not counted.
    pub evals_per_second: f64,
    pub raw_evals_per_second: f64,
    /// The batch size at which the raw figure was best.
    pub raw_batch: usize,
    pub simulations_per_second: f64,
    pub positions_per_second: f64,
    pub cache_hit_rate: f64,
    pub batch_fill: f64,
    /// Self-play on all threads over self-play on one, where the CPU evaluates and has several.
    pub speed_up: Option<f64>,
}

pub struct Rig<'a, G: Game> {
    pub game: &'a G,
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    pub network: &'a Folded,
    pub calibration: Calibration,
    pub pool: &'a Arc<ThreadPool>,
}

/// Self-play that goes on from generation to generation, as in a run that is well under way.
struct Session<G: Game> {
    selfplay: SelfPlay<G>,
    unfinished: Vec<Unfinished>,
    finished: Vec<GameRecord>,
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
                evaluator,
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

impl<G: Game> Rig<'_, G> {
    fn session(&self, layout: Layout, pool: Arc<ThreadPool>) -> Result<Session<G>> {
        Ok(Session {
            selfplay: SelfPlay::new(
                self.game,
                self.settings.selfplay,
                Starts::Standard,
                layout,
                pool,
            )?,
            unfinished: Vec::new(),
            finished: Vec::new(),
            generations: 0,
            pace: self.machine.pace(
                &self.settings.selfplay,
                self.settings.architecture(&self.game.shape()),
                &self.game.shape(),
                layout,
                u64::MAX,
            ),
            moves: Rate::default(),
            counts: Counts::default(),
        })
    }

    fn inference(&self, lane: usize) -> Result<Inference> {
        let device = self.machine.playing_device(lane);
        Ok(Inference::new(self.network, self.game.shape(), device, self.calibration.precision)?)
    }

    pub fn play(&self, time: Duration) -> Result<Playing> {
        let layout = self.machine.layout(self.calibration.batch);
        let lanes = layout.lanes();
        let raw_pool = if lanes > layout.workers { thread_pool(lanes)? } else { self.pool.clone() };
        let time_raw = |rate: &mut Rate, batch: usize, time| {
            let positions = &sample_batch(self.game, batch);
            rate.time_lanes(&raw_pool, lanes, time, |lane| {
                let inference = self.inference(lane)?;
                Ok(move || {
                    Ok(inference
                        .run_bare(positions, PASSES_AT_ONCE)
                        .map(|()| (PASSES_AT_ONCE * batch) as u64)?)
                })
            })
        };
        let (mut raw_batch, mut best) = (layout.batch, 0.0);
        let sizes = Calibration::batch_sizes(self.machine.main_device());
        for batch in sizes.iter().copied().chain([2 * sizes[sizes.len() - 1]]) {
            let mut rate = Rate::default();
            // A batch that does not fit the device is not its best.
            if time_raw(&mut rate, batch, time / 40).is_ok() && rate.per_second() > best {
                (raw_batch, best) = (batch, rate.per_second());
            }
        }

        let (mut session, mut raw, start) =
            (self.session(layout, self.pool.clone())?, Rate::default(), Instant::now());
        time_raw(&mut raw, raw_batch, time / 40)?;
        let mut alone = (layout.servers == 0 && layout.workers > 1)
            .then(|| self.session(Layout { workers: 1, ..layout }, thread_pool(1)?))
            .transpose()?;
        while session.generations == 0 || start.elapsed() < time {
            let began = Instant::now();
            session.play(&|lane| Ok(Box::new(self.inference(lane)?)))?;
            time_raw(&mut raw, raw_batch, began.elapsed() / 2)?;
            if let Some(alone) = &mut alone {
                alone.play(&|lane| Ok(Box::new(self.inference(lane)?)))?;
            }
        }
        let Session { counts, moves, .. } = session;
        Ok(Playing {
            evals_per_second: counts.evaluations as f64 / moves.seconds,
            raw_evals_per_second: raw.per_second(),
            raw_batch,
            simulations_per_second: counts.simulations as f64 / moves.seconds,
            positions_per_second: moves.per_second(),
            cache_hit_rate: counts.cache_hits as f64
                / (counts.cache_hits + counts.evaluations) as f64,
            speed_up: alone.map(|alone| moves.per_second() / alone.moves.per_second()),
            batch_fill: layout.batch_fill(counts),
        })
    }

    /// Simulations a second, and some finished games.
    pub fn search_alone(&self, time: Duration) -> Result<(f64, Vec<GameRecord>)> {
        let batch = self.calibration.batch.min(SIMULATED_BATCH);
        let mut session =
            self.session(Layout { workers: 1, batch, servers: 0 }, thread_pool(1)?)?;
        while session.moves.seconds < time.as_secs_f64() || session.finished.is_empty() {
            session.play(&|_| Ok(Box::new(Uniform)))?;
        }
        Ok((session.counts.simulations as f64 / session.moves.seconds, session.finished))
    }

    pub fn feed_simulated_device(&self, simulation: Simulation, time: Duration) -> Result<f64> {
        let device = SimulatedDevice::new(simulation.per_batch, simulation.per_position);
        let layout = Layout { workers: self.machine.threads, batch: SIMULATED_BATCH, servers: 1 };
        let mut session = self.session(layout, self.pool.clone())?;
        while session.moves.seconds <= time.as_secs_f64() {
            session.play(&|_| Ok(Box::new(device.clone())))?;
        }
        Ok(device.busy().as_secs_f64() / session.moves.seconds)
    }
}
