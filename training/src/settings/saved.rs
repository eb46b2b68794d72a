//! A run's settings as its state remembers them, for when its `config.toml` has lost some.

use std::path::Path;

use anyhow::Result;
use sparring_formats::text;
use sparring_games::Shape;
use sparring_storage::atomic;

use super::Config;
use super::comments::with_comments_of;
use super::layers::{Entry, parse_entries};

const HEADING: &str =
    "# Every setting of this run. What is edited here takes effect on resuming.\n";

impl Config {
    /// The text of a run's `config.toml`.
    pub(crate) fn to_file(&self) -> Result<String> {
        Ok(format!("{HEADING}{}", toml::to_string(self)?))
    }

    /// Writes a run's `config.toml`, and keeps the comments that the user has put there.
    pub(crate) fn write_file(&self, path: &Path) -> Result<()> {
        let new = self.to_file()?;
        let old = whole_lines(path, &new).unwrap_or_default();
        atomic::write(path, with_comments_of(&new, &old).as_bytes())
    }

    /// Lays two things over these settings, which hold the trained network: the settings that the run last had,
    /// as `saved` by [`Config::to_file`], and then what the user has since changed in the run's own file.
    /// `warn` hears if that file lacks any.
    pub(crate) fn with_run_file(
        self,
        path: &Path,
        saved: Option<&str>,
        shape: &Shape,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let own = parse_entries(&whole_lines(path, saved.unwrap_or(""))?, path)?;
        let mut entries = parse_entries(saved.unwrap_or(""), path)?;
        // The file may be ahead of the save by the size that the network has grown to.
        let mut known = self.values()?;
        known.retain(|(key, _)| key.starts_with("network."));
        known.extend(entries.iter().map(|entry| (entry.key.clone(), entry.value.clone())));
        let is_edited = |entry: &Entry| {
            saved.is_some()
                && !known.iter().any(|(key, value)| *key == entry.key && *value == entry.value)
        };
        let edits = own.iter().filter(|entry| is_edited(entry)).cloned().collect();
        entries.retain(|entry| own.iter().all(|given| given.key != entry.key));
        let place = path.display();
        let missing = entries.len();
        if let Some(first) = entries.first() {
            let key = &first.key;
            warn(format!(
                "{place} lacks {missing} of the settings, such as {key}; they are restored from the run's state"
            ));
        } else if own.iter().all(|entry| !entry.key.starts_with("store.")) {
            // `[store]` is the last table, so the file was cut. An earlier release's state cannot restore it.
            warn(format!(
                "{place} is incomplete; the network stays as it is, and the rest takes its defaults"
            ));
        }
        entries.extend(own);
        // The network may have changed since the file was written, so only an edit overrules its layers.
        entries.retain(|entry| {
            saved.is_none() || !entry.key.starts_with("network.") || is_edited(entry)
        });
        self.with_entries(entries)?.with_choices(edits, shape)
    }
}

/// The text of the file, without a last line that is only the start of a `saved` one: cut in a number,
/// that would read as another. A missing file is empty, and so are the zeros that a crash can leave.
fn whole_lines(path: &Path, saved: &str) -> Result<String> {
    let bytes = if path.exists() { std::fs::read(path)? } else { Vec::new() };
    if bytes.iter().all(|&byte| byte == 0) {
        return Ok(String::new());
    }
    let text = text::read(path)?;
    let mut lines: Vec<_> = text.lines().collect();
    let is_cut =
        |last: &mut &str| saved.lines().any(|line| line != *last && line.starts_with(*last));
    lines.pop_if(|last| !bytes.ends_with(b"\n") && is_cut(last));
    Ok(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use rand::Rng;
    use rand::seq::IndexedRandom;
    use sparring_games::{Crazyhouse, Game, random};

    use super::*;
    use crate::Machine;

    type Damage<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;

    /// Restores a run whose file holds what `damage` makes of it. Returns its settings too.
    fn restorer() -> (Config, impl Fn(Damage<'_>) -> Result<Config>) {
        let machine = Machine::new("cpu", Some(1)).unwrap();
        let (defaults, mut run) = (
            Config::defaults(&Crazyhouse, &machine, 1),
            Config::defaults(&Crazyhouse, &machine, 77),
        );
        run.training.batch = 640;
        run.run.batch = 64;
        run.growth.simulations = false;
        let saved = run.to_file().unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        (run, move |damage| {
            std::fs::write(&file, damage(saved.as_bytes())).unwrap();
            let path = file.path();
            let shape = &Crazyhouse.shape();
            let restored = defaults.clone().with_run_file(path, Some(&saved), shape, &mut drop)?;
            restored.write_file(path)?;
            let written = parse_entries(&text::read(path).unwrap(), path).unwrap();
            let written: Vec<_> = written.into_iter().map(|it| (it.key, it.value)).collect();
            assert_eq!(written, restored.values().unwrap());
            Ok(restored)
        })
    }

    #[test]
    fn a_file_that_is_cut_anywhere_gives_the_last_settings() {
        let (run, restore) = restorer();
        for end in 0..run.to_file().unwrap().len() {
            assert_eq!(restore(&|bytes| bytes[..end].into()).unwrap(), run, "{end}");
        }
    }

    /// `SPARRING_LONG=1` goes on for ten minutes.
    #[test]
    fn a_damaged_file_is_refused_or_gives_settings_in_range() {
        const NOISE: [&str; 12] =
            ["", "\n", "\r", "\0", "é", "\u{feff}", "[", "\"", "=", "-", "e99", "nan"];
        let (_, restore) = restorer();
        let began = Instant::now();
        let time =
            Duration::from_secs(if std::env::var_os("SPARRING_LONG").is_some() { 600 } else { 0 });
        for seed in (0..).take_while(|&seed| seed < 200 || began.elapsed() < time) {
            let restored = restore(&|bytes| {
                let mut bytes = bytes.to_vec();
                let random = &mut random::stream(seed, "damage", &[]);
                for _ in 0..random.random_range(1..4) {
                    let start = random.random_range(0..=bytes.len());
                    let end = bytes.len().min(start + [0, 1, 5, 5000].choose(random).unwrap());
                    bytes.splice(start..end, NOISE.choose(random).unwrap().bytes());
                }
                bytes
            });
            assert!(restored.ok().is_none_or(|settings| settings.check_ranges().is_ok()), "{seed}");
        }
    }
}
