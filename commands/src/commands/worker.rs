use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use serde_json::json;
use sparring_cluster::{Store, WorkerClient};

use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::signals;

#[derive(clap::Args)]
pub struct Arguments {
    /// The learner's store: a shared folder, or s3://BUCKET/PREFIX
    #[arg(long, value_name = "URL")]
    store: String,
    /// What `status` calls this worker [default: the host's name]
    #[arg(long)]
    name: Option<String>,
    /// Must differ from every other worker's [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(
    catalog: &dyn Catalog,
    Arguments { store, name, seed, machine }: Arguments,
) -> Result<Output> {
    let stop = signals::watch()?;
    let machine = machine.resolve()?;
    let label = name.unwrap_or_else(sparring_training::host_name);
    let seed = seed.unwrap_or_else(|| RandomState::new().hash_one(&label));
    let say = &mut console::say;
    let mut client = WorkerClient::open(Store::open(&store)?, label.trim(), &stop, say)?;
    if let Some(assignment) = client.assignment()? {
        let game = catalog.find(&assignment.checkpoint.description.game)?;
        sparring_training::run_worker(
            game.environment(),
            &machine,
            seed,
            &mut client,
            &stop,
            &mut console::say,
        )?;
    }
    let WorkerClient { name, games_uploaded: games, .. } = client;
    let json = json!({ "worker": name, "games": games, "interrupted": stop() });
    Ok(Output::new(format!("{name} uploaded {games} games."), json))
}
