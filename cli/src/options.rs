//! Arguments that several commands share.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use fundu::{CustomDurationParser, CustomTimeUnit, TimeUnit};
use sparring_model::why_gpu_is_unused;
use sparring_training::Machine;

use crate::console;

/// The line for GAME is put before it when the program knows its games.
pub const GLOSSARY: &str = "\
CHECKPOINT  a run folder (its newest), RUN:best (its best rated), a file, or pretrained:GAME
PLAYER      a CHECKPOINT, an exported .onnx, random, mcts or uci:COMMAND, then options after
            commas: sims=N, nodes=N, movetime=MS, tc=10+0.1, option.NAME=VALUE, and for our
            own search level=1..10, threads=N, cpuct=X, fpu=X, temperature=X, solver_budget=N";

#[derive(Args)]
pub struct MachineOptions {
    /// auto, cpu, cuda, or several GPUs as cuda:0,1
    #[arg(long, default_value = "auto")]
    device: String,
    /// CPU threads to use [default: every core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Keep a GPU to plain operations: no streams, fused convolutions or CUDA graphs
    #[arg(long)]
    no_fast_paths: bool,
}

impl MachineOptions {
    pub fn resolve(&self) -> Result<Machine> {
        let mut machine = Machine::new(&self.device, None)
            .map_err(|error| error.at("--device"))?
            .with_fast_paths(!self.no_fast_paths);
        if let Some(threads) = self.threads {
            machine = machine.with_threads(threads).map_err(|error| error.at("--threads"))?;
        }
        if self.device.trim().eq_ignore_ascii_case("auto")
            && !machine.main_device().is_gpu()
            && let Some(reason) = why_gpu_is_unused()
        {
            console::warn(format!("the GPU is not used: {reason}"));
        }
        Ok(machine)
    }
}

/// Reads `90`, `90s`, `10m`, `1.5h`, `2d` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const UNITS: [CustomTimeUnit; 5] = [
        CustomTimeUnit::with_default(TimeUnit::MilliSecond, &["ms"]),
        CustomTimeUnit::with_default(TimeUnit::Second, &["s", "sec", "secs", "second", "seconds"]),
        CustomTimeUnit::with_default(TimeUnit::Minute, &["m", "min", "mins", "minute", "minutes"]),
        CustomTimeUnit::with_default(TimeUnit::Hour, &["h", "hr", "hour", "hours"]),
        CustomTimeUnit::with_default(TimeUnit::Day, &["d", "day", "days"]),
    ];
    let parser =
        CustomDurationParser::builder().time_units(&UNITS).disable_exponent().disable_infinity();
    let parsed =
        parser.parse_multiple(None).build().parse(&text.to_lowercase().replace(' ', "")).ok();
    // In `1h30`, the 30 could be minutes or seconds.
    let is_ambiguous =
        text.contains(char::is_alphabetic) && !text.trim().ends_with(char::is_alphabetic);
    let duration = parsed.filter(|_| !is_ambiguous).and_then(|parsed| parsed.try_into().ok());
    // The parser gives the longest duration for any longer one, and adding to that overflows.
    let duration = duration.filter(|duration: &Duration| duration.as_secs() < 1 << 40);
    duration.ok_or_else(|| "expected a time such as 90s, 10m, 1h30m or 2d".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        for (text, seconds) in [
            ("90", 90),
            ("10m", 600),
            ("1.5h", 5400),
            ("1h 30min", 5400),
            ("2D", 172_800),
            (".5m", 30),
            ("1h30m", 5400),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["", "m", "-5s", "1h30", "ten", "1e999", "99999999999999999999999d", "5 weeks"]
        {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
