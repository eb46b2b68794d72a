mod board;
mod clocks;
mod file;
mod record;
mod screen;
mod session;
mod web;

use std::path::PathBuf;

use anyhow::Result;
use sparring_arena::{Limit, Player, PlayerSpec, Role, megabytes, time_control};
use sparring_errors::refuse;
use sparring_games::{Game, Side};
use sparring_search::Level;

use self::clocks::Clocks;
use self::file::GameFile;
use self::record::Record;
use self::session::Session;
use crate::catalog::Catalog;
use crate::console::Output;
use crate::options::{MachineOptions, side_parser};
use crate::players::{self, game_for, game_of_entry, replay};
use crate::positions;

/// A player without a level or a limit searches this many simulations.
const SIMULATIONS: u32 = 800;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    player: PlayerSpec,
    /// From 1, a first-time player, to 10, full strength
    #[arg(long, value_name = "N")]
    level: Option<Level>,
    /// [default: what the network was trained on]
    #[arg(long)]
    game: Option<String>,
    /// Start from this position, or from a random layout
    #[arg(long, alias = "start", value_name = "FEN|random")]
    fen: Option<String>,
    /// The side that you play [default: white]
    #[arg(long, value_parser = side_parser(), ignore_case = true)]
    side: Option<Side>,
    /// Clocks for both sides, such as 300+2 or 30m [default: the player's tc, or none]
    #[arg(long, value_name = "SECONDS+INCREMENT", value_parser = time_control)]
    tc: Option<Limit>,
    /// The most memory that the player's search takes [default: 1600]
    #[arg(long, value_name = "MB", value_parser = megabytes)]
    memory: Option<u32>,
    /// Keep a player that thinks by time from thinking during your moves
    #[arg(long)]
    no_ponder: bool,
    /// Write the game to this new file [default: the next number in runs/games]
    #[arg(long, value_name = "FILE")]
    pgn: Option<PathBuf>,
    /// Go on with a game [default: the newest in runs/games]
    #[arg(long, value_name = "FILE", num_args = 0..=1, conflicts_with_all = ["fen", "tc", "pgn"])]
    resume: Option<Option<PathBuf>>,
    /// Play in the browser, on a page that only this machine can reach
    #[arg(long, conflicts_with_all = ["tc", "pgn", "resume"])]
    web: bool,
    /// The page's port [default: any free one]
    #[arg(long, value_name = "N", requires = "web")]
    port: Option<u16>,
    #[command(flatten)]
    machine: MachineOptions,
}

impl Arguments {
    fn resumed(&self) -> Result<Option<PathBuf>> {
        self.resume.clone().map(|path| path.map_or_else(file::newest, Ok)).transpose()
    }
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments, json: bool) -> Result<Output> {
    let Arguments { player: spec, game, fen, level, web, machine, .. } = arguments;
    if *web && !catalog.has_web_page() {
        refuse!("the web page only shows Sparring's own games; play in the terminal");
    }
    let resumed = arguments.resumed()?.map(|path| file::last_game(&path)).transpose()?;
    let control = arguments.tc.or(resumed.as_ref().and_then(record::control));
    let was_levelled = resumed.as_ref().is_some_and(|entry| entry.tag("Level").is_some());
    let has_level = level.is_some() || *web || was_levelled;
    let default = Limit::Count(if has_level { Level::SIMULATIONS } else { SIMULATIONS });
    let default = control.unwrap_or(default);
    let mut player = players::load(spec, Role::Partner, &machine.resolve()?, default)?;
    let game = match &resumed {
        Some(entry) => game_of_entry(catalog, &player, game.as_deref(), entry)?,
        None => game_for(catalog, &player, game.as_deref(), fen.as_deref())?,
    };
    if level.is_some() && !player.has_own_search() {
        refuse!("--level is for a network or mcts");
    }
    if let Some(megabytes) = arguments.memory {
        if !player.has_own_search() {
            refuse!("--memory is for a network or mcts");
        }
        player.memory_bytes = (megabytes as usize) << 20;
    }
    player.limit = spec.limit.or(control).unwrap_or(player.limit);
    player.level = level.or(player.level);
    game.commands().play(&player, arguments, json)
}

pub fn play<G: Game>(
    game: &G,
    player: &Player,
    arguments: &Arguments,
    json: bool,
) -> Result<Output> {
    let (mut record, file) = match arguments.resumed()? {
        Some(path) => {
            // The game is read again under the lock, in case it has gone on since.
            let file = GameFile::resuming(&path)?;
            let entry = file::last_game(&path)?;
            let line = replay(game, &entry, arguments.game.is_some());
            let record = line.and_then(|line| Record::resume(game, &entry, line));
            (record.map_err(|error| error.at(path.display()))?, file)
        }
        None => {
            let start = positions::start(game, arguments.fen.as_deref())?;
            if arguments.web {
                return web::serve(game, player, arguments, &start, json);
            }
            let clocks = Clocks::new(arguments.tc.unwrap_or(player.limit));
            (Record::new(start, clocks), GameFile::new(arguments.pgn.as_deref())?)
        }
    };
    record.seat(arguments.side.unwrap_or(record.human), &player.name);
    record.level = player.level.or(record.level).filter(|_| player.has_own_search());
    Session::new(game, player, record, file, !arguments.no_ponder, json)?.play()
}
