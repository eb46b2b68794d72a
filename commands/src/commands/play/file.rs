//! The PGN file that always holds a game at the terminal.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sparring_errors::{BadInput, bad_input, refuse};
use sparring_formats::pgn::{self, Entry};
use sparring_formats::text;
use sparring_storage::{Destination, Seal, WriteLock};

use crate::console;

pub const SEAL: Seal = Seal { marker: "[SparringGame \"" };
const FOLDER: &str = "runs/games";
/// This many file numbers are tried, in case other games begin at the same moment.
const NUMBERS_TRIED: u64 = 100;

#[derive(Default)]
pub struct GameFile {
    /// `None` takes the next number at the first write.
    destination: Option<Destination>,
    /// The lock on a resumed file that is not written to, so that nobody else resumes it meanwhile.
    _resumed: Option<WriteLock>,
}

impl GameFile {
    /// Refuses a file that holds anything.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        Ok(Self { destination: path.map(claim_new).transpose()?, _resumed: None })
    }

    /// Goes on in `path` if that is exactly as `play` wrote it, and otherwise in a new file.
    pub fn resuming(path: &Path) -> Result<Self> {
        let Some(lock) = WriteLock::take_if_possible(path)? else { return Ok(Self::default()) };
        Ok(if SEAL.is_intact(path) {
            Self { destination: Some(Destination::under(lock, path)), _resumed: None }
        } else {
            Self { destination: None, _resumed: Some(lock) }
        })
    }

    pub fn path(&self) -> Option<&Path> {
        self.destination.as_ref().map(Destination::path)
    }

    /// `text` has the tag of [`SEAL`].
    pub fn write(&mut self, text: &str) -> Result<()> {
        if let Some(changed) = self.destination.take_if(|destination| destination.was_changed()) {
            let path = changed.path().display();
            console::warn(format!(
                "another program has changed {path}; the game goes on in {FOLDER}"
            ));
        }
        let destination = match &mut self.destination {
            Some(destination) => destination,
            none => none.insert(claim_next_number()?),
        };
        destination.write(&SEAL.applied_to(text))
    }
}

fn claim_new(path: &Path) -> Result<Destination> {
    Destination::claim(path, "empty (`--resume` goes on with a game)", |_| false)
}

fn claim_next_number() -> Result<Destination> {
    let highest = highest_number().unwrap_or(0);
    let claim = |offset| claim_new(&numbered(highest.saturating_add(offset)));
    (1..NUMBERS_TRIED)
        .find_map(|offset| claim(offset).ok())
        .map_or_else(|| claim(NUMBERS_TRIED), Ok)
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

pub fn last_game(path: &Path) -> Result<Entry> {
    if text::is_standard_input(path) {
        refuse!("--resume needs a file, because you type your moves on standard input");
    }
    let in_file = |error: BadInput| error.at(path.display());
    let mut games = pgn::Reader::new(text::open(path)?).map_err(in_file)?;
    let mut last = None;
    while let Some(entry) = games.next_game().map_err(in_file)? {
        last = Some(entry);
    }
    Ok(last.ok_or_else(|| bad_input!("{} holds no game", path.display()))?)
}
