//! `solve --positions`: a table of solved positions, as `puzzles` reads it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::json;
use sparring_arena::analysis::proved_result;
use sparring_errors::{bad_input, refuse};
use sparring_games::Game;
use sparring_search::Stop;
use sparring_solver::{SolvedPosition, random_position};
use sparring_storage::Destination;
use sparring_training::thread_pool;

use crate::console::{self, Output};

const HEADER: &str = "game\tfen\tbest_moves\tvalue\tlegal_moves\tply\n";
const GAMES_PER_THREAD: u64 = 8;
/// After so many games in a row without a new position, a small board is taken to have no more.
const MOST_FRUITLESS_GAMES: u64 = 1000;

/// Writes `count` solved positions, or as many as it has when it is stopped.
pub fn write<G: Game>(
    game: &G,
    count: usize,
    out: &Path,
    seed: u64,
    threads: usize,
    stop: Stop<'_>,
) -> Result<Output> {
    if out.exists() {
        refuse!("{} exists already; give a new name", out.display());
    }
    let mut destination = Destination::claim(out, "empty", |_| false)?;
    let mut draft = destination.draft()?;
    let pool = thread_pool(threads)?;
    draft.write(HEADER.as_bytes())?;
    let bar = console::progress_bar(count as u64, "{bar:30} {pos}/{len}  {eta} left");
    let mut seen = HashSet::new();
    let mut games = 0;
    let mut fruitless = 0;
    while seen.len() < count && fruitless < MOST_FRUITLESS_GAMES && !stop() {
        let indices = games..games + GAMES_PER_THREAD * threads as u64;
        games = indices.end;
        let solve = |index| random_position(game, seed, index);
        for solved in pool.install(|| indices.into_par_iter().map(solve).collect::<Vec<_>>()) {
            fruitless += 1;
            if let Some(solved) = solved
                && seen.len() < count
                && seen.insert(game.canonical(&solved.state).0)
            {
                draft.write(row(game, &solved).as_bytes())?;
                fruitless = 0;
            }
        }
        bar.set_position(seen.len() as u64);
    }
    let written = seen.len();
    if written > 0 {
        destination.commit(draft)?;
    }
    let failure = (written < count).then(|| {
        let cause = if stop() {
            "stopped"
        } else {
            "random play gives no more positions with a wrong move"
        };
        bad_input!("{cause} after {written} of {count} positions").into()
    });
    let text = format!("{written} positions written to {}", out.display());
    Ok(Output { text, json: json!({ "positions": written, "games": games }), failure })
}

fn row<G: Game>(game: &G, solved: &SolvedPosition<G>) -> String {
    let SolvedPosition { state, ply, best_moves, proof, .. } = solved;
    let best_moves: Vec<_> = best_moves.iter().map(|&choice| game.uci(choice)).collect();
    let value = proved_result(*proof, game.mover(state));
    let name = game.name();
    let fen = game.fen(state);
    let legal = game.moves(state).len();
    format!("{name}\t{fen}\t{}\t{value}\t{legal}\t{ply}\n", best_moves.join(" "))
}
