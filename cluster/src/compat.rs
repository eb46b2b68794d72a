//! Names and types of earlier releases, over their successors.

#![allow(deprecated)]

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_checkpoints::Checkpoint;
use sparring_games::{BadInput, Game};
use sparring_selfplay::{GameRecord, Record, Settings, Starts};

use crate::{Assignment, Intake, RunConfig, Standing, Store, StoreSettings, Upload, WorkerClient};

#[deprecated = "renamed to `LearnerStatus`"]
pub type Bulletin = crate::LearnerStatus;

#[deprecated = "use `RunConfig`"]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub run: String,
    pub game: String,
    pub selfplay: Settings,
    pub store: StoreSettings,
    pub batch: Option<usize>,
    pub precision: Option<String>,
    pub random_starts: bool,
    pub starts: Vec<String>,
}

impl Brief {
    pub fn new<G: Game>(
        run: String,
        game: &G,
        selfplay: Settings,
        store: StoreSettings,
        starts: &Starts<G>,
    ) -> Self {
        Self::of(RunConfig::new(
            run,
            game,
            selfplay.into(),
            selfplay.result_weight,
            store,
            (None, None),
            starts,
        ))
    }

    pub fn starts<G: Game>(&self, game: &G) -> Result<Starts<G>, BadInput> {
        RunConfig::from(self.clone()).starts(game)
    }

    fn of(config: RunConfig) -> Self {
        let RunConfig {
            run,
            game,
            selfplay,
            store,
            batch,
            precision,
            random_starts,
            starts,
            td_lambda,
            ..
        } = config;
        let selfplay = Settings::with_lambda(selfplay, td_lambda);
        Self { run, game, selfplay, store, batch, precision, random_starts, starts }
    }
}

impl From<Brief> for RunConfig {
    fn from(old: Brief) -> Self {
        let Brief { run, game, selfplay, store, batch, precision, random_starts, starts } = old;
        Self {
            run,
            game,
            selfplay: selfplay.into(),
            td_lambda: selfplay.result_weight,
            is_version_1: false,
            store,
            batch,
            precision,
            random_starts,
            starts,
        }
    }
}

/// An upload does not say what its run's λ is.
fn old_record(record: Record) -> GameRecord {
    GameRecord::with_lambda(record, Settings::DEFAULT_LAMBDA)
}

#[deprecated = "use `Upload`"]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameBatch {
    pub run: String,
    pub key: String,
    pub weights_as_of: (u64, f64),
    pub positions_per_second: f64,
    pub records: Vec<GameRecord>,
}

impl GameBatch {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Self { run, key, weights_as_of, positions_per_second, records } = self.clone();
        Upload { run, key, weights_as_of, positions_per_second, records }
            .map(Record::from)
            .to_bytes()
    }

    pub fn parse(bytes: &[u8], key: &str) -> Result<Self> {
        let Upload { run, key, weights_as_of, positions_per_second, records } =
            Upload::parse(bytes, key)?.map(old_record);
        Ok(Self { run, key, weights_as_of, positions_per_second, records })
    }
}

impl Intake {
    #[deprecated = "use `sync`"]
    pub fn exchange(
        &mut self,
        standing: Standing,
        checkpoint: impl FnOnce() -> Result<Checkpoint>,
        warn: &mut dyn FnMut(String),
    ) -> Result<()> {
        self.sync(standing, || Ok((&checkpoint()?).into()), warn)
    }

    #[deprecated = "use `receive`"]
    pub fn take<G: Game>(
        &mut self,
        game: &G,
        standing: Standing,
        warn: &mut dyn FnMut(String),
    ) -> Result<Vec<GameRecord>> {
        let lambda = self.config.td_lambda;
        let records = self.receive(game, standing, warn)?.into_iter();
        Ok(records.map(|record| GameRecord::with_lambda(record, lambda)).collect())
    }
}

#[deprecated = "use `Assignment`"]
pub struct Orders {
    pub brief: Brief,
    pub bulletin: Bulletin,
    pub checkpoint: Checkpoint,
}

#[deprecated = "use `WorkerClient`"]
pub struct Uplink<'a> {
    pub name: String,
    pub games_uploaded: u64,
    client: WorkerClient<'a>,
    orders: Option<Orders>,
}

impl<'a> Uplink<'a> {
    pub fn open(
        store: Store,
        label: &str,
        stop: &'a dyn Fn() -> bool,
        say: &'a mut dyn FnMut(String),
    ) -> Result<Self> {
        let client = WorkerClient::open(store, label, stop, say)?;
        Ok(Self { name: client.name.clone(), games_uploaded: 0, client, orders: None })
    }

    pub fn orders(&mut self) -> Result<Option<&Orders>> {
        let Some(Assignment { config, status, checkpoint }) = self.client.assignment()? else {
            return Ok(None);
        };
        let (brief, checkpoint) = (Brief::of(config.clone()), checkpoint.clone().try_into()?);
        Ok(Some(self.orders.insert(Orders { brief, bulletin: status.clone(), checkpoint })))
    }

    pub fn upload(&mut self, records: Vec<GameRecord>, positions_per_second: f64) -> Result<()> {
        let records = records.into_iter().map(Record::from).collect();
        self.with_client(|client| client.upload(records, positions_per_second))
    }

    /// Keeps the public fields and the client's alike.
    #[doc(hidden)]
    pub fn with_client<T>(&mut self, work: impl FnOnce(&mut WorkerClient<'a>) -> T) -> T {
        (self.client.name, self.client.games_uploaded) = (self.name.clone(), self.games_uploaded);
        let result = work(&mut self.client);
        self.games_uploaded = self.client.games_uploaded;
        result
    }
}
