use anyhow::Result;
use serde_json::json;
use sparring_games::{Game, GameSpec, perft, with_game};

use crate::console::Output;

#[derive(clap::Args)]
pub struct Arguments {
    game: GameSpec,
    /// The position; it also gives the board size [default: the start]
    #[arg(long)]
    fen: Option<String>,
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1000))]
    depth: u16,
}

pub fn run(arguments: &Arguments) -> Result<Output> {
    let Arguments { game: spec, fen, depth } = arguments;
    let spec = fen.as_ref().map_or(Ok(*spec), |fen| spec.sized_for(fen))?;
    let nodes = with_game!(spec, game => {
        let state = fen.as_ref().map_or_else(|| Ok(game.start()), |fen| game.parse_fen(fen))?;
        perft(&game, &state, (*depth).into())
    });
    Ok(Output::new(
        nodes.to_string(),
        json!({ "game": spec.to_string(), "depth": depth, "nodes": nodes }),
    ))
}
