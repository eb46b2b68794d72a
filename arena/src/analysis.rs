//! One player's view of one position, for the command line and for Python.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use sparring_games::files::book::Opening;
use sparring_games::{Game, Side};
use sparring_search::{Line, Proof, Wdl};

use crate::{Agent, Limit, Reply, Stop, Turn};

pub struct Analysis<G: Game> {
    pub best: G::Move,
    /// The best first. A player without a search of ours has only its move.
    pub lines: Vec<Line<G::Move>>,
    /// For the mover, from a search of ours.
    pub value: Option<Wdl>,
    pub proof: Option<Proof>,
}

impl<G: Game> Analysis<G> {
    /// Of the position where `line` ends, which has a move. The agent forgets its earlier search.
    pub fn new(
        game: &G,
        agent: &mut dyn Agent<G>,
        line: &Opening<G>,
        limit: Limit,
        stop: Stop<'_>,
    ) -> Result<Self> {
        let position = line.position(game);
        agent.new_game(0, &position);
        let best = ask(game, agent, line, limit, stop)?;
        let unsearched =
            || vec![Line { moves: vec![best], prior: 1.0, visits: 0, value: None, proof: None }];
        let search = agent.search(0);
        Ok(Self {
            best,
            lines: search.map_or_else(unsearched, |search| search.lines()),
            value: search.map(|search| search.value().seen_by(game.mover(&position))),
            proof: search.and_then(|search| search.proof()),
        })
    }

    pub fn to_json(&self, game: &G, state: &G::State) -> Value {
        let moves: Vec<_> = self.lines.iter().map(|line| line_json(game, state, line)).collect();
        let mut json =
            json!({ "fen": game.fen(state), "best_move": game.uci(self.best), "moves": moves });
        if self.value.is_some() {
            add_wdl(&mut json, self.value);
            json["proof"] = proof_json(self.proof, game.mover(state));
        }
        json
    }
}

/// Waits for an agent's move in its only slot. If stopped, gives the best so far.
pub fn ask<G: Game>(
    game: &G,
    agent: &mut dyn Agent<G>,
    line: &Opening<G>,
    limit: Limit,
    stop: Stop<'_>,
) -> Result<G::Move> {
    let position = line.position(game);
    let turn = Turn::untimed(0, line, &position, limit, std::process::id().into());
    loop {
        match agent.think(&turn)? {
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
