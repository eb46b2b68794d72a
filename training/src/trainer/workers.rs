//! Makes a run the learner of a store.

use anyhow::Result;
use sparring_checkpoints::RunFolder;
use sparring_cluster::{Intake, RunConfig, Store};
use sparring_search::Stop;
use sparring_selfplay::Starts;

use super::Trainer;
use crate::event::Tell;
use crate::sources::{Held, SelfPlay, StoreSource};
use crate::{TrainingEvent, saved_accounts};

/// Refuses a store that is another run's, or in use. Nothing is written.
pub fn open_store(url: &str, run: &RunFolder, stop: Stop<'_>, tell: Tell<'_>) -> Result<Store> {
    let store = Store::open(url)?;
    let accounts = saved_accounts(run)?;
    Intake::check_owner(&store, accounts.as_ref().map(|(accounts, _)| &*accounts.run))?;
    let say = &mut |note| tell(TrainingEvent::Note(note));
    Intake::check_unused(&store, &learner_name(run), stop, say)?;
    Ok(store)
}

/// Tells a run's folder from its copies, on this machine or another.
fn learner_name(run: &RunFolder) -> String {
    // Stores hold this name, so the line break stays part of it.
    let host = crate::host_name() + "\n";
    let folder = run.root().canonicalize().unwrap_or_default();
    format!(
        "{:08x}",
        crc32fast::hash(&[host.as_bytes(), folder.as_os_str().as_encoded_bytes()].concat())
    )
}

impl Trainer<'_> {
    /// Claims the store, and takes its games from now on. The run's own unfinished games stay in `held`.
    pub(super) fn take_games_from(&mut self, store: Store, held: Held) -> Result<()> {
        // The run's identity is saved before the claim, or a kill would orphan the store.
        let accounts = self.counters.accounts.get_or_insert_default().clone();
        self.save()?;
        let SelfPlay { game, config, starts, .. } = &self.selfplay;
        let run = &self.settings.run;
        let config = RunConfig {
            run: accounts.run.clone(),
            game: game.name(),
            selfplay: *config,
            store: self.settings.store,
            batch: run.chosen_batch(),
            precision: Some(run.precision.to_lowercase()).filter(|chosen| chosen != "auto"),
            random_starts: *starts == Starts::Random,
            starts: if let Starts::Listed(fens) = starts { fens.to_vec() } else { Vec::new() },
        };
        let intake = Intake::open(store, &learner_name(&self.saves.run), config, accounts)?;
        self.source = Box::new(StoreSource { game: game.clone(), intake, held });
        Ok(())
    }
}
