//! How `status` and `report` show a run's workers.

use anyhow::Result;
use serde_json::{Value, json};
use sparring_checkpoints::RunFolder;
use sparring_cluster::{Account, Accounts};
use sparring_training::saved_accounts;

use crate::console;

/// A run's workers as of its last save.
pub struct Workers {
    accounts: Accounts,
    seconds: f64,
}

impl Workers {
    /// `None` if the run has never had a store.
    pub fn read(run: &RunFolder) -> Result<Option<Self>> {
        Ok(saved_accounts(run)?.map(|(accounts, seconds)| Self { accounts, seconds }))
    }

    pub fn summary(&self) -> String {
        let Accounts { games_taken, games_set_aside, .. } = self.accounts;
        let active = self.accounts.active(self.seconds).count();
        format!("{active} active; {games_taken} games taken in, {games_set_aside} set aside")
    }

    /// A heading, and a row for each active worker.
    pub fn table(&self) -> Vec<Vec<String>> {
        let heading = ["worker", "games", "positions/s", "age of weights", "last heard"];
        let rows = self.accounts.active(self.seconds).map(|(name, account)| {
            vec![
                name.clone(),
                account.games.to_string(),
                format!("{:.0}", account.positions_per_second),
                console::duration(account.weights_age_seconds),
                format!("{} ago", console::duration(self.seconds - account.heard_at)),
            ]
        });
        [heading.map(String::from).into()].into_iter().chain(rows).collect()
    }

    pub fn to_json(&self) -> Value {
        let describe = |(name, account): (&String, &Account)| {
            json!({
                "name": name, "games": account.games,
                "positions_per_second": account.positions_per_second,
                "weights_age_seconds": account.weights_age_seconds,
                "silent_seconds": self.seconds - account.heard_at,
            })
        };
        json!({
            "games_taken": self.accounts.games_taken,
            "games_set_aside": self.accounts.games_set_aside,
            "workers": self.accounts.active(self.seconds).map(describe).collect::<Vec<_>>(),
        })
    }
}
