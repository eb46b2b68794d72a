//! Arguments that several commands share.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sparring_games::Side;
use sparring_training::{Machine, libtorch};

/// The line for GAME is put before it when the program knows its games.
pub const GLOSSARY: &str = "\
CHECKPOINT  a run folder (its newest), RUN:best (its best rated), a file, or pretrained:GAME
PLAYER      a CHECKPOINT, an exported .onnx, random, mcts or uci:COMMAND, then options after
            commas: sims=N, nodes=N, movetime=MS, tc=10+0.1, option.NAME=VALUE, and for our
            own search level=1..10, book=FILE, memory=MB, threads=N, cpuct=X, fpu=X,
            temperature=X, solver_budget=N";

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
    /// The most megabytes that tensors may take on each GPU [default: all that it has]
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u32).range(1..))]
    device_memory: Option<u32>,
}

impl MachineOptions {
    pub fn resolve(&self) -> Result<Machine> {
        let mut machine = Machine::new(&self.device, None)
            .map_err(|error| error.at("--device"))?
            .with_fast_paths(!self.no_fast_paths);
        if let Some(threads) = self.threads {
            machine = machine.with_threads(threads).map_err(|error| error.at("--threads"))?;
        }
        if let Some(megabytes) = self.device_memory {
            let driver = libtorch::needed_for("--device-memory")?;
            for &device in &machine.devices {
                driver
                    .limit_memory(device, (megabytes as usize) << 20)
                    .context("--device-memory")?;
            }
        }
        Ok(machine)
    }
}

/// Reads `--side`, in any case.
pub fn side_parser() -> impl TypedValueParser<Value = Side> {
    let side = |name: String| match name.eq_ignore_ascii_case("white") {
        true => Side::White,
        false => Side::Black,
    };
    PossibleValuesParser::new(["white", "black"]).map(side)
}

/// The extension of a file to write, which gives its format: in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
