//! The record of a run: `metrics.jsonl`, mirrored as TensorBoard events.

mod held_out;
mod meter;
mod row;
mod tensorboard;

use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sparring_arena::stats::Elo;
use sparring_checkpoints::{RunFolder, check_version};

pub(crate) use self::held_out::HeldOut;
pub(crate) use self::meter::{Activity, Meter};
pub use self::row::{Phase, Row, Standing};
use self::tensorboard::Events;

const VERSION: u32 = 1;

/// The main fields of a [`Row`]. Counts are totals; the rest cover the time since the line before,
/// and are absent if nothing of their kind happened in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metrics {
    pub version: u32,
    pub seconds: f64,
    pub games: u64,
    pub positions: u64,
    pub steps: u64,
    pub window: u64,
    pub learning_rate: f64,
    /// These two are 0, and are not written, until something of their kind has been counted.
    pub positions_per_second: f64,
    pub evals_per_second: f64,
    pub policy_loss: Option<f64>,
    pub value_loss: Option<f64>,
    pub margin_loss: Option<f64>,
    pub move_value_loss: Option<f64>,
    pub cache_hit_rate: Option<f64>,
    pub game_length: Option<f64>,
    /// White's share of the points.
    pub first_player_score: Option<f64>,
    pub draw_share: Option<f64>,
    pub mean_margin: Option<f64>,
    /// The latest rated checkpoint, against `random`.
    pub elo: Option<f64>,
    pub elo_low: Option<f64>,
    pub elo_high: Option<f64>,
    /// Move accuracy on imported games that were held out.
    pub held_out_accuracy: Option<f64>,
    /// In a run with a store: the workers heard from lately, and the oldest weights among them.
    pub workers: Option<usize>,
    pub weights_age_seconds: Option<f64>,
}

impl Metrics {
    pub fn rating(&self) -> Option<Elo> {
        Some(Elo { elo: self.elo?, low: self.elo_low?, high: self.elo_high? })
    }
}

/// As [`read_rows`], with the main fields only.
pub fn read(run: &RunFolder) -> Result<Vec<Metrics>> {
    Ok(read_rows(run)?.into_iter().map(|row| row.metrics).collect())
}

/// The lines so far. One that a live or killed trainer has half written is passed over.
pub fn read_rows(run: &RunFolder) -> Result<Vec<Row>> {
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

pub(crate) struct Log {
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
        let earlier = read_rows(run)?;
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
