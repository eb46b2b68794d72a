//! How fast a learner takes in games, and what its polling costs as the run ages.
//!
//! `intake GAME WORKERS SECONDS` records one real worker's batches on one core, and then has
//! simulated workers replay them through a folder. The learner hardly trains, so that taking in
//! is what is measured.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::json;
use sparring_checkpoints::RunFolder;
use sparring_cluster::{Store, Upload, WorkerClient};

const RECORDING: Duration = Duration::from_secs(15);
const PERIODS: u32 = 4;

fn main() -> Result<()> {
    let [_, game, workers, seconds] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: intake GAME WORKERS SECONDS");
    };
    let scratch = tempfile::tempdir()?;
    let time = Duration::from_secs(seconds.parse()?);
    let folder = scratch.path();
    let url = folder.join("store").to_string_lossy().into_owned();
    let store = Store::open(&url)?;
    let mut learner = sparring(
        folder,
        &format!(
            "train {game} --dir run --time {}s --set training.samples_per_position=0.01 \
             --set run.rating_share=0 --set run.save_seconds=5 --set replay.min_window=1000000",
            (RECORDING + time).as_secs() + 5
        ),
    )?;
    let (batch, bytes) = record(folder, &store)?;
    let positions: usize = batch.records.iter().map(|record| record.targets.len()).sum();

    let start = Instant::now();
    let mut periods = Vec::new();
    let stop = || start.elapsed() > time;
    let replay = || -> Result<()> {
        let say = &mut drop;
        let mut client = WorkerClient::open(Store::open(&url)?, "simulated", &stop, say)?;
        while client.assignment()?.is_some() {
            client.upload(batch.records.clone(), batch.positions_per_second)?;
            std::thread::sleep(Duration::from_secs_f64(
                positions as f64 / batch.positions_per_second,
            ));
        }
        Ok(())
    };
    std::thread::scope(|scope| -> Result<()> {
        let threads: Vec<_> = (0..workers.parse()?).map(|_: u32| scope.spawn(replay)).collect();
        let run = RunFolder::open(&folder.join("run"))?;
        let latest = || anyhow::Ok(sparring_metrics::read(&run)?.pop().unwrap_or_default());
        for _ in 0..PERIODS {
            let before = latest()?;
            let (keys, seconds) = poll_for(&store, time / PERIODS)?;
            let after = latest()?;
            periods.push(json!({
                "positions_so_far": after.positions,
                "positions_per_second":
                    (after.positions - before.positions) as f64 / (after.seconds - before.seconds),
                "keys_in_a_listing": keys,
                "listing_milliseconds": 1000.0 * seconds,
            }));
        }
        threads.into_iter().try_for_each(|thread| thread.join().ok().context("a panic")?)
    })?;
    learner.wait()?;
    let games = batch.records.len();
    let figures = json!({
        "one_core_positions_per_second": batch.positions_per_second, "games_in_a_batch": games,
        "bytes_per_game": bytes / games, "positions_per_game": positions / games,
        "weights_bytes": store.get("weights.safetensors")?.map(|weights| weights.len()),
        "periods": periods,
    });
    println!("{figures:#}");
    Ok(())
}

fn sparring(folder: &Path, arguments: &str) -> Result<Child> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("../sparring"));
    command.args(arguments.split(' ')).args(["--store", "store", "--threads", "1"]);
    Ok(command.current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?)
}

/// A real worker's last batch, and its size.
fn record(folder: &Path, store: &Store) -> Result<(Upload, usize)> {
    let mut worker = sparring(folder, "worker")?;
    let start = Instant::now();
    let mut last = None;
    while last.is_none() || start.elapsed() < RECORDING {
        std::thread::sleep(Duration::from_millis(500));
        if let Some((key, _)) = store.list("games")?.into_iter().max()
            && let Some(bytes) = store.get(&key)?
        {
            last = Some((Upload::parse(&bytes, &key)?, bytes.len()));
        }
    }
    worker.kill()?;
    worker.wait()?;
    last.context("the worker uploaded nothing")
}

/// The mean keys and seconds of the listing that the learner polls with.
fn poll_for(store: &Store, time: Duration) -> Result<(f64, f64)> {
    let start = Instant::now();
    let mut polls = 0.0;
    let mut keys = 0.0;
    let mut seconds = 0.0;
    while start.elapsed() < time {
        let began = Instant::now();
        keys += store.list("games")?.len() as f64;
        polls += 1.0;
        seconds += began.elapsed().as_secs_f64();
        std::thread::sleep(Duration::from_millis(700));
    }
    Ok((keys / polls, seconds / polls))
}
