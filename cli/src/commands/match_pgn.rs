//! The PGN file that a match adds its games to.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;
use sparring_games::bad_input;

use crate::destination;

const TAIL_BYTES: u64 = 1 << 16;

/// Refuses a file of another kind. What is written next starts a game of its own.
pub fn open(path: &Path) -> Result<File> {
    destination::check(path, "PGN in UTF-8", is_pgn)?;
    let open = || {
        std::fs::create_dir_all(sparring_checkpoints::atomic::parent(path))?;
        let closing = if path.is_file() { closing(&tail(path)?) } else { "" };
        let mut file = OpenOptions::new().create(true).append(true).open(path)?;
        file.write_all(closing.as_bytes()).map(|()| file)
    };
    Ok(open().map_err(|error| bad_input!("cannot write {}: {error}", path.display()))?)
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
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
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
