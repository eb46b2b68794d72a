use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;
use sparring_errors::refuse;
use sparring_games::Game;
use sparring_records::{StoredGames, Totals, write_npz, write_pgn};

use crate::console::{self, Output};
use crate::options::extension;
use crate::{Catalog, signals};

const STEPS: u64 = 1000;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder, or the output of `import`
    run: PathBuf,
    /// Only the newest games [default: all that the run has kept]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    last: Option<u64>,
    /// PGN with search's values, or NumPy arrays of planes and targets
    #[arg(long, value_name = "FILE.pgn|FILE.npz")]
    out: PathBuf,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let Arguments { run, last, out } = arguments;
    let games = StoredGames::open(run, *last)?;
    let Totals { games, positions } =
        catalog.find(&games.game)?.commands().write_games(games, out)?;
    Ok(Output::new(
        format!("Wrote {}: {games} games, with targets for {positions} positions", out.display()),
        json!({ "games": games, "positions": positions, "out": out.to_string_lossy() }),
    ))
}

pub fn write<G: Game>(game: &G, games: StoredGames, out: &Path) -> Result<Totals> {
    let stop = signals::watch()?;
    let go_on = || {
        ensure!(!stop(), "stopped; {} was not written", out.display());
        Ok(())
    };
    match &*extension(out) {
        "npz" => {
            let bar = console::progress_bar(STEPS, "{bar:30} {percent}%");
            write_npz(game, games, out, &|done| {
                bar.set_position((done * STEPS as f64) as u64);
                go_on()
            })
        }
        "pgn" => {
            let bar = console::progress_bar(u64::MAX, "{human_pos} games");
            write_pgn(game, games, out, &|| {
                bar.inc(1);
                go_on()
            })
        }
        _ => refuse!(
            "--out {}: the name ends in .pgn or .npz, which gives the format",
            out.display()
        ),
    }
}
