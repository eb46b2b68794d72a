use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use sparring_checkpoints::RunFolder;
use sparring_storage::check_version;

use crate::Row;
use crate::tensorboard::Events;

const VERSION: u32 = 1;

/// The lines so far. One that a live or killed trainer has half written is passed over.
pub fn read(run: &RunFolder) -> Result<Vec<Row>> {
    let path = run.metrics();
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let lines: Vec<Row> =
        bytes.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice).collect();
    check_version(&path, lines.iter().map(|line| line.version).max().unwrap_or(0), VERSION)?;
    Ok(lines)
}

pub struct Log {
    path: PathBuf,
    file: File,
    events: Events,
    pub bytes: u64,
}

impl Log {
    /// Drops what follows the first `bytes`: it describes work that was not saved.
    pub fn open(run: &RunFolder, bytes: u64) -> Result<Self> {
        let path = run.metrics();
        let open = || {
            let file = OpenOptions::new().create(true).append(true).open(&path)?;
            let bytes = bytes.min(file.metadata()?.len());
            file.set_len(bytes).map(|()| (file, bytes))
        };
        let (file, bytes) = open().with_context(|| format!("cannot write {}", path.display()))?;
        let earlier = read(run)?;
        let seconds = earlier.last().map_or(0.0, |line| line.seconds);
        let mut events = Events::create(&run.root().join("tensorboard"), seconds)?;
        earlier.iter().try_for_each(|row| events.add(row))?;
        Ok(Self { path, file, events, bytes })
    }

    pub fn add(&mut self, row: &Row) -> Result<()> {
        let mut fields = row.fields()?;
        fields.insert("version".into(), VERSION.into());
        let line = serde_json::to_string(&fields)? + "\n";
        self.file
            .write_all(line.as_bytes())
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        self.bytes += line.len() as u64;
        self.events.add(row)
    }
}
