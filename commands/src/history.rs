//! What a run's folder says of its past.

use std::path::Path;

use anyhow::Result;
use sparring_arena::rating::{Direction, Ledger, Ratings, Trend};
use sparring_arena::stats::Elo;
use sparring_checkpoints::{Checkpoint, Description, RunFolder};
use sparring_metrics::Row;
use sparring_network::Architecture;
use sparring_training::saved_parent;

use crate::console;

/// A checkpoint that has played rating games.
pub struct Rated {
    pub step: u64,
    pub identity: String,
    pub seconds: f64,
    pub games: f64,
}

/// `status`, `report` and `sweep` all read a run through this.
pub struct History {
    pub name: String,
    pub run: RunFolder,
    /// These two describe the newest checkpoint.
    pub description: Description,
    pub architecture: Architecture,
    /// The network that the run began with.
    pub parent: Option<String>,
    /// Each dotted key with its value, for showing.
    pub settings: Vec<(String, String)>,
    /// The training time that is saved.
    pub seconds: f64,
    pub metrics: Vec<Row>,
    /// The games on the run's own scale, and their fit.
    pub ledger: Ledger,
    pub ratings: Ratings,
    pub rated: Vec<Rated>,
    pub trend: Option<Trend>,
}

impl History {
    pub fn read(folder: &Path) -> Result<Self> {
        let run = RunFolder::open(folder)?;
        let Checkpoint { description, weights, .. } =
            run.read_newest_checkpoint(&mut console::warn)?;
        let metrics = sparring_metrics::read(&run)?;
        let ledger = Ledger::of_run(&run, &description.game)?;
        let ratings = ledger.ratings();
        let mut checkpoints = ledger.checkpoints();
        checkpoints.retain(|&(step, _)| step <= description.step);
        let rated = |&(step, identity): &(u64, &str)| {
            let (seconds, games) = moment_of(step, &metrics);
            Rated { step, identity: identity.into(), seconds, games }
        };
        let settings = run
            .settings()?
            .into_iter()
            .map(|(key, value)| (key, value.as_str().map_or(value.to_string(), String::from)));
        Ok(Self {
            name: folder.display().to_string(),
            architecture: weights.architecture,
            parent: saved_parent(&run)?,
            settings: settings.collect(),
            seconds: run
                .saved_seconds()?
                .unwrap_or_else(|| moment_of(description.step, &metrics).0),
            rated: checkpoints.iter().map(rated).collect(),
            trend: Trend::of(&checkpoints, &ratings),
            run,
            description,
            metrics,
            ledger,
            ratings,
        })
    }

    /// The newest rated checkpoint's Elo against the player of this `identity`.
    pub fn elo_over(&self, identity: &str) -> Option<Elo> {
        self.ratings.difference(&self.rated.last()?.identity, identity)
    }

    /// The newest rated checkpoint's Elo against `run.opponent`.
    pub fn against_opponent(&self) -> Option<Elo> {
        let (_, name) = self.settings.iter().find(|(key, _)| key == "run.opponent")?;
        self.elo_over(&self.ledger.entrants().rfind(|entrant| entrant.name == *name)?.identity)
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

/// Interpolates the seconds and the games at `step` between the rows of metrics around it.
pub fn moment_of(step: u64, metrics: &[Row]) -> (f64, f64) {
    let after = metrics.partition_point(|row| row.steps < step);
    let start = Row::default();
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
