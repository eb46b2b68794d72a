//! Measures self-play and training against the bare network, in one run.
//!
//! Each figure and its limit are measured in turns, so that a machine whose speed drifts affects
//! both alike.

pub mod engine;
mod learning;
mod limit;
mod playing;
mod rate;
mod setup;
mod simulated;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use sparring_arena::parse_duration;
use sparring_backend::{Precision, SimulatedGpu};
use sparring_errors::refuse;
use sparring_network::Folded;
use sparring_training::{Config, Machine, Node, Overrides, libtorch};

use self::learning::Learning;
use self::limit::Load;
use self::playing::Playing;
use self::setup::Setup;
use self::simulated::Simulated;
use crate::AnyGame;
use crate::catalog::Catalog;
use crate::console::{self, Output, percent};
use crate::options::MachineOptions;

const SIMULATED_DELAY: Duration = Duration::from_millis(1);
const SIMULATED_RATE: u32 = 100_000;

#[derive(clap::Args)]
pub struct Arguments {
    game: String,
    /// About how long to measure for
    #[arg(long, value_parser = parse_duration, default_value = "20s")]
    time: Duration,
    /// Settings, as for train
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Change one setting, as for train
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The simulated device's fixed cost per batch [default: 1ms]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    simulated_delay: Option<Duration>,
    /// The simulated device's evaluations a second, on top of that [default: 100000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1000..))]
    simulated_rate: Option<u32>,
    #[command(flatten)]
    machine: MachineOptions,
}

#[derive(Debug, Serialize)]
struct Benchmark {
    blocks: usize,
    channels: usize,
    simulations: u32,
    /// Raw libtorch computes in this, and so does self-play on a GPU.
    precision: Precision,
    batch: usize,
    #[serde(flatten)]
    playing: Playing,
    #[serde(flatten)]
    learning: Learning,
    /// The simulated GPU stands behind libtorch's inference server, so a build without libtorch has none.
    #[serde(flatten)]
    simulated: Option<Simulated>,
    /// The speed of search on one core, with an evaluator that costs nothing.
    search_simulations_per_second: f64,
    /// The speed of one search under a clock, on one core, in positions halfway through games.
    play_evals_per_second: f64,
    /// It is read before the simulated run, which has a GPU's larger settings.
    peak_memory_bytes: Option<u64>,
}

/// Takes about `time`, or longer where one generation of games does.
fn measure(
    any_game: &AnyGame,
    machine: &Machine,
    overrides: &Overrides,
    gpu: SimulatedGpu,
    time: Duration,
) -> Result<Benchmark> {
    let game = any_game.environment();
    if let (_, true) = game.read_start(None, &mut drop)? {
        refuse!("{any_game} is over before it starts; choose a larger board");
    }
    let settings = Config::defaults(game, machine, 0).with_overrides(overrides, &game.shape())?;
    settings.check_memory(machine, &game.shape(), Node::Standalone)?;
    let setup = &Setup::new(game, machine, overrides)?;
    let (search_simulations_per_second, games) = setup.search_alone(time / 20)?;
    let under_way = setup.games_under_way()?;
    let playing = if machine.is_pipelined() {
        Playing::pipelined(setup, &under_way, time * 2 / 5)?
    } else {
        let alone = Setup::new(game, &machine.clone().with_threads(1)?, overrides)?;
        Playing::in_lockstep(setup, (machine.threads > 1).then_some(&alone), time * 2 / 5)?
    };
    let network = Folded::new(&setup.weights);
    Ok(Benchmark {
        blocks: settings.network.blocks,
        channels: settings.network.channels,
        simulations: settings.selfplay.simulations,
        precision: setup.selfplay.compute.calibration.precision,
        batch: setup.selfplay.compute.calibration.batch,
        playing,
        search_simulations_per_second,
        play_evals_per_second: any_game.commands().time_play(&network, &games, time / 20)?,
        learning: learning::measure(setup, &games, time / 5)?,
        peak_memory_bytes: peak_memory(),
        simulated: libtorch::driver()
            .map(|_| simulated::measure(setup, overrides, gpu, &under_way, time * 7 / 20))
            .transpose()?,
    })
}

/// Only Linux reports this.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * kilobytes.trim_end_matches("kB").trim().parse::<u64>().ok()?)
}

