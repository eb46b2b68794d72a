//! Plays an exported network of one of Sparring's own games over UCI.

use std::process::ExitCode;

use sparring_player::{main_with, uci};

fn main() -> ExitCode {
    main_with(|network, input, seed| {
        uci::serve(&network.try_into()?, input, &mut std::io::stdout(), seed)
    })
}
