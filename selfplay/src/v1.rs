//! An unfinished game as version 1 of the state format stored it.

use serde::Deserialize;
use sparring_games::Side;
use sparring_records::{Record, SearchInfo, v1};

#[derive(Deserialize)]
pub struct Unfinished {
    seed: u64,
    /// Its values are search's own, unlike a finished game's.
    record: v1::Record,
    /// The side to move at each of the record's targets, and whether its value is proved.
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
