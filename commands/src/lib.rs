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
mod html;
mod options;
mod page;
mod players;
mod positions;
mod signals;
mod workers;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use sparring_errors::BadInput;
use sparring_search::catch_panic;
use sparring_storage::Damaged;

pub use any_game::AnyGame;
#[cfg(feature = "built-in")]
pub use built_in::BuiltIn;
pub use catalog::{Catalog, OwnGames};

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
    let name_games = |command: clap::Command| match command.get_after_help() {
        Some(glossary) => {
            let glossary = format!("GAME        {}\n{glossary}", catalog.help());
            command.after_help(glossary)
        }
        None => command,
    };
    let matches = name_games(Arguments::command()).mut_subcommands(name_games).get_matches();
    let Arguments { command, json } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    signals::survive_file_size_limit();
    match catch_panic(|| command.run(catalog, json)?.print(json)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::say(format!("error: {error:#}"));
            let is_bad_input =
                error.chain().any(|cause| cause.is::<BadInput>() || cause.is::<Damaged>());
            ExitCode::from(if is_bad_input { 2 } else { 1 })
        }
    }
}
