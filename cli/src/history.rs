//! What a run's folder says of its past.

use std::path::Path;

use anyhow::Result;
use sparring_arena::rating::{Direction, Ledger, Trend};
use sparring_checkpoints::{Description, RunFolder};
use sparring_training::Config;
use sparring_training::metrics::{self, Row};

use crate::console;

/// A checkpoint that has played rating games.
pub struct Rated {
    pub step: u64,
    pub identity: String,
    pub seconds: f64,
    pub games: f64,
}

pub struct History {
    pub name: String,
    pub run: RunFolder,
    pub description: Description,
    pub settings: Vec<(String, String)>,
    pub metrics: Vec<Row>,
    pub ledger: Ledger,
    pub rated: Vec<Rated>,
    pub trend: Option<Trend>,
}

impl History {
    pub fn read(folder: &Path) -> Result<Self> {
        let run = RunFolder::open(folder)?;
        let description = run.read_newest_checkpoint(&mut console::warn)?.description;
        let (metrics, ledger) =
            (metrics::read_rows(&run)?, Ledger::of_run(&run, &description.game)?);
        let mut checkpoints = ledger.checkpoints();
        checkpoints.retain(|&(step, _)| step <= description.step);
        let rated = |&(step, identity): &(u64, &str)| {
            let (seconds, games) = moment_of(step, &metrics);
            Rated { step, identity: identity.into(), seconds, games }
        };
        Ok(Self {
            name: folder.display().to_string(),
            settings: Config::list_file(&run.config())?,
            rated: checkpoints.iter().map(rated).collect(),
            trend: Trend::of(&checkpoints, &ledger.ratings()),
            run,
            description,
            metrics,
            ledger,
        })
    }

    pub fn seconds(&self) -> f64 {
        self.metrics.last().map_or(0.0, |row| row.seconds)
    }

    pub fn direction(&self) -> Direction {
        self.trend.map_or(Direction::Unknown, |trend| trend.direction)
    }

    pub fn describe_trend(&self) -> String {
        let Some((Trend { gain, since, .. }, newest)) = self.trend.zip(self.rated.last()) else {
            return "It is too early to say how strength is changing; `sparring rate` rates the checkpoints.".into();
        };
        let finding = match self.direction() {
            Direction::Rising => "Strength is rising",
            Direction::Flat => "Strength is flat",
            Direction::Falling => "Strength is falling",
            _ => "More games of `sparring rate` are needed to tell how strength is changing",
        };
        let time = console::duration(newest.seconds - moment_of(since, &self.metrics).0);
        format!("{finding}: {gain} Elo over the last {time} of rated training.")
    }
}

/// The seconds and games at a step, between the rows of metrics around it.
pub fn moment_of(step: u64, metrics: &[Row]) -> (f64, f64) {
    let (after, start) = (metrics.partition_point(|row| row.steps < step), Row::default());
    let from = after.checked_sub(1).map_or(&start, |before| &metrics[before]);
    let to = metrics.get(after).unwrap_or(from);
    let share =
        step.saturating_sub(from.steps) as f64 / to.steps.saturating_sub(from.steps).max(1) as f64;
    let between = |from: f64, to: f64| from + share * (to - from);
    (between(from.seconds, to.seconds), between(from.games as f64, to.games as f64))
}

/// From each run, the checkpoint nearest to the time at which the shortest ends. A run is its
/// checkpoints in order, and has at least one.
pub fn at_equal_time<'a, T>(runs: &[&'a [T]], seconds: impl Fn(&T) -> f64) -> Vec<&'a T> {
    let end = runs.iter().filter_map(|run| run.last()).map(&seconds).fold(f64::MAX, f64::min);
    let distance = |checkpoint: &&T| (seconds(checkpoint) - end).abs();
    let nearest =
        |run: &&'a [T]| run.iter().rev().min_by(|a, b| distance(a).total_cmp(&distance(b)));
    runs.iter().filter_map(nearest).collect()
}
