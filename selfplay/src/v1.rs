//! What version 1 of the formats stored, and its migration.
//!
//! It kept value targets with TD(λ) already applied, so those are learned from as they are.

use serde::{Deserialize, Serialize};
use sparring_games::{Outcome, Side};
use sparring_search::Parameters;

use crate::{MoveTarget, Record, SearchInfo, SearchRule, SelfPlayConfig, TrainingTarget};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GameRecord {
    pub start: Option<String>,
    pub actions: Vec<u16>,
    pub lessons: Vec<Lesson>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub ply: u16,
    pub policy: Vec<MoveTarget>,
    pub value: [f32; 4],
}

impl GameRecord {
    /// The record as version 1 would have stored it.
    pub fn with_lambda(record: Record, lambda: f64) -> Self {
        let values = record.value_targets(lambda as f32);
        let Record { start, actions, targets, outcome } = record;
        let lesson = |(TrainingTarget { ply, policy, .. }, value)| Lesson { ply, policy, value };
        Self {
            start,
            actions,
            lessons: targets.into_iter().zip(values).map(lesson).collect(),
            outcome,
        }
    }
}

impl From<GameRecord> for Record {
    fn from(GameRecord { start, actions, lessons, outcome }: GameRecord) -> Self {
        let target = |Lesson { ply, policy, value }| TrainingTarget::new(ply, policy, value);
        Self { start, actions, targets: lessons.into_iter().map(target).collect(), outcome }
    }
}

#[derive(Deserialize)]
pub struct Unfinished {
    seed: u64,
    /// With search's own values.
    record: GameRecord,
    /// For each of them, who moved and whether it is proved.
    turns: Vec<(Side, bool)>,
}

impl From<Unfinished> for crate::Unfinished {
    fn from(Unfinished { seed, record, turns }: Unfinished) -> Self {
        let mut record = Record::from(record);
        for (target, (mover, proved)) in record.targets.iter_mut().zip(turns) {
            target.search = Some(SearchInfo { mover, proved, network_step: None });
        }
        Self { seed, record }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub search: SearchRule,
    pub simulations: u32,
    pub root_moves: usize,
    pub value_scale: f64,
    pub foresight: u32,
    pub random_plies: usize,
    pub result_weight: f64,
    pub settled_share: f64,
    pub generation_moves: usize,
}

/// `result_weight` is λ, which self-play no longer needs.
impl From<Settings> for SelfPlayConfig {
    fn from(old: Settings) -> Self {
        let Settings {
            search,
            simulations,
            root_moves,
            value_scale,
            random_plies,
            generation_moves,
            ..
        } = old;
        let (mut parameters, proved_share) = (Parameters::SELF_PLAY, old.settled_share);
        parameters.solver_budget = Some(old.foresight);
        Self {
            search,
            simulations,
            root_moves,
            value_scale,
            parameters,
            random_plies,
            proved_share,
            generation_moves,
        }
    }
}
