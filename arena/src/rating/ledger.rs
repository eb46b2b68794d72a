use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sparring_checkpoints::RunFolder;
use sparring_errors::refuse;
use sparring_storage::{atomic, check_version};

use super::fit::ANCHOR;
use super::{Entrant, Meeting, Ratings};
use crate::Limit;
use crate::openings::layouts_scale;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    /// The game, and its openings unless they are the usual ones: see [`crate::Openings::scale`].
    game: String,
    #[serde(flatten)]
    meeting: Meeting,
}

/// Every rated game of one kind so far. Its file is only appended to, so that `rate` and a live
/// trainer can share it.
#[derive(Debug, Default)]
pub struct Ledger {
    /// A ledger without a path is only kept in memory.
    path: Option<PathBuf>,
    game: String,
    meetings: Vec<Meeting>,
}

impl Ledger {
    /// A line that a crash tore is passed over: its games are played again.
    pub fn open(path: &Path, game: &str) -> Result<Self> {
        Ok(Self::of_entries(path, game, &read_entries(path)?))
    }

    /// Opens a file that the user named, and refuses it if it holds anything but rating games.
    pub fn open_checked(path: &Path, game: &str) -> Result<Self> {
        let entries = if path.is_dir() { Vec::new() } else { read_entries(path)? };
        if entries.is_empty() && path.metadata().is_ok_and(|file| file.len() > 0) {
            refuse!("{} exists and holds no rating games; give another file", path.display());
        }
        Ok(Self::of_entries(path, game, &entries))
    }

    /// Opens the games on a run's own scale: from the openings that it is trained on, at the usual simulations.
    /// Its report, its status and `RUN:best` all use these.
    pub fn of_run(run: &RunFolder, game: &str) -> Result<Self> {
        let ledger = Self::open(&run.ratings(), &Self::scale_of_run(run, game)?)?;
        Ok(ledger.focused(&[usual_search()], &[]))
    }

    /// What [`Ledger::scale`] is for the openings that a run is trained on.
    pub fn scale_of_run(run: &RunFolder, game: &str) -> Result<String> {
        Ok(if run.has_random_layouts()? { layouts_scale(game) } else { game.into() })
    }

    /// Keeps the games that bear on the run's checkpoints with one of these `searches`, and on the other
    /// `players`. All games enter one fit, so a look at another search would otherwise move every rating.
    #[must_use]
    pub fn focused(mut self, searches: &[String], players: &[String]) -> Self {
        // A checkpoint that was given as a file or as `RUN:best` has no step, and is the run's all the same.
        let own = self.entrants().filter(|entrant| entrant.step.is_some());
        let own: HashSet<String> =
            own.map(|entrant| network_of(&entrant.identity).into()).collect();
        let is_other_search = |entrant: &Entrant| {
            own.contains(network_of(&entrant.identity))
                && !searches.iter().any(|search| search == search_of(&entrant.identity))
                && !players.contains(&entrant.identity)
        };
        self.meetings.retain(|meeting| !meeting.players.iter().any(is_other_search));
        let checkpoints = self.entrants().filter(|entrant| entrant.step.is_some());
        let wanted = checkpoints.map(|entrant| &entrant.identity).chain(players);
        let linked = self.linked_to(wanted.map(String::as_str).filter(|&it| it != ANCHOR));
        let linked: HashSet<String> = linked.into_iter().map(String::from).collect();
        let is_linked = |entrant: &Entrant| linked.contains(&entrant.identity);
        self.meetings.retain(|meeting| meeting.players.iter().any(is_linked));
        self
    }

    fn of_entries(path: &Path, game: &str, entries: &[Entry]) -> Self {
        let own = entries.iter().filter(|entry| entry.game == game);
        let meetings = own.map(|entry| entry.meeting.clone()).collect();
        Self { path: Some(path.into()), game: game.into(), meetings }
    }

    pub fn record(&mut self, meeting: Meeting) -> Result<()> {
        self.append(vec![meeting])
    }

    /// Records the meetings of `other` that this one lacks. `steps` has the identities of this run's
    /// checkpoints, beyond those that it has rated before.
    pub fn adopt(&mut self, other: &Self, steps: &HashMap<String, u64>) -> Result<()> {
        let key = |Meeting { players: [a, b], pairs }: &Meeting| {
            (a.identity.clone(), b.identity.clone(), pairs.0)
        };
        let mut known = HashMap::new();
        let mut steps = steps.clone();
        self.meetings.iter().for_each(|meeting| *known.entry(key(meeting)).or_insert(0) += 1);
        steps.extend(self.entrants().filter_map(|own| Some((own.identity.clone(), own.step?))));
        let mut new = Vec::new();
        for meeting in &other.meetings {
            match known.get_mut(&key(meeting)) {
                Some(count @ 1..) => *count -= 1,
                _ => new.push(meeting.clone()),
            }
        }
        for entrant in new.iter_mut().flat_map(|meeting| &mut meeting.players) {
            entrant.step = steps.get(&entrant.identity).copied();
        }
        self.append(new)
    }

