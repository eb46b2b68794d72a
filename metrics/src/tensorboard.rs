//! TensorBoard's event files. The crates that write them panic on I/O errors, and bring in image
//! codecs that take a minute to build, so the few messages that scalars need are declared here.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use prost::Message;

use crate::Row;

const PREFIX: &str = "events.out.tfevents.";
const SUFFIX: &str = ".sparring";
/// The status `SessionLog.START`.
const START: i32 = 1;

/// These have the field numbers of TensorFlow's `event.proto` and `summary.proto`.
#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, tag = "5")]
    summary: Option<Summary>,
    #[prost(message, tag = "7")]
    session_log: Option<SessionLog>,
}

#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = "1")]
    status: i32,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    value: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

pub struct Events {
    path: PathBuf,
    file: File,
    /// When the run would have begun had it never been stopped, so that relative times are true.
    origin: f64,
}

impl Events {
    /// Empties earlier event files, which may hold steps that a resumed run takes again. They are not
    /// removed, because an open TensorBoard never gets past a file that has gone.
    pub fn create(folder: &Path, seconds_so_far: f64) -> Result<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let path = folder.join(format!("{PREFIX}{now:.3}{SUFFIX}"));
        let create = || {
            fs::create_dir_all(folder)?;
            for old in fs::read_dir(folder)?.flatten() {
                if old
                    .file_name()
                    .to_str()
                    .is_some_and(|n| n.starts_with(PREFIX) && n.ends_with(SUFFIX))
                {
                    File::create(old.path())?;
                }
            }
            File::create(&path)
        };
        let file = create().with_context(|| format!("cannot write {}", path.display()))?;
        let mut events = Self { path, file, origin: now - seconds_so_far };
        let file_version = Some("brain.Event:2".into());
        events.write(&Event { wall_time: events.origin, file_version, ..Event::default() })?;
        // A TensorBoard that is open then forgets the steps of the earlier file, which this one repeats.
        let session_log = Some(SessionLog { status: START });
        events.write(&Event { wall_time: events.origin, session_log, ..Event::default() })?;
        Ok(events)
    }

    /// Writes one scalar for each field, under the field's name, at the training step.
    pub fn add(&mut self, row: &Row) -> Result<()> {
        let fields = row.fields()?;
        let wall_time = self.origin + row.seconds;
        let shown = fields.iter().filter(|(name, _)| *name != "version");
        let scalars = shown.filter_map(|(name, value)| {
            Some(Scalar { tag: name.clone(), simple_value: Some(value.as_f64()? as f32) })
        });
        let summary = Some(Summary { value: scalars.collect() });
        self.write(&Event { wall_time, step: row.steps as i64, summary, ..Event::default() })
    }

    /// Writes a TFRecord: the length and the message, each followed by its masked CRC-32C.
    fn write(&mut self, event: &Event) -> Result<()> {
        let checksum =
            |bytes| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes();
        let message = event.encode_to_vec();
        let length = (message.len() as u64).to_le_bytes();
        let record = [&length[..], &checksum(&length), &message, &checksum(&message)].concat();
        self.file
            .write_all(&record)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}
