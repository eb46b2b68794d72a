//! Where a run came from, and how it was changed on the way.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_checkpoints::RunFolder;

/// A save holds these fields among its counters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lineage {
    /// The network that the run began with, as the user knows it.
    pub parent: Option<String>,
    /// The time for which that network had trained. It is 0 unless the network came from a run.
    pub inherited_seconds: f64,
    pub changes: Vec<Change>,
}

/// A change of a setting, by the user or by growth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// The run's own training time until then.
    pub seconds: f64,
    pub setting: String,
    pub from: String,
    pub to: String,
    /// A grown network's share of the points against the one before it, once its trial has ended.
    pub trial_score: Option<f64>,
}

impl Lineage {
    /// Reads the run's newest save.
    pub fn of(run: &RunFolder) -> Result<Self> {
        Ok(run.saved_counters()?.unwrap_or_default())
    }

    /// Adds the time that the run inherited to its `own` seconds.
    pub fn total_seconds(&self, own: f64) -> f64 {
        self.inherited_seconds + own
    }

    /// Records a change of `setting`, unless both values are the same.
    pub(crate) fn note(
        &mut self,
        seconds: f64,
        setting: &str,
        from: impl ToString,
        to: impl ToString,
    ) {
        let from = from.to_string();
        let to = to.to_string();
        if from != to {
            let setting = setting.into();
            self.changes.push(Change { seconds, setting, from, to, trial_score: None });
        }
    }

    /// Adds the `score` of a trial to the growth that it judged, which is the last change of the network.
    pub(crate) fn note_trial(&mut self, score: f64) {
        if let Some(growth) = self.changes.iter_mut().rfind(|change| change.setting == "network") {
            growth.trial_score = Some(score);
        }
    }
}
