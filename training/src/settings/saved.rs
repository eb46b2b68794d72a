//! A run's settings as its state remembers them, for when its `config.toml` has lost some.

use std::path::Path;

use anyhow::Result;
use sparring_games::files::text;

use super::Config;
use super::layers::parse_entries;

const HEADING: &str =
    "# Every setting of this run. What is edited here takes effect on resuming.\n";

impl Config {
    /// The text of a run's `config.toml`.
    pub(crate) fn to_file(&self) -> Result<String> {
        Ok(format!("{HEADING}{}", toml::to_string(self)?))
    }

    /// These settings, then those that the run last had, as `saved` by [`Config::to_file`], then the
    /// run's own file. `warn` hears if the file lacks any.
    pub(crate) fn with_run_file(
        self,
        path: &Path,
        saved: Option<&str>,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self> {
        // A crash can leave zeros in place of what was written.
        let is_blank = !path.exists() || std::fs::read(path)?.iter().all(|&byte| byte == 0);
        let text = if is_blank { String::new() } else { text::read(path)? };
        let is_open_ended = !is_blank && !std::fs::read(path)?.ends_with(b"\n");
        // A cut in mid-line leaves the start of a line that was saved, which may be another number.
        let last = text.lines().next_back().unwrap_or_default();
        let is_cut = |line: &str| is_open_ended && line != last && line.starts_with(last);
        let is_whole = saved.is_none_or(|saved| {
            saved.lines().any(|line| line == last) || !saved.lines().any(is_cut)
        });
        let kept = if is_whole { &text } else { &text[..text.len() - last.len() - 1] };

        let (own, mut entries) =
            (parse_entries(kept, path)?, parse_entries(saved.unwrap_or(""), path)?);
        entries.retain(|entry| own.iter().all(|given| given.key != entry.key));
        let place = path.display();
        match (&entries[..], saved) {
            ([], None) if own.iter().all(|entry| !entry.key.starts_with("store.")) => {
                warn(format!(
                    "{place} is incomplete, and the run's state is of a release that kept no settings; \
                 the network stays as it is, and what is missing takes its default"
                ))
            }
            ([], _) => {}
            ([first, ..], _) => warn(format!(
                "{place} lacks {} of the settings, such as {}; they are restored from the run's state",
                entries.len(),
                first.key
            )),
        }
        entries.extend(own);
        self.with_entries(entries)
    }
}
