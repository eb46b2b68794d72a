//! What a new run keeps of the settings of the run that it starts from.
//!
//! It keeps what the user set there. The rest were the defaults of that run's machine, and the new one
//! has those of its own.

use std::collections::BTreeSet;

use anyhow::Result;
use sparring_games::Shape;

use super::Config;
use super::layers::Entry;
use crate::Environment;

/// A new run never inherits these settings. Its network's layers come from the checkpoint.
const NOT_INHERITED: [&str; 9] = [
    "version",
    "game",
    "seed",
    "data",
    "network.blocks",
    "network.channels",
    "network.stem_kernel",
    "network.block",
    "network.policy_head",
];

const SET_BY_SWEEPS: [&str; 2] = ["run.rating_share", "run.save_seconds"];

impl Config {
    pub(crate) fn with_choices_of(self, parent: &Self, shape: &Shape) -> Result<Self> {
        let is_kept =
            |key: &String| parent.chosen.contains(key) && !NOT_INHERITED.contains(&&**key);
        let kept = parent.values()?.into_iter().filter(|(key, _)| is_kept(key));
        let entry = |(key, value)| Entry { key, value, place: "the run of --from".into() };
        let mut settings = self.with_choices(kept.map(entry).collect(), shape)?;
        // The parent may have had its growth turned on again.
        settings.growth = parent.growth;
        Ok(settings)
    }

    /// Lists the values that these settings share with the `parent` and not with the `defaults`.
    pub(crate) fn describe_inherited(&self, parent: &Self, defaults: &Self) -> Result<Vec<String>> {
        let rows = self.values()?.into_iter().zip(parent.values()?).zip(defaults.values()?);
        let described = rows.filter_map(|(((key, own), (_, inherited)), (_, default))| {
            let is_shown = own == inherited && own != default && !NOT_INHERITED.contains(&&*key);
            is_shown.then(|| format!("{key} = {own} (default {default})"))
        });
        Ok(described.collect())
    }

    /// Guesses what the user set, where there is no record of it: the keys that differ from the closest
    /// machine's defaults.
    pub(crate) fn infer_choices(&mut self, game: &dyn Environment) -> Result<()> {
        let own = self.values()?;
        let mut candidates = Vec::new();
        for defaults in Self::all_defaults(game) {
            let defaults = defaults.values()?;
            let differing = own.iter().filter(|setting| !defaults.contains(setting));
            let differing = differing.filter(|(key, _)| !SET_BY_SWEEPS.contains(&&**key));
            candidates.push(differing.map(|(key, _)| key.clone()).collect::<BTreeSet<_>>());
        }
        self.chosen.extend(candidates.into_iter().min_by_key(BTreeSet::len).unwrap_or_default());
        Ok(())
    }
}
