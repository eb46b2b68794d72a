//! Trains the move ordering of Clobber's solver on positions from random play, starting from the
//! weights that are built in.
//!
//! `cargo run --release --example learn_ordering games/src/clobber/ordering.bin`

use std::error::Error;

use rand::Rng;
use sparring_games::solver::{self, Attempt, Prove, Table};
use sparring_games::{Clobber, Game, learned_ordering, random};

const GAMES: [&str; 8] = [
    "clobber:10x10",
    "clobber:5x6",
    "clobber:10x10",
    "cannibal:5x6",
    "clobber:10x10",
    "clobber:8x8",
    "clobber:10x10",
    "clobber:6x6",
];
const POSITIONS: u64 = 4000;
/// The solver's node budget for each position.
const MOST_NODES: u64 = 10_000;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("name the file to write")?;
    for (index, name) in (0..POSITIONS).zip(GAMES.iter().cycle()) {
        let game = Clobber::<2>::new(name.parse()?);
        let mut state = game.start();
        let random = &mut random::stream(0, "ordering", &[index]);
        let size = random.random_range(1..2 * MOST_NODES);
        while game.prover().proof_size(&state) > Some(size)
            && !random::play_random_moves(&game, &mut state, 1, random).is_empty()
        {}
        let mut table = Table::default();
        table.reserve(MOST_NODES, usize::MAX);
        let mut attempt = Attempt::new(&table, MOST_NODES);
        attempt.learns = true;
        solver::prove(&game, &state, &mut attempt);
    }
    Ok(std::fs::write(path, learned_ordering())?)
}
