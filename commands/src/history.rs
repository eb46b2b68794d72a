//! What a run's folder says of its past.

use std::path::Path;

use anyhow::Result;
use sparring_arena::rating::{Direction, Ledger, Ratings, Trend};
use sparring_arena::stats::Elo;
use sparring_checkpoints::{Checkpoint, Description, RunFolder};
use sparring_metrics::{Row, moment_of};
use sparring_network::Architecture;
use sparring_training::Lineage;

use crate::{advice, console};

/// [`lately`] looks at this share of a run's time.
const LATE_SHARE: f64 = 0.2;

/// A checkpoint that has played rating games.
pub struct Rated {
    pub step: u64,
    pub identity: String,
    /// This includes the time that the run inherited.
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
    pub lineage: Lineage,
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
        let lineage = Lineage::of(&run)?;
        let mut checkpoints = ledger.checkpoints();
        checkpoints.retain(|&(step, _)| step <= description.step);
        let rated = |&(step, identity): &(u64, &str)| {
            let (seconds, games) = moment_of(step, &metrics);
            Rated {
                step,
                identity: identity.into(),
                seconds: lineage.total_seconds(seconds),
                games,
            }
        };
        let settings = run
            .settings()?
            .into_iter()
            .map(|(key, value)| (key, value.as_str().map_or(value.to_string(), String::from)));
        Ok(Self {
            name: folder.display().to_string(),
            architecture: weights.architecture,
            settings: settings.collect(),
            seconds: run
                .saved_seconds()?
                .unwrap_or_else(|| moment_of(description.step, &metrics).0),
            rated: checkpoints.iter().map(rated).collect(),
            trend: Trend::of(&checkpoints, &ledger, &ratings),
            lineage,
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

    /// The value of the setting with this dotted `key`, as it is shown.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The newest rated checkpoint's Elo against `run.opponent`.
    pub fn against_opponent(&self) -> Option<Elo> {
        let name = self.setting("run.opponent")?;
        self.elo_over(&self.ledger.entrants().rfind(|entrant| entrant.name == name)?.identity)
    }

    /// Names the network that the run began with, and what it cost if that is known.
    pub fn describe_parent(&self) -> Option<String> {
        let Lineage { parent, inherited_seconds, .. } = &self.lineage;
        let cost = (*inherited_seconds > 0.0)
            .then(|| format!(", which had trained for {}", console::duration(*inherited_seconds)));
        Some(format!("{}{}", parent.as_ref()?, cost.unwrap_or_default()))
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
            Direction::Hidden => "Search hides how the network is changing",
            Direction::Unknown => {
                "More games of `sparring rate` are needed to tell how strength is changing"
            }
        };
        let [then, now] = [since, newest.step].map(|step| moment_of(step, &self.metrics).0);
        let time = console::duration(now - then);
        let advice = advice::of(self).map(|advice| format!(" {advice}")).unwrap_or_default();
        format!("{finding}: {gain} Elo over the last {time} of rated training.{advice}")
    }
}

/// The mean of a metric over the last part of a run, if any row there has it.
pub fn lately(metrics: &[Row], read: impl Fn(&Row) -> Option<f64>) -> Option<f64> {
    let from = (1.0 - LATE_SHARE) * metrics.last()?.seconds;
    let late = metrics.iter().filter(|row| row.seconds >= from);
    let values: Vec<f64> = late.filter_map(read).collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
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
