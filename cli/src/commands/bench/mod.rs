mod limit;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use sparring_arena::parse_duration;
use sparring_training::{Benchmark, Overrides, Simulation};

use self::limit::Load;
use crate::catalog::Catalog;
use crate::console::{self, Output, percent};
use crate::options::MachineOptions;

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
    /// The simulated device's fixed cost per batch
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "1ms")]
    simulated_delay: Duration,
    /// The simulated device's evaluations a second, on top of that
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1000..))]
    simulated_rate: u32,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(catalog: &dyn Catalog, arguments: Arguments) -> Result<Output> {
    let Arguments { game, time, config, set, simulated_delay, simulated_rate, machine } = arguments;
    let game = catalog.find(&game)?;
    let (machine, overrides) = (machine.resolve()?, Overrides { file: config, assignments: set });
    let per_position = Duration::from_secs(1) / simulated_rate;
    let simulation = Simulation { per_batch: simulated_delay, per_position };
    let time = time.max(Duration::from_millis(100));
    console::say(format!("measuring {game} on {}", machine.describe()));
    let result = game.commands().bench(&machine, &overrides, simulation, time)?;

    let Benchmark { playing, learning, .. } = &result;
    let ratio = playing.evals_per_second / playing.raw_evals_per_second;
    let training_ratio = learning.samples_per_second / learning.raw_samples_per_second;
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
        playing.peak_memory_bytes.map(|bytes| ("peak memory", format!("{} MB", bytes / 1_000_000))),
    );
    rows.push(("verdict", verdict.into()));
    let rows: Vec<_> = rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect();
    let more = json!({
        "game": game.to_string(), "threads": machine.threads, "ratio": ratio,
        "training_ratio": training_ratio, "verdict": verdict,
        "limit": limit,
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
    let integers = playing.quantisation.map_or(String::new(), |name| format!(" in {name}"));
    let mut rows = vec![
        ("network", format!("{blocks} blocks of {channels}, batch {batch}")),
        (
            "raw libtorch",
            format!("{raw:.0} evaluations/s in {precision} at batch {}", playing.raw_batch),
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
        ("play", format!("{:.0} evaluations/s on one core", playing.play_evals_per_second)),
        ("bare pass", format!("{bare:.0} samples/s in {}", learning.training_precision)),
        ("training", format!("{samples:.0} samples/s, {} of bare", percent(training_ratio))),
    ]);
    rows.extend(learning.training_fast_paths.iter().map(|verdict| ("", verdict.to_string())));
    let run = &playing.simulated_run;
    let [alone, whole] = [result.simulated_device_busy, run.busy].map(percent);
    rows.extend([
        ("simulated device", format!("busy {alone} of self-play alone")),
        ("", format!("busy {whole} of a run with {} steps and {} saves", run.steps, run.saves)),
        ("", format!("{:.0} bytes sent for a position", run.bytes_to_device_per_position)),
        ("stored position", format!("{:.0} bytes", learning.bytes_per_position)),
    ]);
    rows
}
