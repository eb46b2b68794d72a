//! Keeps the run's clock and reports its metrics.

use std::time::Instant;

use anyhow::Result;
use sparring_checkpoints::RunFolder;

use super::TrainingEvent;
use crate::metrics::{self, HeldOut, Log, Meter, Phase, Row, Standing};
use crate::state::Counters;

/// Lines come every few seconds at first, and once a minute in a long run.
const INTERVAL_SECONDS: (f64, f64) = (3.0, 60.0);
const INTERVAL_SHARE: f64 = 0.01;

pub struct Journal<'a> {
    pub log: Log,
    pub meter: Meter,
    pub standing: Standing,
    /// For the next row, and what such measurements have taken in this call.
    pub held_out: Option<HeldOut>,
    pub held_out_seconds: f64,
    pub began: Instant,
    /// Of the phase, in the last row.
    pub progress: f64,
    tell: &'a mut dyn FnMut(TrainingEvent<'_>),
    has_margins: bool,
    phase: Phase,
    seconds_before: f64,
    last_line: f64,
}

impl<'a> Journal<'a> {
    pub fn open(
        run: &RunFolder,
        counters: &Counters,
        has_margins: bool,
        tell: &'a mut dyn FnMut(TrainingEvent<'_>),
    ) -> Result<Self> {
        let log = Log::open(run, counters.metrics_bytes)?;
        let latest = metrics::read_rows(run)?.pop().unwrap_or_default();
        Ok(Self {
            log,
            meter: Meter::after(&latest),
            standing: Standing::of(&latest),
            held_out: None,
            held_out_seconds: 0.0,
            phase: latest.phase,
            progress: latest.phase_progress.unwrap_or(0.0),
            tell,
            has_margins,
            began: Instant::now(),
            seconds_before: counters.seconds,
            last_line: counters.seconds,
        })
    }

    pub fn tell(&mut self, event: TrainingEvent<'_>) {
        (self.tell)(event);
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

    /// With all that was gathered since the last one. Without a `phase`, the run is at self-play.
    pub fn next_row(&mut self, phase: Option<(Phase, f64)>) -> Row {
        let seconds = self.seconds();
        let interval = seconds - std::mem::replace(&mut self.last_line, seconds);
        let now = phase.map_or(Phase::SelfPlay, |(phase, _)| phase);
        if std::mem::replace(&mut self.phase, now) != now {
            self.meter.forget_rates();
        }
        let mut row = self.meter.read(interval, self.has_margins);
        (row.metrics.seconds, row.phase) = (seconds, now);
        row.phase_progress = phase.map(|(_, progress)| progress);
        self.progress = row.phase_progress.unwrap_or(0.0);
        self.standing.fill(&mut row);
        self.held_out.take().inspect(|held_out| held_out.fill(&mut row));
        row
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        self.log.add(row)?;
        (self.tell)(TrainingEvent::Metrics(row));
        Ok(())
    }
}
