//! What a sweep trains, and `sweep.json`, by which it is resumed.

use std::collections::BTreeMap;
use std::fs::DirEntry;
use std::path::Path;
use std::str::FromStr;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_errors::{BadInput, refuse};
use sparring_formats::text;
use sparring_storage::{Damaged, atomic, check_version};
use sparring_training::Machine;

pub const FILE: &str = "sweep.json";
const VERSION: u32 = 1;

/// AlphaZero on the same network and input planes.
const PLAIN: &str = "selfplay.search=puct selfplay.simulations=100 selfplay.random_plies=0 \
    selfplay.solver_budget=0 selfplay.proved_share=1 training.td_lambda=1 training.batch=512 \
    training.value_weight=1 training.move_value_weight=0 training.soft_policy_weight=0 training.muon=false \
    training.learning_rate=0.003 training.ema_steps=1 training.symmetries=false";

#[derive(Clone, Debug)]
pub struct Setting {
    pub name: String,
    /// Each is `KEY=VALUE`.
    pub assignments: Vec<String>,
}

impl FromStr for Setting {
    type Err = BadInput;

    fn from_str(text: &str) -> Result<Self, BadInput> {
        let (name, listed) = text.split_once(':').unwrap_or((text, ""));
        let name = name.trim();
        let is_allowed = |c: char| c.is_alphanumeric() || "-_.+".contains(c);
        if name.is_empty() || name.len() > 100 || !name.chars().all(is_allowed) {
            refuse!(
                "expected NAME or NAME:KEY=VALUE,..., with a name of letters, digits and - _ . +"
            );
        }
        let preset = PLAIN.split_whitespace().filter(|_| name == "plain");
        let given = listed.split(',').map(str::trim).filter(|assignment| !assignment.is_empty());
        Ok(Self { name: name.into(), assignments: preset.chain(given).map(String::from).collect() })
    }
}

/// What all the runs in a sweep's folder were trained under.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    version: u32,
    game: String,
    from: Option<String>,
    pub seconds: f64,
    /// The devices and threads that the runs train with. `None` until one has begun.
    machine: Option<String>,
    settings: BTreeMap<String, Vec<String>>,
    /// The runs that have had their time.
    pub finished: Vec<String>,
}

impl Plan {
    /// The folder's plan, or a new one. A sweep may gain settings, seeds and time, and change in no other way.
    pub fn open(
        folder: &Path,
        game: &str,
        from: Option<&str>,
        settings: &[Setting],
        seconds: Option<f64>,
    ) -> Result<Self> {
        let path = folder.join(FILE);
        let place = folder.display();
        let mut plan = Self {
            version: VERSION,
            game: game.into(),
            from: from.map(String::from),
            ..Self::default()
        };
        let is_foreign =
            |entry: DirEntry| !entry.file_name().to_string_lossy().starts_with(atomic::PARTIAL);
        if path.exists() {
            let damaged = |error| Damaged::new(&path, error);
            let fields: serde_json::Value =
                serde_json::from_str(&text::read(&path)?).map_err(damaged)?;
            check_version(&path, fields["version"].as_u64().unwrap_or(0), VERSION)?;
            plan = serde_json::from_value(fields).map_err(damaged)?;
        } else if folder.is_file()
            || folder.read_dir().into_iter().flatten().flatten().any(is_foreign)
        {
            refuse!("{place} is not a sweep and holds other files; give a new or empty --dir");
        }
        if plan.game != game || plan.from.as_deref() != from {
            let from = plan.from.map(|from| format!(" from {from}")).unwrap_or_default();
            refuse!("{place} is a sweep of {}{from}; give another --dir", plan.game);
        }
        for (index, Setting { name, assignments }) in settings.iter().enumerate() {
            if settings[..index].iter().any(|other| other.name == *name) {
                refuse!("two settings are called '{name}'");
            }
            let known = plan.settings.entry(name.clone()).or_insert_with(|| assignments.clone());
            if known != assignments {
                refuse!(
                    "in {place}, '{name}' is [{}]; give another name or --dir",
                    known.join(",")
                );
            }
        }
        match seconds {
            Some(seconds) if seconds < plan.seconds => {
                refuse!(
                    "the runs in {place} get {} s, and cannot get less; give another --dir",
                    plan.seconds
                )
            }
            Some(seconds) if seconds > plan.seconds => {
                (plan.seconds, plan.finished) = (seconds, Vec::new())
            }
            _ => {}
        }
        Ok(plan)
    }

    /// Refuses to train with other devices or threads than before: equal time would not be equal work.
    pub fn train_on(&mut self, machine: &Machine, folder: &Path) -> Result<()> {
        let now = machine.describe();
        let place = folder.display();
        let before = self.machine.get_or_insert_with(|| now.clone());
        if *before != now {
            refuse!(
                "the runs in {place} train on {before}, not on {now}; give the same --device and --threads, \
                 or another --dir"
            );
        }
        Ok(())
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        atomic::write(&folder.join(FILE), serde_json::to_string_pretty(self)?.as_bytes())
    }
}
