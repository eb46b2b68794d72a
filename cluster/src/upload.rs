//! What a worker uploads.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_records::{Record, v1};
use sparring_storage::container::{self, Format, Reader};

pub(crate) const FOLDER: &str = "games";
pub(crate) const MAX_BYTES: usize = 256 << 20;
const FORMAT: Format = Format { tag: *b"BTCH", version: 2, max_frame_bytes: MAX_BYTES };

/// A worker numbers its games from 0, and each batch is named after those it holds. So the
/// learner knows from the name alone whether it has had a batch, and what a damaged one held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BatchName {
    pub worker: String,
    pub games: Range<u64>,
}

impl BatchName {
    pub fn key(&self) -> String {
        format!("{FOLDER}/{}.{:010}-{:010}.batch", self.worker, self.games.start, self.games.end)
    }

    pub fn parse(key: &str) -> Option<Self> {
        let name = key.strip_prefix(FOLDER)?.strip_prefix('/')?.strip_suffix(".batch")?;
        let (worker, games) = name.split_once('.')?;
        let (start, end) = games.split_once('-')?;
        let games = start.parse::<u64>().ok()?..end.parse().ok()?;
        let parsed = Self { worker: worker.into(), games };
        let is_plain = worker.chars().all(fits_a_name) && parsed.games.end < 1 << 40;
        (is_plain && !parsed.games.is_empty() && parsed.key() == key).then_some(parsed)
    }

    pub fn count(&self) -> u64 {
        self.games.end - self.games.start
    }
}

pub(crate) fn fits_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '-' || letter == '_'
}

/// The fields are stored by position: changing them makes a new version of the format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upload<R = Record> {
    pub run: String,
    /// Its own key, so that a copy under another name is not counted again.
    pub key: String,
    /// The run's positions and training time when the worker last had the newest weights.
    pub weights_as_of: (u64, f64),
    /// The worker's speed while it was playing.
    pub positions_per_second: f64,
    pub records: Vec<R>,
}

impl Upload {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        container::pack(FORMAT, self)
    }

    pub fn parse(bytes: &[u8], key: &str) -> Result<Self> {
        let mut reader = Reader::new(bytes, Path::new(key), FORMAT)?;
        let batch = match reader.version() {
            ..=1 => {
                let Upload::<v1::Record> { run, key, weights_as_of, positions_per_second, records } =
                    reader.frame()?;
                let records = records.into_iter().map(Record::from).collect();
                Self { run, key, weights_as_of, positions_per_second, records }
            }
            _ => reader.frame()?,
        };
        reader.next_frame::<()>()?;
        Ok(batch)
    }
}