    fn append(&mut self, meetings: Vec<Meeting>) -> Result<()> {
        if let Some(path) = self.path.as_ref().filter(|_| !meetings.is_empty()) {
            let mut lines = String::new();
            for meeting in meetings.iter().cloned() {
                let entry = Entry { version: VERSION, game: self.game.clone(), meeting };
                lines += &(serde_json::to_string(&entry)? + "\n");
            }
            let append = || {
                std::fs::create_dir_all(atomic::parent(path))?;
                let is_torn =
                    std::fs::read(path).is_ok_and(|old| old.last().is_some_and(|&b| b != b'\n'));
                let text = format!("{}{lines}", if is_torn { "\n" } else { "" });
                OpenOptions::new().create(true).append(true).open(path)?.write_all(text.as_bytes())
            };
            append().with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.meetings.extend(meetings);
        Ok(())
    }

    /// The game, with its openings if they are not the usual ones.
    pub fn scale(&self) -> &str {
        &self.game
    }

    /// Everyone who has played, once for each meeting.
    pub fn entrants(&self) -> impl DoubleEndedIterator<Item = &Entrant> {
        self.meetings.iter().flat_map(|meeting| &meeting.players)
    }

    pub fn meetings(&self) -> &[Meeting] {
        &self.meetings
    }

    pub fn games_of(&self, identity: &str) -> u64 {
        let took_part = |meeting: &&Meeting| meeting.players.iter().any(|p| p.identity == identity);
        self.meetings.iter().filter(took_part).map(|meeting| 2 * meeting.pairs.count()).sum()
    }

    pub fn games_between(&self, identities: [&str; 2]) -> u64 {
        let is_theirs = |Meeting { players: [a, b], .. }: &&Meeting| {
            identities == [&a.identity, &b.identity] || identities == [&b.identity, &a.identity]
        };
        self.meetings.iter().filter(is_theirs).map(|meeting| 2 * meeting.pairs.count()).sum()
    }

    /// Of the pairs of games among these players, the share that gave each side one point. It is 0 if there
    /// are none.
    pub fn level_share(&self, identities: &[&str]) -> f64 {
        let is_theirs = |meeting: &&Meeting| {
            meeting.players.iter().all(|player| identities.contains(&&*player.identity))
        };
        let pairs = || self.meetings.iter().filter(is_theirs).map(|meeting| meeting.pairs);
        let level: u64 = pairs().map(|pairs| pairs.0[2]).sum();
        let all: u64 = pairs().map(|pairs| pairs.count()).sum();
        level as f64 / all.max(1) as f64
    }

    /// Returns everyone who is linked to one of the `players` by games in which `random` had no part.
    pub fn linked_to<'a>(&'a self, players: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let mut linked = HashSet::from_iter(players);
        let mut open: Vec<&str> = linked.iter().copied().collect();
        while let Some(player) = open.pop() {
            for Meeting { players: [a, b], .. } in &self.meetings {
                for (own, other) in [(a, b), (b, a)].map(|(a, b)| (&*a.identity, &*b.identity)) {
                    if own == player && other != ANCHOR && linked.insert(other) {
                        open.push(other);
                    }
                }
            }
        }
        linked
    }

    /// The run's own rated checkpoints with the usual simulations, by step.
    pub fn checkpoints(&self) -> Vec<(u64, &str)> {
        let search = usual_search();
        let own = self.entrants().filter(|entrant| search_of(&entrant.identity) == search);
        let by_step: BTreeMap<_, _> =
            own.filter_map(|entrant| Some((entrant.step?, &*entrant.identity))).collect();
        by_step.into_iter().collect()
    }

    pub fn ratings(&self) -> Ratings {
        Ratings::fit(&self.meetings)
    }
}

/// How a run's checkpoints search on its own scale.
pub fn usual_search() -> String {
    Limit::Count(super::SIMULATIONS).to_string()
}

/// A network's identity is its fingerprint, a comma, and its search.
pub fn search_of(identity: &str) -> &str {
    identity.split_once(',').map_or("", |(_, search)| search)
}

/// What the identities of one network share: its fingerprint, without the last digit, which also tells its
/// arithmetic.
pub fn network_of(identity: &str) -> &str {
    identity.get(..7).unwrap_or(identity)
}

fn read_entries(path: &Path) -> Result<Vec<Entry>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let mut entries = Vec::new();
    for line in bytes.split(|&byte| byte == b'\n') {
        let Ok(value) = serde_json::from_slice::<serde_json::Value>(line) else { continue };
        check_version(path, value["version"].as_u64().unwrap_or(0) as u32, VERSION)?;
        entries.extend(serde_json::from_value(value));
    }
    Ok(entries)
}
