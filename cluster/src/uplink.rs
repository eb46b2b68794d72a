//! A worker's side of the store.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_checkpoints::Checkpoint;
use sparring_games::refuse;
use sparring_selfplay::GameRecord;

use crate::batch::{FOLDER, fits_a_name};
use crate::notices::{Notice, WEIGHTS, unique_name, unless_damaged};
use crate::store::OutageWatch;
use crate::{BatchName, Brief, Bulletin, Demand, GameBatch, Store};

/// A wait begins with quick looks at the store, which then come ever more seldom.
const POLL_INTERVAL: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));
const LONGEST_NAME: usize = 40;

/// All that a worker needs for a generation.
pub struct Orders {
    pub brief: Brief,
    pub bulletin: Bulletin,
    pub checkpoint: Checkpoint,
}

pub struct Uplink<'a> {
    pub name: String,
    pub games_uploaded: u64,
    store: Store,
    stop: &'a dyn Fn() -> bool,
    say: &'a mut dyn FnMut(String),
    orders: Option<Orders>,
    /// The last bulletin read, and when it was found to differ from the one before.
    heard: Option<(Option<Bulletin>, Option<Instant>)>,
    outages: OutageWatch,
}

impl<'a> Uplink<'a> {
    /// Fails if the store cannot be reached now; later outages are waited out. `label` begins the
    /// worker's name, which is new at each start.
    pub fn open(
        store: Store,
        label: &str,
        stop: &'a dyn Fn() -> bool,
        say: &'a mut dyn FnMut(String),
    ) -> Result<Self> {
        store.list_or_refuse(FOLDER)?;
        let plain = label.chars().map(|letter| if fits_a_name(letter) { letter } else { '_' });
        let name = format!("{}-{}", plain.take(LONGEST_NAME).collect::<String>(), unique_name());
        let outages = OutageWatch::default();
        Ok(Self { name, games_uploaded: 0, store, stop, say, orders: None, heard: None, outages })
    }

    /// Waits until a living learner wants games. `None` once the run has ended, or when stopped.
    pub fn orders(&mut self) -> Result<Option<&Orders>> {
        let (began, mut announced) = (Instant::now(), false);
        while !(self.stop)() {
            let demand = self.listen();
            match self.outages.survive(demand, self.say)? {
                Some(Some(Demand::Play)) => return Ok(self.orders.as_ref()),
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

    /// Uploads games played under the last orders, however long that takes, unless stopped.
    pub fn upload(&mut self, records: Vec<GameRecord>, positions_per_second: f64) -> Result<()> {
        let Some(orders) = self.orders.as_ref().filter(|_| !records.is_empty()) else {
            return Ok(());
        };
        let games = self.games_uploaded..self.games_uploaded + records.len() as u64;
        let key = BatchName { worker: self.name.clone(), games: games.clone() }.key();
        let batch = GameBatch {
            run: orders.brief.run.clone(),
            key: key.clone(),
            weights_as_of: (orders.bulletin.positions, orders.bulletin.seconds),
            positions_per_second,
            records,
        };
        let (bytes, began) = (batch.to_bytes()?, Instant::now());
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
        let read = unless_damaged(Bulletin::read(&self.store))?;
        let (known, changed) = self.heard.get_or_insert((read.clone(), None));
        if *known != read {
            (*known, *changed) = (read.clone(), Some(Instant::now()));
        }
        // The first bulletin may be days old, and its `End` that of an earlier call.
        let (Some(bulletin), Some(changed)) = (read, *changed) else { return Ok(None) };
        if bulletin.demand == Demand::End {
            return Ok(Some(Demand::End));
        }
        let demand = bulletin.demand;
        let patience = self.update_orders(bulletin)?.map(|brief| brief.store.patience_seconds);
        Ok(patience.filter(|&seconds| changed.elapsed().as_secs_f64() < seconds).map(|_| demand))
    }

    /// Downloads what has changed. `None` if a part is missing.
    fn update_orders(&mut self, bulletin: Bulletin) -> Result<Option<&Brief>> {
        let old = self.orders.as_ref();
        let same_call = old.filter(|old| old.bulletin.call == bulletin.call);
        let brief = match same_call {
            Some(old) => Some(old.brief.clone()),
            None => unless_damaged(Brief::read(&self.store))?,
        };
        let Some(brief) = brief else { return Ok(None) };
        if old.is_some_and(|old| old.brief.run != brief.run) {
            refuse!("the store {} now belongs to another run", self.store.url());
        }
        let is_current = |old: &&Orders| {
            old.checkpoint.description.step >= bulletin.step || bulletin.demand != Demand::Play
        };
        let checkpoint = match same_call.filter(is_current) {
            Some(old) => Some(old.checkpoint.clone()),
            None => self.download_weights()?,
        };
        let Some(checkpoint) = checkpoint else { return Ok(None) };
        Ok(Some(&self.orders.insert(Orders { brief, bulletin, checkpoint }).brief))
    }

    fn download_weights(&self) -> Result<Option<Checkpoint>> {
        let place = Path::new(self.store.url()).join(WEIGHTS);
        let bytes = self.store.get(WEIGHTS)?;
        unless_damaged(bytes.map(|bytes| Checkpoint::parse(&bytes, &place)).transpose())
    }
}

fn nap(waiting_since: Instant) {
    std::thread::sleep((waiting_since.elapsed() / 4).clamp(POLL_INTERVAL.0, POLL_INTERVAL.1));
}
