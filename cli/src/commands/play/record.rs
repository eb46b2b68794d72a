//! A game at the terminal, and the PGN file that always holds it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use sparring_arena::{Limit, time_control};
use sparring_checkpoints::atomic;
use sparring_games::files::book::Opening;
use sparring_games::files::pgn::{self, Annotation, Entry};
use sparring_games::files::text;
use sparring_games::{Game, Outcome, Side, bad_input, refuse};
use sparring_search::Level;

use super::clocks::{self, Clocks};
use crate::destination;

const FOLDER: &str = "runs/games";
/// Marks the files that may be written over.
const EVENT: &str = "Sparring game";
const SIDES: [Side; 2] = [Side::White, Side::Black];
const CLOCK_TAGS: [&str; 2] = ["WhiteClock", "BlackClock"];
const TYPE_TAGS: [&str; 2] = ["WhiteType", "BlackType"];
const CLOCK_COMMAND: &str = "[%clk ";

pub struct Record<G: Game> {
    pub line: Opening<G>,
    pub human: Side,
    pub opponent: String,
    pub level: Option<Level>,
    pub clocks: Option<Clocks>,
    /// By ply: what the mover had left after it.
    pub times: Vec<Option<Duration>>,
    /// Who lost other than on the board, and PGN's word for how.
    pub conceded: Option<(Side, &'static str)>,
}

impl<G: Game> Record<G> {
    pub fn new(line: Opening<G>, clocks: Option<Clocks>) -> Self {
        let (times, opponent) = (vec![None; line.moves.len()], String::new());
        Self { line, human: Side::White, opponent, level: None, clocks, times, conceded: None }
    }

    /// With where to write it from now on: only a file that `play` wrote is written over.
    pub fn resume(game: &G, path: &Path) -> Result<(Self, GameFile)> {
        let (entry, is_alone) = read_entry(path)?;
        let line = entry.replay(game).map_err(|error| error.at(path.display()))?;
        if let Some(outcome) = entry.result().or(game.ending(&line.position(game))) {
            refuse!("the game in {} is over: {outcome}; `review` goes through it", path.display());
        }
        let mover = game.mover(&line.position(game));
        let mut record = Self::new(line, control(&entry).and_then(Clocks::new));
        let is_human = |&side: &Side| entry.tag(TYPE_TAGS[side as usize]) == Some("human");
        record.human = SIDES.into_iter().find(is_human).unwrap_or(mover);
        record.level = entry.tag("Level").and_then(|level| level.parse().ok());
        for (side, tag) in SIDES.into_iter().zip(CLOCK_TAGS) {
            if let Some((clocks, text)) = record.clocks.as_mut().zip(entry.tag(tag)) {
                let unreadable = || bad_input!("{}: {tag} '{text}' is no time", path.display());
                clocks.set(side, clocks::parse(text).ok_or_else(unreadable)?);
            }
        }
        if !is_alone || entry.tag("Event") != Some(EVENT) {
            return Ok((record, GameFile::new(None)?));
        }
        let text = text::read(path)?;
        let times = text.split(CLOCK_COMMAND).skip(1);
        let times = times.map(|rest| clocks::parse(rest.split(']').next()?));
        record
            .times
            .iter_mut()
            .rev()
            .zip(times.collect::<Vec<_>>().iter().rev())
            .for_each(|(to, from)| *to = *from);
        Ok((record, GameFile(Some(path.into()))))
    }

    pub fn outcome(&self, game: &G) -> Option<Outcome> {
        let conceded = self.conceded.map(|(loser, _)| Outcome::win(!loser));
        game.ending(&self.line.position(game)).or(conceded)
    }

    pub fn to_pgn(&self, game: &G) -> String {
        let name = |side| if side == self.human { "Human".into() } else { self.opponent.clone() };
        let mut tags = pgn::roster(EVENT, 1, SIDES.map(name));
        let kind = |side| if side == self.human { "human" } else { "program" }.to_owned();
        tags.extend(TYPE_TAGS.into_iter().zip(SIDES.map(kind)));
        tags.extend(self.level.map(|level| ("Level", level.to_string())));
        if let Some(clocks @ Clocks { base, increment, .. }) = &self.clocks {
            tags.push((
                "TimeControl",
                format!("{}+{}", base.as_secs_f64(), increment.as_secs_f64()),
            ));
            let left = SIDES.map(|side| clocks::written(clocks.left(side)));
            tags.extend(CLOCK_TAGS.into_iter().zip(left));
        }
        tags.extend(self.conceded.map(|(_, how)| ("Termination", how.into())));
        let annotate = |left: &Option<Duration>| Annotation {
            comment: left
                .map_or(String::new(), |t| format!("{CLOCK_COMMAND}{}]", clocks::written(t))),
            ..Annotation::default()
        };
        let annotations: Vec<_> = self.times.iter().map(annotate).collect();
        pgn::write_annotated(game, &tags, &self.line, self.outcome(game), &annotations)
    }
}

/// The last game of a file, and whether it is the only one.
pub fn read_entry(path: &Path) -> Result<(Entry, bool)> {
    let in_file = |error: sparring_games::BadInput| error.at(path.display());
    let mut games = pgn::Reader::new(text::open(path)?).map_err(in_file)?;
    let mut last = None;
    while let Some(entry) = games.next_game().map_err(in_file)? {
        last = Some((entry, last.is_none()));
    }
    Ok(last.ok_or_else(|| bad_input!("{} holds no game", path.display()))?)
}

pub fn control(entry: &Entry) -> Option<Limit> {
    time_control(entry.tag("TimeControl")?).ok()
}

fn numbered(number: u64) -> PathBuf {
    Path::new(FOLDER).join(format!("{number:04}.pgn"))
}

fn highest_number() -> Option<u64> {
    let names = fs::read_dir(FOLDER).ok()?.flatten().map(|entry| entry.file_name());
    names.filter_map(|name| name.to_str()?.strip_suffix(".pgn")?.parse().ok()).max()
}

pub fn newest() -> Result<PathBuf> {
    let none = || bad_input!("there is no game in {FOLDER}; give --resume a file");
    Ok(highest_number().map(numbered).ok_or_else(none)?)
}

/// Where a game is written. `None` takes the next number at the first write.
pub struct GameFile(Option<PathBuf>);

impl GameFile {
    /// Refuses a file that holds anything.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        let kind = "empty (`--resume` goes on with a game)";
        path.map_or(Ok(()), |path| destination::check(path, kind, |_| false))?;
        Ok(Self(path.map(Into::into)))
    }

    pub fn path(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    pub fn write(&mut self, text: &str) -> Result<()> {
        let path = match &mut self.0 {
            Some(path) => path,
            none => {
                let path = numbered(highest_number().unwrap_or(0).saturating_add(1));
                // Taking the name first keeps two games that begin together apart.
                let taken = fs::create_dir_all(FOLDER).and_then(|()| File::create_new(&path));
                taken.with_context(|| format!("cannot write {}", path.display()))?;
                none.insert(path)
            }
        };
        atomic::write(path, text.as_bytes())
    }
}
