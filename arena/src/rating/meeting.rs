use serde::{Deserialize, Serialize};

use crate::stats::Pentanomial;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entrant {
    pub identity: String,
    pub name: String,
    /// Only a checkpoint of the run that keeps the ledger has a step.
    pub step: Option<u64>,
}

impl Entrant {
    /// A network's identity starts with its fingerprint.
    pub fn is_network(&self) -> bool {
        self.identity
            .split_once(',')
            .is_some_and(|(first, _)| u32::from_str_radix(first, 16).is_ok())
    }
}

/// Some games between two players; the score is the first one's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meeting {
    pub players: [Entrant; 2],
    pub pairs: Pentanomial,
}
