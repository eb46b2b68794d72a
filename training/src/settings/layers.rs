//! Settings come in layers: the defaults, the run's own file, the user's file, then assignments.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sparring_checkpoints::dotted;
use sparring_errors::{BadInput, bad_input, refuse, suggestion};
use sparring_formats::text;
use sparring_games::{GameSpec, Shape};
use sparring_storage::check_version;
use toml::{Table, Value};

use super::{Config, VERSION};

/// The keys of version 1, each with what it is called now. Both are accepted everywhere.
const RENAMED_KEYS: [(&str, &str); 4] = [
    ("selfplay.foresight", "selfplay.solver_budget"),
    ("selfplay.result_weight", "training.td_lambda"),
    ("selfplay.settled_share", "selfplay.proved_share"),
    ("training.average_steps", "training.ema_steps"),
];

/// A layer that sets one of these sizes turns off the growth setting beside it, unless it sets that too.
const SIZES: [(&str, &str); 4] = [
    ("network.block", "growth.network"),
    ("network.blocks", "growth.network"),
    ("network.channels", "growth.network"),
    ("selfplay.simulations", "growth.simulations"),
];

/// Changes to the settings, as text.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub file: Option<PathBuf>,
    /// Each assignment is `KEY=VALUE`.
    pub assignments: Vec<String>,
}

impl Overrides {
    /// Whether these overrides set `key`, even to the value that it had.
    pub(crate) fn mention(&self, key: &str) -> Result<bool> {
        Ok(self.layers()?.iter().flatten().any(|entry| entry.key == key))
    }

    /// Returns the entries of the file, and then those of the assignments.
    fn layers(&self) -> Result<[Vec<Entry>; 2]> {
        let file = self.file.as_deref().map_or(Ok(Vec::new()), read_entries)?;
        let mut entries = Vec::new();
        for assignment in &self.assignments {
            let place = format!("'{assignment}'");
            let Some((key, text)) = assignment.split_once('=') else {
                refuse!("{place}: expected KEY=VALUE, such as selfplay.simulations=64");
            };
            entries.push(Entry {
                key: plain_key(key),
                value: Value::String(text.trim().into()),
                place,
            });
        }
        Ok([file, entries])
    }
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: String,
    pub value: Value,
    /// Where it was given, for an error to name.
    pub place: String,
}

impl Config {
    /// These settings with the user's laid over them. `shape` is the game's.
    pub fn with_overrides(self, overrides: &Overrides, shape: &Shape) -> Result<Self> {
        let mut layers = overrides.layers()?.into_iter();
        layers.try_fold(self, |settings, layer| settings.with_choices(layer, shape))
    }

    /// Applies `presets` without recording their keys as chosen by the user.
    pub(crate) fn with_presets(mut self, presets: &Overrides) -> Result<Self> {
        let entries = presets.layers()?.concat();
        self.chosen.retain(|key| entries.iter().all(|entry| entry.key != *key));
        self.with_entries(entries)
    }

    /// Every dotted key with its value.
    pub(super) fn values(&self) -> Result<Vec<(String, Value)>> {
        Ok(flatten(Table::try_from(self)?))
    }

    /// Whether the network may grow, and the user has said nothing about its size.
    pub(crate) fn leaves_size_open(&self) -> bool {
        let is_chosen = |&(size, growth): &(&str, &str)| {
            growth == "growth.network" && self.chosen.contains(size)
        };
        self.growth.network && !SIZES.iter().any(is_chosen)
    }

    /// Applies `entries` as the user's choices, and adjusts the growth and the root moves to match.
    pub(super) fn with_choices(mut self, entries: Vec<Entry>, shape: &Shape) -> Result<Self> {
        let sets = |key: &str| entries.iter().any(|entry| entry.key == key);
        let sets_simulations = sets("selfplay.simulations");
        for (size, growth) in SIZES {
            if sets(size) {
                self = self.with_value(growth, Value::Boolean(false))?;
                self.chosen.insert(growth.into());
            }
        }
        self.chosen.extend(entries.iter().map(|entry| entry.key.clone()));
        self = self.with_entries(entries)?;
        if sets_simulations {
            self.selfplay.root_moves = self.root_moves_for(self.selfplay.simulations, shape);
        }
        Ok(self)
    }

