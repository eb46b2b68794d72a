//! The commands, for the games of any [`Catalog`]. The crate `sparring` makes programs of them.

mod advice;
mod any_game;
#[cfg(feature = "built-in")]
mod built_in;
mod busy;
mod catalog;
mod commands;
mod console;
mod history;
mod host;
mod html;
mod options;
mod page;
mod players;
mod positions;
mod signals;
mod workers;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};
use sparring_backend::first_line;
use sparring_errors::{BadInput, bad_input};
use sparring_search::catch_panic;
use sparring_storage::Damaged;

pub use any_game::AnyGame;
#[cfg(feature = "built-in")]
pub use built_in::BuiltIn;
pub use catalog::{Catalog, OwnGames};
pub use host::Host;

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

/// Runs the command that the process's arguments give.
pub fn main(catalog: &dyn Catalog) -> ExitCode {
    exit_status_of(catalog, std::env::args_os().collect()).into()
}

/// Runs a command line as the program would. The first of its `words` is the program's name.
pub fn exit_status_of(catalog: &dyn Catalog, words: Vec<OsString>) -> u8 {
    let name_games = |command: clap::Command| match command.get_after_help() {
        Some(glossary) => {
            let glossary = format!("GAME        {}\n{glossary}", catalog.help());
            command.after_help(glossary)
        }
        None => command,
    };
    let matches =
        name_games(Arguments::command()).mut_subcommands(name_games).get_matches_from(words);
    let Arguments { command, json } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    signals::survive_file_size_limit();
    match catch_panic(|| command.run(catalog, json)?.print(json)) {
        Ok(()) => 0,
        Err(error) => {
            console::say(format!("error: {error:#}"));
            if is_bad_input(&error) { 2 } else { 1 }
        }
    }
}

/// Whether an error is the fault of what the user gave, and not of the system.
pub fn is_bad_input(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.is::<BadInput>() || cause.is::<Damaged>())
}

/// Runs a command line for a `host`, and returns what `--json` would print.
pub fn call(
    catalog: &dyn Catalog,
    words: Vec<OsString>,
    host: Arc<dyn Host>,
) -> Result<serde_json::Value> {
    let Arguments { command, .. } = Arguments::try_parse_from(words)
        .map_err(|error| bad_input!("{}", first_line(&error).trim_start_matches("error: ")))?;
    let output = host::within(host, || catch_panic(|| command.run(catalog, true)))?;
    output.failure.map_or(Ok(output.json), Err)
}
