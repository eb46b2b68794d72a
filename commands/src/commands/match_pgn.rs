//! The PGN file that a match adds its games to.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use sparring_errors::{bad_input, refuse};
use sparring_storage::WriteLock;

const START_BYTES: u64 = 4096;
const TAIL_BYTES: u64 = 1 << 16;

pub struct MatchFile<'a> {
    path: &'a Path,
    file: File,
    /// There is no lock for a device, a pipe, or a file in a folder that cannot be written.
    _lock: Option<WriteLock>,
}

impl<'a> MatchFile<'a> {
    /// Refuses a file of another kind. What is added next starts a game of its own.
    pub fn open(path: &'a Path) -> Result<Self> {
        let cannot_write = |error| bad_input!("cannot write {}: {error}", path.display());
        let is_regular = path.is_file() || !path.exists();
        let _lock = if is_regular { WriteLock::take_if_possible(path)? } else { None };
        let mut closing_text = "";
        if path.is_file() {
            if !is_pgn(&start(path).map_err(cannot_write)?) {
                refuse!("{} exists and is not PGN in UTF-8; give another file", path.display());
            }
            closing_text = closing(&tail(path).map_err(cannot_write)?);
        }
        let file = OpenOptions::new().create(true).append(true).open(path).map_err(cannot_write)?;
        let mut opened = Self { path, file, _lock };
        opened.add(closing_text)?;
        Ok(opened)
    }

    pub fn add(&mut self, text: &str) -> Result<()> {
        let written = self.file.write_all(text.as_bytes());
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn start(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(START_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn is_pgn(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).replace('\u{feff}', "");
    let is_tag = |line: &str| {
        let name = line.strip_prefix('[').and_then(|rest| Some(rest.split_once(" \"")?.0));
        name.is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains(' '))
    };
    let is_begun = "[Event \"".starts_with(text.trim()) || text.trim_start().starts_with("1.");
    !start.contains(&0) && (is_begun || text.lines().map(str::trim).any(is_tag))
}

fn tail(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).replace('\r', ""))
}

/// What ends the file's last game. One that is cut in mid-line or before its moves is closed as unfinished.
fn closing(tail: &str) -> &'static str {
    let last = tail.trim_end().lines().next_back().unwrap_or_default();
    let is_closed = ["1-0", "0-1", "1/2-1/2", "*"].iter().any(|result| last.ends_with(result));
    match () {
        _ if last.is_empty() => "",
        _ if last.starts_with('[') && !last.starts_with("[%") => "\n\n*\n\n",
        _ if tail.rfind('{') > tail.rfind('}').max(tail.rfind("\n\n")) => "} *\n\n",
        _ if tail.ends_with("\n\n") => "",
        _ if tail.ends_with('\n') => "\n",
        _ if is_closed => "\n\n",
        _ => " *\n\n",
    }
}
