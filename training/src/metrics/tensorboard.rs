//! tensorboard-rs's `SummaryWriter` panics on I/O errors and only queues on `flush`. Its record
//! framing and summaries are used here instead, into memory, and the writing is ours.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use protobuf::Message;
use tensorboard_proto::event::Event;
use tensorboard_rs::record_writer::RecordWriter;
use tensorboard_rs::summary::scalar;

use super::Metrics;

const PREFIX: &str = "events.out.tfevents.";
const SUFFIX: &str = ".sparring";

pub struct Events {
    path: PathBuf,
    file: File,
    /// When the run would have begun had it never been stopped, so that relative times are true.
    origin: f64,
}

impl Events {
    /// Replaces earlier event files, which may hold steps that a resumed run takes again.
    pub fn create(folder: &Path, seconds_so_far: f64) -> Result<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let path = folder.join(format!("{PREFIX}{now:.0}{SUFFIX}"));
        let create = || {
            fs::create_dir_all(folder)?;
            for old in fs::read_dir(folder)?.flatten() {
                if old
                    .file_name()
                    .to_str()
                    .is_some_and(|n| n.starts_with(PREFIX) && n.ends_with(SUFFIX))
                {
                    fs::remove_file(old.path())?;
                }
            }
            File::create(&path)
        };
        let file = create().with_context(|| format!("cannot write {}", path.display()))?;
        let mut events = Self { path, file, origin: now - seconds_so_far };
        let mut header = Event::new();
        header.set_wall_time(events.origin);
        header.set_file_version("brain.Event:2".into());
        events.write([header])?;
        Ok(events)
    }

    /// One scalar for each field, under the field's name, at the training step.
    pub fn add(&mut self, metrics: &Metrics) -> Result<()> {
        let fields = serde_json::to_value(metrics)?;
        let wall_time = self.origin + metrics.seconds;
        let shown = fields.as_object().into_iter().flatten().filter(|(name, _)| *name != "version");
        self.write(shown.filter_map(|(name, value)| {
            let mut event = Event::new();
            event.set_wall_time(wall_time);
            event.set_step(metrics.steps as i64);
            event.set_summary(scalar(name, value.as_f64()? as f32));
            Some(event)
        }))
    }

    fn write(&mut self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let mut bytes = Vec::new();
        let mut records = RecordWriter::new(&mut bytes);
        for event in events {
            records.write(&event.write_to_bytes()?)?;
        }
        self.file.write_all(&bytes).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
