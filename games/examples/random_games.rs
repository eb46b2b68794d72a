//! Prints random games for other programs to check: `random_games GAME COUNT`.
//!
//! Each position is a line of tab-separated FEN, legal moves, and the move played or the result.

use std::error::Error;
use std::io::{BufWriter, Write};

use rand::seq::IndexedRandom;
use sparring_games::{Game, GameSpec, random, with_game};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, spec, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: random_games GAME COUNT".into());
    };
    with_game!(spec.parse::<GameSpec>()?, game => print_games(&game, count.parse()?))
}

fn print_games<G: Game>(game: &G, count: u64) -> Result<(), Box<dyn Error>> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    for index in 0..count {
        let random = &mut random::stream(0, "example", &[index]);
        let mut state = game.start();
        let mut played = Vec::new();
        loop {
            let moves = game.moves(&state);
            let listed: Vec<_> = moves.iter().map(|&choice| game.uci(choice)).collect();
            write!(out, "{}\t{}\t", game.fen(&state), listed.join(" "))?;
            if let Some(outcome) = game.outcome(&state, &moves) {
                writeln!(out, "{}", outcome.pgn())?;
                break;
            }
            // Every fourth game prefers to repeat its moves, or no draw would ever come up.
            let echo = played.len().checked_sub(4).map(|earlier| played[earlier]);
            let undo = played.len().checked_sub(2).map(|last| game.uci(played[last]));
            let undo = undo.and_then(|uci| {
                game.parse_move(&state, &format!("{}{}", &uci[2..], &uci[..2])).ok()
            });
            let repeat =
                undo.or(echo).filter(|m| index % 4 == 0 && played.len() > 30 && moves.contains(m));
            let choice = repeat.or(moves.choose(random).copied()).ok_or("no move")?;
            writeln!(out, "{}", game.uci(choice))?;
            game.play(&mut state, choice);
            played.push(choice);
        }
    }
    Ok(out.flush()?)
}
