//! Plays an exported network of one of Sparring's own games over UCI.

use std::io::stdout;
use std::process::ExitCode;

use sparring_games::with_game;
use sparring_player::{main_with, uci};

fn main() -> ExitCode {
    main_with(|export, book, input, seed| {
        with_game!(export.game.parse()?, game => {
            uci::serve(&game, &export, book, input, &mut stdout(), seed)
        })
    })
}
