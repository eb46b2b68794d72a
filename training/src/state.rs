//! What a run needs to go on exactly where it stopped.
//!
//! The fields are stored by position: changing them makes a new version of the state format.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_checkpoints::sealed::{Format, Reader, Writer};
use sparring_model::Calibration;
use sparring_selfplay::{GameRecord, Unfinished};

use crate::optimiser::Snapshot;

const FORMAT: Format = Format { tag: *b"STAT", version: 1, max_frame_bytes: 3 << 30 };

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Self-play games taken into the replay buffer, and their positions.
    pub games: u64,
    pub positions: u64,
    /// The imported file's path and length, by which a new one is recognised.
    pub imported_file: (String, u64),
    /// Games read from the imported file, and the positions taken from them.
    pub imported_games: u64,
    pub imported_positions: u64,
    pub import_finished: bool,
    pub generations: u64,
    /// Samples that the positions so far have earned and training has not yet drawn.
    pub samples_owed: f64,
    pub seconds: f64,
    pub rating_seconds: f64,
    /// The length of `metrics.jsonl` at this save; later lines are of work that was lost.
    pub metrics_bytes: u64,
    /// With the machine it was made for.
    pub calibration: Option<(String, Calibration)>,
    /// The replay files that the window reaches into, oldest first, with their positions.
    pub segments: VecDeque<(u64, u64)>,
}

impl Progress {
    pub fn all_positions(&self) -> u64 {
        self.positions + self.imported_positions
    }
}

/// Self-play games that are not in the replay buffer yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub finished: VecDeque<GameRecord>,
    pub unfinished: Vec<Unfinished>,
}

pub struct State {
    pub progress: Progress,
    pub pending: Pending,
    pub optimiser: Snapshot,
}

pub fn write(
    path: &Path,
    progress: &Progress,
    pending: &Pending,
    optimiser: &Snapshot,
) -> Result<()> {
    let mut writer = Writer::create(path, FORMAT)?;
    writer.push(progress)?;
    writer.push(pending)?;
    writer.push(optimiser)?;
    writer.finish()
}

pub fn read(path: &Path) -> Result<State> {
    let mut reader = Reader::open(path, FORMAT)?;
    let state =
        State { progress: reader.frame()?, pending: reader.frame()?, optimiser: reader.frame()? };
    reader.next_frame::<()>()?;
    state.optimiser.check().map_err(|error| reader.damaged(error))?;
    Ok(state)
}
