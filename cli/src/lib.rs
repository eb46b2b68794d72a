//! Sparring's command line, for its own games or for yours. `docs/adding-a-game.md` has the steps.
//!
//! ```no_run,standalone_crate
//! # use sparring_games::Crazyhouse as YourGame;
//! fn main() -> std::process::ExitCode {
//!     sparring::main([YourGame])
//! }
//! ```

use std::process::ExitCode;

pub use sparring_commands::{AnyGame, Catalog};
use sparring_games::Game;

/// Runs the command that the process's arguments give. `games` may be one game on several boards,
/// named `NAME:SIZE`; the first is the default.
pub fn main<G: Game>(games: impl IntoIterator<Item = G>) -> ExitCode {
    main_with(&sparring_commands::OwnGames(games.into_iter().map(AnyGame::new).collect()))
}

pub fn main_with(catalog: &dyn Catalog) -> ExitCode {
    #[cfg(feature = "libtorch")]
    use_libtorch();
    sparring_commands::main(catalog)
}

/// Lets a `Machine` use GPUs, in a program that trains without calling [`main`].
#[cfg(feature = "libtorch")]
pub fn use_libtorch() {
    sparring_training::libtorch::install(&sparring_model::Libtorch);
}
