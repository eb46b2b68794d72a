//! Keeps the run's clock and reports its metrics.

use std::time::Instant;

use anyhow::Result;
use sparring_arena::stats::Elo;
use sparring_checkpoints::RunFolder;
use sparring_cluster::Accounts;

use super::Event;
use crate::Config;
use crate::learner::Losses;
use crate::metrics::{self, Log, Meter, Metrics};
use crate::state::Counters;

/// Lines come every few seconds at first, and once a minute in a long run.
const INTERVAL_SECONDS: (f64, f64) = (3.0, 60.0);
const INTERVAL_SHARE: f64 = 0.01;

pub struct Journal<'a> {
    pub log: Log,
    pub meter: Meter,
    pub elo: Option<Elo>,
    pub accuracy: Option<f64>,
    tell: &'a mut dyn FnMut(Event<'_>),
    has_margins: bool,
    began: Instant,
    seconds_before: f64,
    last_line: f64,
}

impl<'a> Journal<'a> {
    pub fn open(
        run: &RunFolder,
        counters: &Counters,
        has_margins: bool,
        tell: &'a mut dyn FnMut(Event<'_>),
    ) -> Result<Self> {
        let log = Log::open(run, counters.metrics_bytes)?;
        let latest = metrics::read(run)?.pop().unwrap_or_default();
        Ok(Self {
            log,
            meter: Meter::default(),
            elo: latest.rating(),
            accuracy: latest.held_out_accuracy,
            tell,
            has_margins,
            began: Instant::now(),
            seconds_before: counters.seconds,
            last_line: counters.seconds,
        })
    }

    pub fn tell(&mut self, event: Event<'_>) {
        (self.tell)(event);
    }

    /// The run's training time over all calls.
    pub fn seconds(&self) -> f64 {
        self.seconds_before + self.began.elapsed().as_secs_f64()
    }

    /// Leaves the time since the last line out of the next one's rates.
    pub fn skip_interval(&mut self) {
        self.last_line = self.seconds();
    }

    /// Whether a line has been due for `grace` seconds.
    pub fn is_due(&self, grace: f64) -> bool {
        let interval =
            (INTERVAL_SHARE * self.last_line).clamp(INTERVAL_SECONDS.0, INTERVAL_SECONDS.1);
        self.seconds() - self.last_line >= interval + grace
    }

    pub fn write(
        &mut self,
        counters: &Counters,
        settings: &Config,
        (steps, learning_rate): (u64, f64),
        losses: Option<Losses>,
        accounts: Option<&Accounts>,
    ) -> Result<()> {
        let seconds = self.seconds();
        let interval = seconds - std::mem::replace(&mut self.last_line, seconds);
        let ages = accounts.map(|accounts| {
            accounts.active(seconds).map(|(_, worker)| worker.weights_age_seconds).collect()
        });
        let line = Metrics {
            workers: ages.as_ref().map(Vec::len),
            weights_age_seconds: ages.and_then(|ages| ages.into_iter().reduce(f64::max)),
            seconds,
            games: counters.games,
            positions: counters.positions,
            steps,
            window: settings.replay.window(counters.age()) as u64,
            learning_rate,
            policy_loss: losses.map(|losses| losses[0]),
            value_loss: losses.map(|losses| losses[1]),
            margin_loss: losses.map(|losses| losses[2]).filter(|_| self.has_margins),
            move_value_loss: losses
                .map(|losses| losses[3])
                .filter(|_| settings.network.move_value_head),
            elo: self.elo.map(|elo| elo.elo),
            elo_low: self.elo.map(|elo| elo.low),
            elo_high: self.elo.map(|elo| elo.high),
            held_out_accuracy: self.accuracy,
            ..std::mem::take(&mut self.meter).read(interval, self.has_margins)
        };
        self.log.add(&line)?;
        (self.tell)(Event::Metrics(&line));
        Ok(())
    }
}
