use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use sparring_games::{GameSpec, with_game};
use sparring_training::{Benchmark, Overrides, Simulation, benchmark};

use crate::console::{self, Output, percent};
use crate::options::{MachineOptions, parse_duration};

/// Self-play within this share of raw libtorch is limited by the device, not by the trainer.
const AT_THE_LIMIT: f64 = 0.85;

#[derive(clap::Args)]
pub struct Arguments {
    game: GameSpec,
    /// About how long to measure for
    #[arg(long, value_parser = parse_duration, default_value = "20s")]
    time: Duration,
    /// Settings, as for train
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Change one setting, as for train
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The simulated device's fixed cost per batch
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "1ms")]
    simulated_delay: Duration,
    /// The simulated device's evaluations a second, on top of that
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1000..))]
    simulated_rate: u32,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(arguments: Arguments) -> Result<Output> {
    let Arguments { game: spec, time, config, set, simulated_delay, simulated_rate, machine } =
        arguments;
    let (machine, overrides) = (machine.resolve()?, Overrides { file: config, assignments: set });
    let per_position = Duration::from_secs(1) / simulated_rate;
    let simulation = Simulation { per_batch: simulated_delay, per_position };
    let time = time.max(Duration::from_millis(100));
    console::say(format!("measuring {spec} on {}", machine.describe()));
    let result =
        with_game!(spec, game => benchmark(&game, &machine, &overrides, simulation, time))?;

    let Benchmark { playing, learning, .. } = &result;
    let ratio = playing.evals_per_second / playing.raw_evals_per_second;
    let training_ratio = learning.samples_per_second / learning.raw_samples_per_second;
    let verdict = match (ratio >= AT_THE_LIMIT, machine.main_device().is_gpu()) {
        (true, _) => "the network sets the pace: self-play is at this hardware's limit",
        (false, true) => {
            "the GPU waits for the CPU: add threads, or use a larger network at little cost"
        }
        (false, false) => "search takes a large share beside this network, or the machine is busy",
    };
    let memory = peak_memory();
    let mut rows = describe(&result, ratio, training_ratio);
    rows.extend(memory.map(|bytes| ("peak memory", format!("{} MB", bytes / 1_000_000))));
    rows.push(("verdict", verdict.into()));
    let rows: Vec<_> = rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect();
    let more = json!({
        "game": spec.to_string(), "threads": machine.threads, "ratio": ratio,
        "training_ratio": training_ratio, "peak_memory_bytes": memory, "verdict": verdict,
    });
    Ok(Output::new(console::table(&rows, true), console::joined(json!(result), more)))
}

fn describe(result: &Benchmark, ratio: f64, training_ratio: f64) -> Vec<(&'static str, String)> {
    let Benchmark { blocks, channels, precision, batch, playing, learning, .. } = result;
    let (raw, evals) = (playing.raw_evals_per_second, playing.evals_per_second);
    let (simulations, positions) = (playing.simulations_per_second, playing.positions_per_second);
    let (hits, fill) = (percent(playing.cache_hit_rate), percent(playing.batch_fill));
    let (bare, samples) = (learning.raw_samples_per_second, learning.samples_per_second);
    let search = result.search_simulations_per_second;
    let mut rows = vec![
        ("network", format!("{blocks} blocks of {channels}, {precision}, batch {batch}")),
        ("raw libtorch", format!("{raw:.0} evaluations/s at batch {}", playing.raw_batch)),
        ("self-play", format!("{evals:.0} evaluations/s, {} of raw", percent(ratio))),
        ("", format!("{simulations:.0} simulations/s, {positions:.0} positions/s")),
        ("", format!("cache hits {hits}, batch fill {fill}")),
    ];
    rows.extend(playing.speed_up.map(|times| ("", format!("{times:.2} times one thread"))));
    rows.extend([
        ("search alone", format!("{search:.0} simulations/s on one core")),
        ("bare pass", format!("{bare:.0} samples/s")),
        ("training", format!("{samples:.0} samples/s, {} of bare", percent(training_ratio))),
        ("simulated device", format!("busy {} of the time", percent(result.simulated_device_busy))),
        ("stored position", format!("{:.0} bytes", learning.bytes_per_position)),
    ]);
    rows
}

fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * kilobytes.trim_end_matches("kB").trim().parse::<u64>().ok()?)
}
