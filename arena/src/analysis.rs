//! One player's view of one position, for the command line and for Python.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use sparring_games::{Game, GameLine, Side};
use sparring_search::{Analysis, Line, Proof, Search, Stop, Wdl};

use crate::{Agent, Limit, Reply, Turn};

/// Analyses the position at the end of `line`, which must have a move. The agent starts a new search.
pub fn analyse<G: Game>(
    game: &G,
    agent: &mut dyn Agent<G>,
    line: &GameLine<G>,
    limit: Limit,
    seed: u64,
    stop: Stop<'_>,
) -> Result<Analysis<G>> {
    let position = line.position(game);
    answer(game, agent, &Turn::untimed(0, line, &position, limit, seed), stop)
}

/// Has the agent take a `turn` in its only slot, with a new search.
pub fn answer<G: Game>(
    game: &G,
    agent: &mut dyn Agent<G>,
    turn: &Turn<'_, G>,
    stop: Stop<'_>,
) -> Result<Analysis<G>> {
    agent.new_game(0, turn.position);
    let best = ask(agent, turn, stop, &mut |_| {})?;
    Ok(analysis_of(agent, best, game.mover(turn.position)))
}

/// Returns the analysis behind the move that `agent` has just given for `mover`.
pub fn analysis_of<G: Game>(agent: &dyn Agent<G>, best: G::Move, mover: Side) -> Analysis<G> {
    if let Some(search) = agent.search(0) {
        return Analysis::of(search, best);
    }
    let (moves, value) = agent.reported().unzip();
    let moves = moves.filter(|moves| moves.first() == Some(&best)).unwrap_or(vec![best]);
    let seen = value.map(|value| sparring_search::Value::new(mover, value));
    let lines = vec![Line { moves, prior: 1.0, visits: 0, value: seen, proof: None }];
    Analysis { best, lines, value, proof: None }
}

pub fn to_json<G: Game>(game: &G, state: &G::State, analysis: &Analysis<G>) -> Value {
    let Analysis { best, lines, value, proof } = analysis;
    let moves: Vec<_> = lines.iter().map(|line| line_json(game, state, line)).collect();
    let mut json = json!({ "fen": game.fen(state), "best_move": game.uci(*best), "moves": moves });
    if value.is_some() {
        add_wdl(&mut json, *value);
        json["proof"] = proof_json(*proof, game.mover(state));
    }
    json
}

/// Waits for an agent's move in its only slot, showing `watch` a search of ours as it goes. If stopped,
/// gives the best so far.
pub fn ask<G: Game>(
    agent: &mut dyn Agent<G>,
    turn: &Turn<'_, G>,
    stop: Stop<'_>,
    watch: &mut dyn FnMut(&Search<G>),
) -> Result<G::Move> {
    loop {
        match agent.think(turn, watch)? {
            Reply::Move(choice) => return Ok(choice),
            Reply::Forfeit(forfeit) => bail!("the engine {}", forfeit.0),
            Reply::Thinking => agent.flush()?,
        }
        if stop() {
            let so_far = agent.search(0).and_then(|search| search.best_move());
            return so_far.ok_or_else(|| anyhow::anyhow!("stopped before there was a move"));
        }
    }
}

pub fn proved_result(proof: Proof, mover: Side) -> &'static str {
    proof.winner.map_or("draw", |winner| if winner == mover { "win" } else { "loss" })
}

fn proof_json(proof: Option<Proof>, mover: Side) -> Value {
    json!(proof.map(|proof| {
        let Proof { margin, exact, plies, .. } = proof;
        json!({ "result": proved_result(proof, mover), "margin": margin, "exact": exact, "plies": plies })
    }))
}

fn add_wdl(json: &mut Value, seen: Option<Wdl>) {
    for (index, name) in ["win", "draw", "loss", "margin"].into_iter().enumerate() {
        json[name] = json!(seen.map(|seen| seen.to_array()[index]));
    }
}

fn line_json<G: Game>(game: &G, state: &G::State, line: &Line<G::Move>) -> Value {
    let mover = game.mover(state);
    let moves: Vec<_> = line.moves.iter().map(|&choice| game.uci(choice)).collect();
    let mut fields = json!({
        "move": moves[0], "san": game.san(state, line.moves[0]), "visits": line.visits,
        "policy": line.prior, "proof": proof_json(line.proof, mover), "line": moves,
    });
    add_wdl(&mut fields, line.value.map(|value| value.seen_by(mover)));
    fields
}
