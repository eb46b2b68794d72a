//! What every command that reads a run needs to know of it: its settings and its clock.

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sparring_formats::text;
use sparring_storage::container::{Format, Reader};
use toml::{Table, Value};

use crate::{RunFolder, Series};

pub const STATE_FORMAT: Format = Format { tag: *b"STAT", version: 2, max_frame_bytes: 3 << 30 };

/// Reads the first frame of a saved state, which is JSON. `T` may name only some of its fields.
pub fn read_counters<T: DeserializeOwned>(reader: &mut Reader) -> Result<T> {
    serde_json::from_str(&reader.frame::<String>()?).map_err(|error| reader.damaged(error))
}

/// Returns each value of `table` with its dotted key. A key comes twice if it is also given in quotation marks.
pub fn dotted(table: Table) -> Vec<(String, Value)> {
    let mut settings = Vec::new();
    for (key, value) in table {
        match value {
            Value::Table(section) => {
                let inner = dotted(section).into_iter();
                settings.extend(inner.map(|(name, value)| (format!("{key}.{name}"), value)));
            }
            value => settings.push((key, value)),
        }
    }
    settings
}

/// Returns each setting in the `text` of a `config.toml` by its dotted key, or none if it is not TOML.
pub fn dotted_settings(text: &str) -> Table {
    dotted(text.parse().unwrap_or_default()).into_iter().collect()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Facts {
    settings: Option<String>,
    seconds: f64,
    small_board_games: u64,
}

impl RunFolder {
    /// The counters of the newest save that can be read.
    pub fn saved_counters<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let read = |&save: &u64| {
            let mut reader = Reader::open(&self.path(Series::States, save), STATE_FORMAT).ok()?;
            read_counters(&mut reader).ok()
        };
        Ok(self.numbers(Series::States)?.iter().rev().find_map(read))
    }

    /// Returns the training time of the newest save, in seconds, or `None` if the run has no saved state.
    pub fn saved_seconds(&self) -> Result<Option<f64>> {
        let Some(facts) = self.saved_counters::<Facts>()? else { return Ok(None) };
        // While a run is still learning its small board, only the nested run saves, so its clock may be ahead.
        let small = self.small_board().saved_seconds()?.filter(|_| facts.small_board_games > 0);
        Ok(Some(small.map_or(facts.seconds, |small| small.max(facts.seconds))))
    }

    /// Returns each setting by its dotted key, from `config.toml` or else from the last save. A file that
    /// cannot be read is ignored here; resuming the run reports it.
    pub fn settings(&self) -> Result<Table> {
        let saved = self.saved_counters::<Facts>()?.and_then(|facts| facts.settings);
        let texts = saved.into_iter().chain(text::read(&self.config()).ok());
        Ok(texts.flat_map(|text| dotted_settings(&text)).collect())
    }

    /// Whether each of the run's games starts from a new random layout.
    pub fn has_random_layouts(&self) -> Result<bool> {
        let settings = self.settings()?;
        let start = settings.get("start").and_then(Value::as_str);
        Ok(start.is_some_and(|start| start.eq_ignore_ascii_case("random")))
    }
}
