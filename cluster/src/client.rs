//! A worker's side of the store.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_checkpoints::Checkpoint;
use sparring_errors::refuse;
use sparring_records::Record;

use crate::notices::{Notice, WEIGHTS, unique_name, unless_damaged};
use crate::store::OutageWatch;
use crate::upload::{FOLDER, fits_a_name};
use crate::{BatchName, Demand, LearnerStatus, RunConfig, Store, Upload};

/// A wait begins with quick looks at the store, which then come ever more seldom.
const POLL_INTERVAL: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));
const LONGEST_NAME: usize = 40;

/// All that a worker needs for a generation.
pub struct Assignment {
    pub config: RunConfig,
    pub status: LearnerStatus,
    pub checkpoint: Checkpoint,
}

pub struct WorkerClient<'a> {
    pub name: String,
    pub games_uploaded: u64,
    store: Store,
    stop: &'a dyn Fn() -> bool,
    say: &'a mut dyn FnMut(String),
    assignment: Option<Assignment>,
    /// What the store last held.
    status: Option<LearnerStatus>,
    /// When `status` last changed. The first one read may be days old, so it is no change.
    changed_at: Option<Instant>,
    outages: OutageWatch,
}

impl<'a> WorkerClient<'a> {
    /// Fails if the store cannot be reached now; later outages are waited out. `label` begins the
    /// worker's name, which is new at each start.
    pub fn open(
        store: Store,
        label: &str,
        stop: &'a dyn Fn() -> bool,
        say: &'a mut dyn FnMut(String),
    ) -> Result<Self> {
        store.list_or_refuse(FOLDER)?;
        let status = unless_damaged(LearnerStatus::read(&store))?;
        let plain = label.chars().map(|letter| if fits_a_name(letter) { letter } else { '_' });
        let name = format!("{}-{}", plain.take(LONGEST_NAME).collect::<String>(), unique_name());
        let outages = OutageWatch::default();
        Ok(Self {
            name,
            games_uploaded: 0,
            store,
            stop,
            say,
            assignment: None,
            status,
            changed_at: None,
            outages,
        })
    }

    /// Waits until a living learner wants games. `None` once the run has ended, or when stopped.
    pub fn assignment(&mut self) -> Result<Option<&Assignment>> {
        let began = Instant::now();
        let mut announced = false;
        while !(self.stop)() {
            let demand = self.listen();
            match self.outages.survive(demand, self.say)? {
                Some(Some(Demand::Play)) => return Ok(self.assignment.as_ref()),
                Some(Some(Demand::End)) => break,
                Some(None) if !announced && began.elapsed() > POLL_INTERVAL.1 => {
                    (self.say)(format!("waiting for a learner in {}", self.store.url()));
                    announced = true;
                }
                _ => {}
            }
            nap(began);
        }
        Ok(None)
    }

    /// Uploads games played under the last assignment, however long that takes, unless stopped.
    pub fn upload(&mut self, records: Vec<Record>, positions_per_second: f64) -> Result<()> {
        let Some(assignment) = self.assignment.as_ref().filter(|_| !records.is_empty()) else {
            return Ok(());
        };
        let games = self.games_uploaded..self.games_uploaded + records.len() as u64;
        let key = BatchName { worker: self.name.clone(), games: games.clone() }.key();
        let batch = Upload {
            run: assignment.config.run.clone(),
            key: key.clone(),
            weights_as_of: (assignment.status.positions, assignment.status.seconds),
            positions_per_second,
            records,
        };
        let bytes = batch.to_bytes()?;
        let began = Instant::now();
        // A failed request may have arrived. Repeating it writes the same bytes to the same key.
        while self.outages.survive(self.store.put(&key, bytes.clone()), self.say)?.is_none() {
            anyhow::ensure!(!(self.stop)(), "stopped in an outage; {key} was not uploaded");
            nap(began);
        }
        self.games_uploaded = games.end;
        Ok(())
    }

    /// What the learner wants, or `None` if there is no sign that it lives.
    fn listen(&mut self) -> Result<Option<Demand>> {
        let read = unless_damaged(LearnerStatus::read(&self.store))?;
        if self.status != read {
            self.status = read.clone();
            self.changed_at = Some(Instant::now());
        }
        let (Some(status), Some(changed_at)) = (read, self.changed_at) else { return Ok(None) };
        if status.demand == Demand::End {
            return Ok(Some(Demand::End));
        }
        let demand = status.demand;
        let patience = self.update_assignment(status)?.map(|config| config.store.patience_seconds);
        Ok(patience.filter(|&seconds| changed_at.elapsed().as_secs_f64() < seconds).map(|_| demand))
    }

    /// Downloads what has changed. `None` if a part is missing.
    fn update_assignment(&mut self, status: LearnerStatus) -> Result<Option<&RunConfig>> {
        match &mut self.assignment {
            Some(old) if old.status.call == status.call => {
                if status.demand == Demand::Play && old.checkpoint.description.step < status.step {
                    let Some(checkpoint) = download_weights(&self.store)? else { return Ok(None) };
                    old.checkpoint = checkpoint;
                }
                old.status = status;
            }
            old => {
                let Some(config) = unless_damaged(RunConfig::read(&self.store))? else {
                    return Ok(None);
                };
                if old.as_ref().is_some_and(|old| old.config.run != config.run) {
                    refuse!("the store {} now belongs to another run", self.store.url());
                }
                let Some(checkpoint) = download_weights(&self.store)? else { return Ok(None) };
                *old = Some(Assignment { config, status, checkpoint });
            }
        }
        Ok(self.assignment.as_ref().map(|assignment| &assignment.config))
    }
}

fn download_weights(store: &Store) -> Result<Option<Checkpoint>> {
    let place = Path::new(store.url()).join(WEIGHTS);
    unless_damaged(store.get(WEIGHTS)?.map(|bytes| Checkpoint::parse(&bytes, &place)).transpose())
}

fn nap(waiting_since: Instant) {
    std::thread::sleep((waiting_since.elapsed() / 4).clamp(POLL_INTERVAL.0, POLL_INTERVAL.1));
}
