use std::path::Path;

use anyhow::Result;
use sparring_arena::rating::Ledger;
use sparring_arena::stats::Elo;
use sparring_checkpoints::{Description, RunFolder};
use sparring_training::Config;
use sparring_training::metrics::{self, Metrics};

use crate::console;
use crate::workers::Workers;

/// The trend compares the newest rated checkpoint with one at about this share of its steps.
const EARLIER_SHARE: f64 = 0.6;

pub struct Rated {
    pub seconds: f64,
    pub games: f64,
    pub elo: Elo,
}

/// What a report shows of one run.
pub struct History {
    pub name: String,
    pub description: Description,
    pub settings: Vec<(String, String)>,
    pub metrics: Vec<Metrics>,
    pub strength: Vec<Rated>,
    pub workers: Option<Workers>,
    /// Over how many seconds at the run's end, and how much was gained in them.
    gain: Option<(f64, Elo)>,
}

impl History {
    pub fn read(folder: &Path) -> Result<Self> {
        let run = RunFolder::open(folder)?;
        let description = run.read_newest_checkpoint(&mut console::warn)?.description;
        let (metrics, ledger) =
            (metrics::read(&run)?, Ledger::open(&run.ratings(), &description.game)?);
        let (ratings, mut checkpoints) = (ledger.ratings(), ledger.checkpoints());
        checkpoints.retain(|&(step, _)| step <= description.step);
        let rated = |&(step, identity): &(u64, &str)| {
            let (seconds, games) = moment_of(step, &metrics);
            Some(Rated { seconds, games, elo: ratings.of(identity)? })
        };
        let gain = checkpoints.split_last().and_then(|(&(step, newest), earlier)| {
            let distance = |other: u64| other.abs_diff((EARLIER_SHARE * step as f64) as u64);
            let &(then, older) = earlier.iter().min_by_key(|&&(other, _)| distance(other))?;
            Some((
                moment_of(step, &metrics).0 - moment_of(then, &metrics).0,
                ratings.difference(newest, older)?,
            ))
        });
        Ok(Self {
            name: folder.display().to_string(),
            description,
            settings: Config::list_file(&run.config())?,
            strength: checkpoints.iter().filter_map(rated).collect(),
            workers: Workers::read(&run)?,
            metrics,
            gain,
        })
    }

    pub fn seconds(&self) -> f64 {
        self.metrics.last().map_or(0.0, |line| line.seconds)
    }

    /// `None` while the games so far cannot tell.
    pub fn is_rising(&self) -> Option<bool> {
        const NEGLIGIBLE_ELO: f64 = 30.0;
        let (_, gain) = self.gain?;
        (gain.low > 0.0 || gain.high < NEGLIGIBLE_ELO).then_some(gain.low > 0.0)
    }

    pub fn trend(&self) -> String {
        let Some((seconds, gain)) = self.gain else {
            return "It is too early to say whether strength is rising; `sparring rate` rates the checkpoints.".into();
        };
        let finding = match self.is_rising() {
            Some(true) => "Strength is still rising",
            Some(false) if gain.high < 0.0 => "Strength is falling",
            Some(false) => "Strength is no longer rising",
            None => "The games so far cannot tell whether strength is still rising",
        };
        format!(
            "{finding}: {gain} Elo over the last {} of rated training.",
            console::duration(seconds)
        )
    }
}

/// The seconds and games at a step, between the lines of metrics around it.
fn moment_of(step: u64, metrics: &[Metrics]) -> (f64, f64) {
    let (after, start) = (metrics.partition_point(|line| line.steps < step), Metrics::default());
    let from = after.checked_sub(1).map_or(&start, |before| &metrics[before]);
    let to = metrics.get(after).unwrap_or(from);
    let share =
        step.saturating_sub(from.steps) as f64 / to.steps.saturating_sub(from.steps).max(1) as f64;
    let between = |from: f64, to: f64| from + share * (to - from);
    (between(from.seconds, to.seconds), between(from.games as f64, to.games as f64))
}
