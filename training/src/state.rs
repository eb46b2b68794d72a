//! What a run needs to go on exactly where it stopped.
//!
//! [`Counters`] is stored as JSON, and may gain fields. The rest is stored by position: changing
//! it makes a new version of the state format.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_backend::{Schedule, Snapshot, Tensors, TrainingSettings};
use sparring_checkpoints::{RunFolder, STATE_FORMAT, read_counters};
use sparring_cluster::Accounts;
use sparring_network::Architecture;
use sparring_records::{Record, v1};
use sparring_selfplay::Unfinished;
use sparring_storage::container::{Reader, Writer};

use crate::Lineage;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    /// Self-play games taken into the replay buffer, and their positions.
    pub games: u64,
    pub positions: u64,
    /// The imported file's path, length and CRC-32. The length and the CRC tell whether it has changed.
    pub imported_file: (String, u64),
    pub imported_checksum: Option<u32>,
    /// Games read from the imported file, and the positions taken from them.
    pub imported_games: u64,
    pub imported_positions: u64,
    pub import_finished: bool,
    /// The age of the network that the run began with, in positions.
    pub inherited_positions: u64,
    /// The positions that a teacher has yet to label for the network.
    pub positions_to_distil: u64,
    pub positions_distilled: u64,
    /// The games to play on a smaller board first; 0 once that is done.
    pub small_board_games: u64,
    /// The settings under which the optimiser's moments were gathered.
    pub trained_with: Option<TrainingSettings>,
    /// The run's `config.toml` as it was written. Earlier releases kept none.
    pub settings: Option<String>,
    /// The keys of the settings that the user has set. Earlier releases kept none.
    pub chosen: Option<BTreeSet<String>>,
    #[serde(flatten)]
    pub lineage: Lineage,
    pub trial: Option<Trial>,
    /// The last network that was found to have levelled off, and so may grow.
    pub levelled_off: Option<Architecture>,
    /// No trial begins before this age, which is set by a start from a finished network or by a growth that did not pay.
    pub retry_age: u64,
    pub generations: u64,
    /// Samples that the positions so far have earned and training has not yet drawn.
    pub samples_owed: f64,
    pub seconds: f64,
    pub rating_seconds: f64,
    /// The time spent on `run.opponent` and `run.puzzles`.
    pub benchmark_seconds: f64,
    /// The length of `metrics.jsonl` at this save; later lines are of work that was lost.
    pub metrics_bytes: u64,
    /// The replay files that the window reaches into, oldest first, with their positions.
    pub segments: VecDeque<(u64, u64)>,
    /// Only a run that has had workers has these.
    pub accounts: Option<Accounts>,
}

impl Counters {
    /// The positions that the network has learned from, in this run and before it.
    pub fn age(&self) -> u64 {
        self.inherited_positions.saturating_add(self.positions + self.imported_positions)
    }
}

/// The network trains until `end_age`, and then plays the one that it was when the trial began. That shows whether it
/// still gains at its size or, if it has grown in between, whether that has paid.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The step at which the trial began. Its checkpoint is kept until the trial ends.
    pub step: u64,
    pub end_age: u64,
    /// The games of the match so far, and the newer network's points from them.
    pub games: u64,
    pub points: f64,
}

/// Self-play games that are not in the replay buffer yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub finished: VecDeque<Record>,
    pub unfinished: Vec<Unfinished>,
}

pub struct State {
    pub counters: Counters,
    pub pending: Pending,
    pub optimiser: Snapshot,
}

pub fn write(
    path: &Path,
    counters: &Counters,
    pending: &Pending,
    optimiser: &Snapshot,
) -> Result<()> {
    let mut writer = Writer::create(path, STATE_FORMAT)?;
    writer.push(&serde_json::to_string(counters)?)?;
    writer.push(pending)?;
    writer.push(optimiser)?;
    writer.finish()
}

pub fn read(path: &Path) -> Result<State> {
    let mut reader = Reader::open(path, STATE_FORMAT)?;
    let counters: Counters = read_counters(&mut reader)?;
    let (pending, optimiser) = match reader.version() {
        ..=1 => read_version_1(&mut reader)?,
        _ => (reader.frame()?, reader.frame()?),
    };
    let state = State { counters, pending, optimiser };
    reader.next_frame::<()>()?;
    state.optimiser.check().map_err(|error| reader.damaged(error))?;
    Ok(state)
}

/// Reads version 1 of the format, which has the older records and gives the architecture as four sizes.
fn read_version_1(reader: &mut Reader) -> Result<(Pending, Snapshot)> {
    let (finished, unfinished): (Vec<v1::Record>, Vec<sparring_selfplay::v1::Unfinished>) =
        reader.frame()?;
    let pending = Pending {
        finished: finished.into_iter().map(Record::from).collect(),
        unfinished: unfinished.into_iter().map(Unfinished::from).collect(),
    };
    let ([planes, move_planes, blocks, channels], steps, tensors): (_, _, Tensors) =
        reader.frame()?;
    let architecture = Architecture::with_sizes(planes, move_planes, blocks, channels);
    let schedule = Schedule::default();
    Ok((pending, Snapshot { architecture, steps, schedule, tensors }))
}

/// What a run has had from workers, with its training time, as of its newest readable save.
pub fn saved_accounts(run: &RunFolder) -> Result<Option<(Accounts, f64)>> {
    Ok(run
        .saved_counters::<Counters>()?
        .and_then(|counters| Some((counters.accounts?, counters.seconds))))
}
