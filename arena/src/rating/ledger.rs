use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sparring_checkpoints::{atomic, check_version};

use super::Ratings;
use crate::stats::Pentanomial;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entrant {
    pub identity: String,
    pub name: String,
    /// For a checkpoint of the run that keeps the ledger.
    pub step: Option<u64>,
}

/// Some games between two players; the score is the first one's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meeting {
    pub players: [Entrant; 2],
    pub pairs: Pentanomial,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    game: String,
    #[serde(flatten)]
    meeting: Meeting,
}

/// Every rated game of one kind so far. Its file is only appended to, so that `rate` and a live
/// trainer can share it.
#[derive(Debug, Default)]
pub struct Ledger {
    /// `None` keeps it in memory.
    path: Option<PathBuf>,
    game: String,
    meetings: Vec<Meeting>,
}

impl Ledger {
    /// A line that a crash tore is passed over: its games are played again.
    pub fn open(path: &Path, game: &str) -> Result<Self> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let mut meetings = Vec::new();
        for line in bytes.split(|&byte| byte == b'\n') {
            let Ok(value) = serde_json::from_slice::<serde_json::Value>(line) else { continue };
            check_version(path, value["version"].as_u64().unwrap_or(0) as u32, VERSION)?;
            let line = serde_json::from_value::<Entry>(value).ok().filter(|line| line.game == game);
            meetings.extend(line.map(|line| line.meeting));
        }
        Ok(Self { path: Some(path.into()), game: game.into(), meetings })
    }

    pub fn record(&mut self, meeting: Meeting) -> Result<()> {
        if let Some(path) = &self.path {
            let line =
                Entry { version: VERSION, game: self.game.clone(), meeting: meeting.clone() };
            let line = serde_json::to_string(&line)?;
            let append = || {
                std::fs::create_dir_all(atomic::parent(path))?;
                let is_torn =
                    std::fs::read(path).is_ok_and(|old| old.last().is_some_and(|&b| b != b'\n'));
                let text = format!("{}{line}\n", if is_torn { "\n" } else { "" });
                OpenOptions::new().create(true).append(true).open(path)?.write_all(text.as_bytes())
            };
            append().with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.meetings.push(meeting);
        Ok(())
    }

    pub fn meetings(&self) -> &[Meeting] {
        &self.meetings
    }

    pub fn games_of(&self, identity: &str) -> u64 {
        let took_part = |meeting: &&Meeting| meeting.players.iter().any(|p| p.identity == identity);
        self.meetings.iter().filter(took_part).map(|meeting| 2 * meeting.pairs.count()).sum()
    }

    /// The run's own checkpoints that were rated at the usual simulations, by step.
    pub fn checkpoints(&self) -> Vec<(u64, &str)> {
        let usual = format!(",sims={}", super::SIMULATIONS);
        let entrants = self.meetings.iter().flat_map(|meeting| &meeting.players);
        let own = entrants.filter(|entrant| entrant.identity.ends_with(&usual));
        let by_step: std::collections::BTreeMap<_, _> =
            own.filter_map(|entrant| Some((entrant.step?, &*entrant.identity))).collect();
        by_step.into_iter().collect()
    }

    pub fn ratings(&self) -> Ratings {
        Ratings::fit(&self.meetings)
    }
}
