//! Keeps the run's clock and reports its metrics.

use std::time::Instant;

use anyhow::Result;
use cpu_time::ProcessTime;
use sparring_arena::rating::Standing;
use sparring_checkpoints::RunFolder;
use sparring_metrics::{Log, Meter, Phase, Row};

use crate::TrainingEvent;
use crate::event::Tell;
use crate::held_out::HeldOut;
use crate::state::Counters;

/// Rows come at intervals of `INTERVAL_SHARE` of the run's time so far, within these bounds.
const INTERVAL_SECONDS: (f64, f64) = (3.0, 60.0);
const INTERVAL_SHARE: f64 = 0.01;

pub struct Journal<'a> {
    pub log: Log,
    pub meter: Meter,
    /// Every row repeats these two until they are measured again.
    standing: Standing,
    pub held_out_accuracy: Option<f64>,
    /// This goes into the next row only.
    pub held_out: Option<HeldOut>,
    /// The time that the held-out losses have taken in this call.
    pub held_out_seconds: f64,
    pub began: Instant,
    /// How much of its phase the last row had done.
    pub progress: f64,
    pub tell: Tell<'a>,
    has_margins: bool,
    phase: Phase,
    seconds_before: f64,
    last_line: f64,
    /// The processor time that the process had used at the last row.
    processor_time: ProcessTime,
    threads: usize,
}

impl<'a> Journal<'a> {
    pub fn open(
        run: &RunFolder,
        counters: &Counters,
        has_margins: bool,
        threads: usize,
        tell: Tell<'a>,
    ) -> Result<Self> {
        let log = Log::open(run, counters.metrics_bytes)?;
        let latest = sparring_metrics::read(run)?.pop().unwrap_or_default();
        Ok(Self {
            log,
            meter: Meter::after(&latest),
            standing: latest.standing(),
            held_out_accuracy: latest.held_out_accuracy,
            held_out: None,
            held_out_seconds: 0.0,
            phase: latest.phase,
            progress: latest.phase_progress.unwrap_or(0.0),
            tell,
            has_margins,
            began: Instant::now(),
            seconds_before: counters.seconds,
            last_line: counters.seconds,
            processor_time: ProcessTime::now(),
            threads,
        })
    }

    pub fn note(&mut self, text: String) {
        (self.tell)(TrainingEvent::Note(text));
    }

    pub fn warn(&mut self, text: String) {
        (self.tell)(TrainingEvent::Warning(text));
    }

    /// Takes the ratings of `newer`, and its score on the puzzles if it has one.
    pub fn update_standing(&mut self, newer: Standing) {
        let puzzle_accuracy = newer.puzzle_accuracy.or(self.standing.puzzle_accuracy);
        self.standing = Standing { puzzle_accuracy, ..newer };
    }

    /// The run's training time over all calls.
    pub fn seconds(&self) -> f64 {
        self.seconds_before + self.began.elapsed().as_secs_f64()
    }

    /// Whether a line has been due for `grace` seconds.
    pub fn is_due(&self, grace: f64) -> bool {
        let interval =
            (INTERVAL_SHARE * self.last_line).clamp(INTERVAL_SECONDS.0, INTERVAL_SECONDS.1);
        self.seconds() - self.last_line >= interval + grace
    }

    /// Returns a row of all that was gathered since the last one. `phase` is `None` during self-play.
    pub fn next_row(&mut self, phase: Option<(Phase, f64)>) -> Row {
        let seconds = self.seconds();
        let interval = seconds - std::mem::replace(&mut self.last_line, seconds);
        let now = phase.map_or(Phase::SelfPlay, |(phase, _)| phase);
        if std::mem::replace(&mut self.phase, now) != now {
            self.meter.forget_rates();
        }
        let mut row = self.meter.read(interval, self.has_margins);
        let used = std::mem::replace(&mut self.processor_time, ProcessTime::now()).elapsed();
        row.cores_busy = Some((used.as_secs_f64() / (interval * self.threads as f64)).min(1.0));
        row.seconds = seconds;
        row.phase = now;
        row.phase_progress = phase.map(|(_, progress)| progress);
        self.progress = row.phase_progress.unwrap_or(0.0);
        row.set_standing(self.standing);
        row.held_out_accuracy = self.held_out_accuracy;
        self.held_out.take().inspect(|held_out| held_out.fill(&mut row));
        row
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        self.log.add(row)?;
        (self.tell)(TrainingEvent::Metrics(row));
        Ok(())
    }
}
