use std::time::Duration;

use sparring_games::Game;
use sparring_search::{Proof, Search};

use super::go::depth_of;
use super::options::Options;

/// Only this many lines are extended to the end of their proofs, since each takes a few milliseconds.
const LINES_COMPLETED: usize = 3;

/// The `info` lines for a search so far, best line first.
pub fn lines<G: Game>(
    game: &G,
    search: &Search<G>,
    options: &Options,
    elapsed: Duration,
) -> Vec<String> {
    let mover = search.mover();
    let nodes = search.simulations();
    let speed = (f64::from(nodes) / elapsed.as_secs_f64().max(1e-3)) as u64;
    let numbered = (1..).zip(search.lines().into_iter().take(options.lines_shown()));
    let described = numbered.map(|(rank, mut line)| {
        if rank <= LINES_COMPLETED {
            search.complete(&mut line);
        }
        let wdl = line.value.unwrap_or(search.value()).seen_by(mover);
        let score = match line.proof {
            Some(Proof { winner: Some(winner), plies, .. }) => {
                let sign = if winner == mover { "" } else { "-" };
                format!("mate {sign}{}", plies.div_ceil(2))
            }
            _ => format!("cp {}", wdl.centipawns()),
        };
        let [win, draw, loss] = wdl.permille();
        let chances = if options.show_wdl { format!(" wdl {win} {draw} {loss}") } else { String::new() };
        let moves: Vec<_> = line.moves.iter().map(|&choice| options.write_move(game, choice)).collect();
        format!(
            "info depth {} seldepth {} multipv {rank} score {score}{chances} nodes {nodes} nps {speed} time {} pv {}",
            depth_of(nodes),
            moves.len(),
            elapsed.as_millis(),
            moves.join(" ")
        )
    });
    described.collect()
}