pub fn run(catalog: &dyn Catalog, arguments: Arguments) -> Result<Output> {
    let Arguments { game, time, config, set, simulated_delay, simulated_rate, machine } = arguments;
    let game = catalog.find(&game)?;
    let machine = machine.resolve()?;
    let overrides = Overrides { file: config, assignments: set };
    if simulated_delay.is_some() || simulated_rate.is_some() {
        libtorch::needed_for("the simulated GPU")?;
    }
    let per_position = Duration::from_secs(1) / simulated_rate.unwrap_or(SIMULATED_RATE);
    let gpu = SimulatedGpu::new(simulated_delay.unwrap_or(SIMULATED_DELAY), per_position);
    let time = time.max(Duration::from_millis(100));
    console::say(format!("measuring {game} on {}", machine.describe()));
    let result = measure(&game, &machine, &overrides, gpu, time)?;

    let Benchmark { playing, learning, .. } = &result;
    let ratio = playing.evals_per_second / playing.raw_evals_per_second;
    let training_ratio =
        learning.raw_samples_per_second.map(|raw| learning.samples_per_second / raw);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (limit, verdict) = Load {
        ratio,
        training: playing.positions_per_second * learning.samples_per_position
            / learning.samples_per_second,
        device_busy: playing.device_busy,
        has_spare_cores: machine.threads < cores,
    }
    .limit();
    let mut rows = describe(&result, ratio, training_ratio);
    rows.extend(
        result.peak_memory_bytes.map(|bytes| ("peak memory", format!("{} MB", bytes / 1_000_000))),
    );
    rows.push(("verdict", verdict.into()));
    let rows: Vec<_> = rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect();
    let more = json!({
        "game": game.to_string(), "threads": machine.threads, "ratio": ratio,
        "training_ratio": training_ratio, "verdict": verdict,
        "limit": limit, "libtorch": libtorch::driver().map(|driver| driver.version()),
    });
    Ok(Output::new(console::table(&rows, true), console::joined(json!(result), more)))
}

fn describe(
    result: &Benchmark,
    ratio: f64,
    training_ratio: Option<f64>,
) -> Vec<(&'static str, String)> {
    let Benchmark { blocks, channels, precision, batch, playing, learning, .. } = result;
    let raw = playing.raw_evals_per_second;
    let evals = playing.evals_per_second;
    let simulations = playing.simulations_per_second;
    let positions = playing.positions_per_second;
    let hits = percent(playing.cache_hit_rate);
    let fill = percent(playing.batch_fill);
    let samples = learning.samples_per_second;
    let search = result.search_simulations_per_second;
    let integers = playing.quantisation.map_or(String::new(), |name| format!(" in {name}"));
    let (bare_network, arithmetic) = match libtorch::driver() {
        Some(_) => ("raw libtorch", format!(" in {precision}")),
        None => ("raw kernels", integers.clone()),
    };
    let mut rows = vec![
        ("network", format!("{blocks} blocks of {channels}, batch {batch}")),
        (
            bare_network,
            format!("{raw:.0} evaluations/s{arithmetic} at batch {}", playing.raw_batch),
        ),
        ("self-play", format!("{evals:.0} evaluations/s{integers}, {} of raw", percent(ratio))),
        ("", format!("{simulations:.0} simulations/s, {positions:.0} positions/s")),
        ("", format!("cache hits {hits}, batch fill {fill}")),
    ];
    rows.extend(playing.speed_up.map(|times| ("", format!("{times:.2} times one thread"))));
    rows.extend(playing.device_busy.map(|busy| ("", format!("device busy {}", percent(busy)))));
    rows.extend(playing.inference_fast_paths.iter().map(|verdict| ("", verdict.to_string())));
    rows.extend([
        ("search alone", format!("{search:.0} simulations/s on one core")),
        ("play", format!("{:.0} evaluations/s on one core", result.play_evals_per_second)),
    ]);
    if let Some(bare) = learning.raw_samples_per_second {
        rows.push(("bare pass", format!("{bare:.0} samples/s in {}", learning.training_precision)));
    }
    let of_bare = training_ratio.map_or(String::new(), |it| format!(", {} of bare", percent(it)));
    rows.push(("training", format!("{samples:.0} samples/s{of_bare}")));
    rows.extend(learning.training_fast_paths.iter().map(|verdict| ("", verdict.to_string())));
    rows.extend(result.simulated.iter().flat_map(Simulated::describe));
    rows.push(("stored position", format!("{:.0} bytes", learning.bytes_per_position)));
    rows
}
