//! The `sparring` command: arguments and output only.

mod commands;
mod console;
mod options;
mod players;
mod signals;
mod workers;

use std::process::ExitCode;

use clap::Parser;
use sparring_checkpoints::Damaged;
use sparring_games::BadInput;
use sparring_selfplay::catch_panic;

/// Trains, measures and exports game players by self-play.
#[derive(Parser)]
#[command(name = "sparring", version, after_help = options::GLOSSARY)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    signals::survive_file_size_limit();
    match catch_panic(|| command.run(json)?.print(json)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::say(format!("error: {error:#}"));
            let is_bad_input =
                error.chain().any(|cause| cause.is::<BadInput>() || cause.is::<Damaged>());
            ExitCode::from(if is_bad_input { 2 } else { 1 })
        }
    }
}
