//! A record as version 1 of the formats stored it.
//!
//! It kept value targets with TD(λ) already applied, so those are learned from as they are.

use serde::Deserialize;
use sparring_games::Outcome;

use crate::{MoveTarget, TrainingTarget};

#[derive(Deserialize)]
pub struct Record {
    start: Option<String>,
    actions: Vec<u16>,
    /// Each target is a ply, a policy and a value.
    targets: Vec<(u16, Vec<MoveTarget>, [f32; 4])>,
    outcome: Option<Outcome>,
}

impl From<Record> for crate::Record {
    fn from(Record { start, actions, targets, outcome }: Record) -> Self {
        let target = |(ply, policy, value)| TrainingTarget::new(ply, policy, value);
        Self { start, actions, targets: targets.into_iter().map(target).collect(), outcome }
    }
}