    pub(super) fn with_entries(mut self, entries: Vec<Entry>) -> Result<Self> {
        for Entry { key, value, place } in entries {
            self = self.with_value(&key, value).map_err(|error| error.at(place))?;
        }
        Ok(self)
    }

    fn with_value(&self, key: &str, value: Value) -> Result<Self, BadInput> {
        let mut table = Table::try_from(self).map_err(|error| bad_input!("{error}"))?;
        let known = flatten(table.clone());
        let Some((_, current)) = known.iter().find(|(name, _)| name == key) else {
            refuse!(
                "unknown setting '{key}'; {}",
                suggestion(key, known.iter().map(|(name, _)| &**name))
            );
        };
        let value =
            converted(current, value).map_err(|wanted| bad_input!("{key} must be {wanted}"))?;
        match key.split_once('.') {
            Some((section, name)) => table[section][name] = value,
            None => table[key] = value,
        }
        let mut settings: Self = table
            .try_into()
            .map_err(|error: toml::de::Error| bad_input!("{key}: {}", error.message()))?;
        let named = settings.game.parse().map_or(settings.game, |spec: GameSpec| spec.to_string());
        if named != self.game {
            refuse!(
                "this is for {named}, not {}; name that game, or give another folder",
                self.game
            );
        }
        settings.game = named;
        settings.version = VERSION;
        settings.network.planes = self.network.planes;
        settings.network.move_planes = self.network.move_planes;
        settings.chosen.clone_from(&self.chosen);
        settings.check_ranges()?;
        Ok(settings)
    }
}

/// Normalises the case and the separators of a key, and maps a renamed key to its current name.
pub(super) fn plain_key(key: &str) -> String {
    let key = key.trim().to_lowercase().replace(['-', ' '], "_");
    RENAMED_KEYS.iter().find(|(old, _)| *old == key).map_or(key, |(_, new)| (*new).into())
}

fn flatten(table: Table) -> Vec<(String, Value)> {
    dotted(table).into_iter().map(|(key, value)| (plain_key(&key), value)).collect()
}

fn read_entries(path: &Path) -> Result<Vec<Entry>> {
    parse_entries(&text::read(path)?, path)
}

pub(super) fn parse_entries(text: &str, path: &Path) -> Result<Vec<Entry>> {
    // Text from a web page has no-break spaces, which TOML does not take for spaces.
    let text = text.replace('\u{a0}', " ");
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
        bad_input!(
            "{}: line {}: {}",
            path.display(),
            1 + before.matches('\n').count(),
            error.message()
        )
    })?;
    let version = table.get("version").and_then(Value::as_integer).unwrap_or(0);
    check_version(path, version.clamp(0, u32::MAX.into()) as u32, VERSION)?;
    let entry = |(key, value)| Entry { key, value, place: path.display().to_string() };
    Ok(flatten(table).into_iter().map(entry).collect())
}

/// Converts `value` to the type of `current`, or says what that type is.
fn converted(current: &Value, value: Value) -> Result<Value, &'static str> {
    let text =
        value.as_str().map_or(value.to_string(), |text| text.trim_matches(['"', '\'']).into());
    let number = text.replace('_', "");
    match current {
        Value::Integer(_) => {
            let whole =
                |float: f64| (float.fract() == 0.0 && float.abs() < 1e15).then_some(float as i64);
            let integer = number.parse().ok().or_else(|| number.parse().ok().and_then(whole));
            integer
                .filter(|&integer| integer >= 0)
                .map(Value::Integer)
                .ok_or("a whole number, 0 or more")
        }
        Value::Float(_) => number.parse().map(Value::Float).map_err(|_| "a number"),
        Value::Boolean(_) => {
            text.to_lowercase().parse().map(Value::Boolean).map_err(|_| "true or false")
        }
        _ if value.is_str() => Ok(Value::String(text)),
        _ => Err("text in quotes"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_in_quotation_marks_does_not_hide_the_same_key_in_its_section() {
        let text = "'training.batch' = 64\n[training]\nbatch = 'many'\n";
        let entries = parse_entries(text, Path::new("mine.toml")).unwrap();
        let keys: Vec<_> = entries.iter().map(|entry| entry.key.as_str()).collect();
        assert_eq!(keys, ["training.batch"; 2]);
    }
}
