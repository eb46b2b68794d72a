//! Self-play, beside the same network running with nothing else.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use sparring_backend::{Report, Usage, Verdict};
use sparring_network::Folded;
use sparring_selfplay::Unfinished;
use sparring_training::{libtorch, thread_pool};

use super::rate::Rate;
use super::setup::{Setup, Work};

/// This many passes are queued on a GPU before waiting for it.
const PASSES_AT_ONCE: usize = 4;

#[derive(Debug, Serialize)]
pub struct Playing {
    /// The quantisation of self-play. libtorch's raw figure is never quantised.
    pub quantisation: Option<&'static str>,
    /// Cache hits are not counted.
    pub evals_per_second: f64,
    pub raw_evals_per_second: f64,
    /// The batch size at which the raw figure was best.
    pub raw_batch: usize,
    pub simulations_per_second: f64,
    pub positions_per_second: f64,
    pub cache_hit_rate: f64,
    pub batch_fill: f64,
    /// The speed of self-play on all threads over that on one. It is only measured in lockstep.
    pub speed_up: Option<f64>,
    /// The share of the time for which a pipeline's devices had a batch.
    pub device_busy: Option<f64>,
    pub inference_fast_paths: Vec<Verdict>,
}

impl Playing {
    fn new(setup: &Setup, Work { counts, moves }: Work, raw: &Raw<'_>, report: Report) -> Self {
        Self {
            quantisation: report.quantisation,
            evals_per_second: counts.evaluations as f64 / moves.seconds,
            raw_evals_per_second: raw.rate.per_second(),
            raw_batch: raw.batch,
            simulations_per_second: counts.simulations as f64 / moves.seconds,
            positions_per_second: moves.per_second(),
            cache_hit_rate: counts.cache_hits as f64
                / (counts.cache_hits + counts.evaluations) as f64,
            batch_fill: setup.selfplay.compute.parallelism.batch_fill(counts),
            speed_up: None,
            device_busy: None,
            inference_fast_paths: report.fast_paths,
        }
    }

    /// `alone` is the same setup on one thread, unless it has only one anyway.
    pub fn in_lockstep(setup: &Setup, alone: Option<&Setup>, time: Duration) -> Result<Self> {
        let mut raw = Raw::at_best_batch(setup, time / 40);
        let began = Instant::now();
        raw.time(time / 40)?;
        let mut source = setup.source(&[]);
        let mut work = Work::default();
        let mut alone = alone.map(|alone| (alone, alone.source(&[]), Work::default()));
        while work.counts.simulations == 0 || began.elapsed() < time {
            let turn = Instant::now();
            setup.take_turn(&mut *source, &mut work)?;
            raw.time(turn.elapsed() / 2)?;
            if let Some((alone, source, work)) = &mut alone {
                alone.take_turn(&mut **source, work)?;
            }
        }
        let speed_up = alone.map(|(.., alone)| work.moves.per_second() / alone.moves.per_second());
        Ok(Self { speed_up, ..Self::new(setup, work, &raw, source.report()) })
    }

    pub fn pipelined(setup: &Setup, under_way: &[Unfinished], time: Duration) -> Result<Self> {
        let mut raw = Raw::at_best_batch(setup, time / 40);
        raw.time(time / 8)?;
        let mut source = setup.source(under_way);
        // The first request only starts the pipeline, however long that takes.
        setup.warm_up(&mut *source, Duration::ZERO)?;
        setup.warm_up(&mut *source, time / 8)?;
        let before = source.report().usage;
        let positions = |usage: &[Usage]| usage.iter().map(|it| it.positions).sum::<u64>();
        let has_worked = |work: &Work, now: &Report| {
            work.counts.evaluations > 0 && positions(&now.usage) > positions(&before)
        };
        let work = setup.play(&mut *source, time / 2, has_worked)?;
        let after = source.report();
        drop(source);
        raw.time(time / 8)?;
        let growth = |of: fn(&Usage) -> f64| {
            after.usage.iter().map(of).sum::<f64>() - before.iter().map(of).sum::<f64>()
        };
        let occupied = growth(|usage| usage.occupied.as_secs_f64()) / before.len() as f64;
        Ok(Self {
            batch_fill: growth(|usage| usage.positions as f64) / growth(|usage| usage.rows as f64),
            device_busy: Some((occupied / work.moves.seconds).min(1.0)),
            ..Self::new(setup, work, &raw, after.clone())
        })
    }
}

/// The bare network, on every device of a pipeline or else on every thread. It runs on libtorch, or in a build
/// without that on the kernels of self-play.
struct Raw<'a> {
    setup: &'a Setup,
    batch: usize,
    rate: Rate,
}

impl<'a> Raw<'a> {
    /// Finds the fastest batch size, from trials of `time` each.
    fn at_best_batch(setup: &'a Setup, time: Duration) -> Self {
        let at = |batch| Self { setup, batch, rate: Rate::default() };
        let mut best = (setup.selfplay.compute.calibration.batch, 0.0);
        let sizes = setup.machine.main_device().batch_sizes();
        for batch in sizes.iter().copied().chain([2 * sizes[sizes.len() - 1]]) {
            let mut trial = at(batch);
            // A batch that does not fit the device is not its best.
            if trial.time(time).is_ok() && trial.rate.per_second() > best.1 {
                best = (batch, trial.rate.per_second());
            }
        }
        at(best.0)
    }

    fn time(&mut self, time: Duration) -> Result<()> {
        let Setup { machine, weights, selfplay, .. } = self.setup;
        let compute = &selfplay.compute;
        let copies = if compute.is_pipelined { machine.devices.len() } else { machine.threads };
        let pool = if copies > machine.threads { &thread_pool(copies)? } else { &compute.pool };
        let encoding = selfplay.game.encoding();
        let positions = &encoding.sample_batch(self.batch, 0);
        let Some(driver) = libtorch::driver() else {
            let serving = compute.backend.serve(&encoding, weights)?;
            return self.rate.time_threads(pool, copies, time, |index| {
                let mut evaluator = serving.evaluator(index)?;
                let mut positions = positions.clone();
                Ok(move || evaluator.evaluate(&mut positions).map(|()| positions.len() as u64))
            });
        };
        let network = Folded::new(weights);
        self.rate.time_threads(pool, copies, time, |index| {
            let device = machine.devices[index % machine.devices.len()];
            let precision = compute.calibration.precision;
            let pass = driver.bare_inference(
                &network,
                encoding.shape,
                positions,
                PASSES_AT_ONCE,
                device,
                precision,
            )?;
            Ok(move || pass().map(|()| (PASSES_AT_ONCE * positions.len()) as u64))
        })
    }
}
