use anyhow::Result;
use serde_json::json;
use sparring_games::{Game, perft};

use crate::catalog::Catalog;
use crate::console::Output;

#[derive(clap::Args)]
pub struct Arguments {
    game: String,
    /// The position; it also gives the board size [default: the start]
    #[arg(long)]
    fen: Option<String>,
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1000))]
    depth: u16,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let Arguments { game, fen, depth } = arguments;
    let mut game = catalog.find(game)?;
    if let Some(fen) = fen {
        game = catalog.sized_for(&game, fen)?;
    }
    let nodes = game.commands().perft(fen.as_deref(), *depth)?;
    Ok(Output::new(
        nodes.to_string(),
        json!({ "game": game.to_string(), "depth": depth, "nodes": nodes }),
    ))
}

pub fn count<G: Game>(game: &G, fen: Option<&str>, depth: u16) -> Result<u64> {
    let state = fen.map_or_else(|| Ok(game.start()), |fen| crate::positions::read(game, fen))?;
    Ok(perft(game, &state, depth.into()))
}
