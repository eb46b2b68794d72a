use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};
use sparring_arena::analysis::proved_result;
use sparring_games::Game;
use sparring_games::solver::Prove;
use sparring_search::Stop;
use sparring_solver::{Options, Solver};

/// Most positions of a game like Crazyhouse can never be solved, so it gets the limit of `sparring solve`.
const SECONDS_FOR_MATES: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct Request {
    pub seconds: Option<f64>,
    pub all_moves: bool,
    pub threads: usize,
}

pub fn solve<G: Game>(
    game: &G,
    state: &G::State,
    request: Request,
    stop: Stop<'_>,
) -> Result<Value> {
    let began = Instant::now();
    let mover = game.mover(state);
    let options = Options { threads: request.threads, ..Options::default() };
    let seconds =
        request.seconds.or(game.prover().finds_only_short_wins().then_some(SECONDS_FOR_MATES));
    let watch =
        |_| stop() || seconds.is_some_and(|seconds| began.elapsed().as_secs_f64() >= seconds);
    let mut solver = Solver::new(game, &options, &watch)?;
    let proof = solver.prove(state)?;
    let nodes = solver.search.nodes();
    let line = proof.map(|proof| solver.line(state, proof)).transpose()?.unwrap_or_default();
    let has_moves = request.all_moves && game.ending(state).is_none();
    let moves = if has_moves { solver.prove_moves(state, proof, &line)? } else { Vec::new() };
    let outcome = |proof: Option<_>| proof.map_or("unknown", |proof| proved_result(proof, mover));
    Ok(json!({
        "outcome": outcome(proof),
        "margin": proof.filter(|proof| proof.exact).map(|proof| proof.margin),
        "line": line.into_iter().map(|choice| game.uci(choice)).collect::<Vec<_>>(),
        "moves": moves.into_iter().map(|(choice, proof)| (game.uci(choice), outcome(proof))).collect::<Value>(),
        "nodes": nodes,
    }))
}
