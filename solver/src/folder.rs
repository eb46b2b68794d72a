//! The folder of a long search, which holds the costly part of its table.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sparring_errors::refuse;
use sparring_games::solver::{Entry, Table};
use sparring_storage::atomic::PARTIAL;
use sparring_storage::container::{Format, Reader, Writer};

const FORMAT: Format =
    Format { tag: *b"SOLV", version: 2, max_frame_bytes: 24 * ENTRIES_IN_A_FRAME };
const ENTRIES_IN_A_FRAME: usize = 1 << 16;
const TABLE: &str = "solver.table";
const LOCK: &str = "solver.lock";
/// An entry is saved if it took at least `1 / LEAST_SHARE` of all the nodes. That keeps a few million.
const LEAST_SHARE: u64 = 1 << 20;
/// No search comes near this, and sums of such counts cannot overflow.
const MOST_NODES: u64 = 1 << 60;
/// The time between two saves doubles from the first of these to the second.
const INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(60)];

#[derive(Deserialize, Serialize)]
pub struct Header {
    pub game: String,
    pub seed: u64,
    pub nodes: u64,
}

/// Replaces the table in `folder`.
pub fn write_table(
    folder: &Path,
    header: &Header,
    entries: impl Iterator<Item = Entry>,
) -> Result<()> {
    let mut writer = Writer::create(&folder.join(TABLE), FORMAT)?;
    writer.push(header)?;
    let mut entries = entries.peekable();
    while entries.peek().is_some() {
        writer.push(&entries.by_ref().take(ENTRIES_IN_A_FRAME).collect::<Vec<_>>())?;
    }
    writer.finish()?;
    Ok(())
}

pub struct Folder {
    pub header: Header,
    /// Whether it holds results from a table of version 1, which were proved with keys of 64 bits.
    pub has_unchecked: bool,
    path: PathBuf,
    saved: Instant,
    interval: Duration,
    _lock: File,
}

impl Folder {
    /// Takes the folder for this search alone, and puts what it holds into `table`.
    pub fn open(
        folder: &Path,
        game: &str,
        seed: Option<u64>,
        table_bytes: usize,
        table: &mut Table,
    ) -> Result<Self> {
        let _lock = lock(folder)?;
        let path = folder.join(TABLE);
        let mut header = Header { game: game.into(), seed: seed.unwrap_or(0), nodes: 0 };
        let mut has_unchecked = false;
        if path.exists() {
            let mut reader = Reader::open(&path, FORMAT)?;
            header = reader.frame()?;
            if header.game != game || seed.is_some_and(|seed| seed != header.seed) {
                let folder = folder.display();
                let Header { game, seed, .. } = header;
                refuse!("{folder} holds a search of {game} with seed {seed}; give another folder");
            }
            if header.nodes > MOST_NODES {
                return Err(reader.damaged(format!("it counts {} nodes", header.nodes)));
            }
            table.reserve(header.nodes, table_bytes);
            while let Some(entries) = next_entries(&mut reader)? {
                has_unchecked |= entries.iter().any(|entry| !entry.is_checked());
                entries.into_iter().for_each(|entry| table.restore(entry));
            }
        }
        Ok(Self {
            header,
            has_unchecked,
            path: folder.into(),
            saved: Instant::now(),
            interval: INTERVALS[0],
            _lock,
        })
    }

    pub fn is_due(&self) -> bool {
        self.saved.elapsed() >= self.interval
    }

    /// Other threads may go on writing to the table meanwhile. What was saved before stays, even if the
    /// table has had no room for it.
    pub fn save(&mut self, table: &Table, nodes: u64) -> Result<()> {
        self.header.nodes = nodes;
        let least_nodes = nodes / LEAST_SHARE;
        let mut evicted = Vec::new();
        let path = self.path.join(TABLE);
        if path.exists() {
            let mut reader = Reader::open(&path, FORMAT)?;
            reader.frame::<Header>()?;
            while let Some(entries) = next_entries(&mut reader)? {
                evicted
                    .extend(entries.into_iter().filter(|&entry| table.lacks(entry, least_nodes)));
            }
        }
        write_table(&self.path, &self.header, table.entries(least_nodes).chain(evicted))?;
        self.saved = Instant::now();
        self.interval = INTERVALS[1].min(2 * self.interval);
        Ok(())
    }
}

fn next_entries(reader: &mut Reader) -> Result<Option<Vec<Entry>>> {
    if reader.version() > 1 {
        return reader.next_frame();
    }
    let pairs = reader.next_frame::<Vec<(u64, u8)>>()?;
    Ok(pairs.map(|pairs| pairs.into_iter().map(Entry::unchecked).collect()))
}

/// Locks the folder for this search, and removes what a killed search left half written.
fn lock(folder: &Path) -> Result<File> {
    let failure = || format!("cannot write in {}", folder.display());
    fs::create_dir_all(folder).with_context(failure)?;
    let names = fs::read_dir(folder).and_then(|entries| {
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    });
    let names: Vec<String> = names.with_context(failure)?;
    let is_ours = names.iter().any(|name| name == LOCK || name == TABLE);
    if let Some(other) = names.iter().find(|name| !is_ours && *name != "lost+found") {
        refuse!("{} holds other files ({other}); give a new or empty folder", folder.display());
    }
    let file = File::create(folder.join(LOCK)).with_context(failure)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            refuse!("another search is using {}; stop it, or give another folder", folder.display())
        }
        locked => locked.with_context(failure)?,
    }
    for name in names.iter().filter(|name| name.starts_with(PARTIAL)) {
        // The search that held the lock until now may have finished its file since.
        let _ = fs::remove_file(folder.join(name));
    }
    Ok(file)
}
