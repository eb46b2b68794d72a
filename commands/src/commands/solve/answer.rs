//! What `solve` prints.

use indicatif::HumanCount;
use serde_json::{Value, json};
use sparring_arena::analysis::proved_result;
use sparring_games::solver::Prove;
use sparring_games::{Game, Proof, Side};

use crate::console::{self, Output};

pub struct Answer<G: Game> {
    pub proof: Option<Proof>,
    pub line: Vec<G::Move>,
    pub moves: Option<Vec<(G::Move, Option<Proof>)>>,
    /// The nodes and the seconds count until the outcome was known.
    pub nodes: u64,
    pub seconds: f64,
}

impl<G: Game> Answer<G> {
    pub fn output(&self, game: &G, state: &G::State) -> Output {
        let mover = game.mover(state);
        let parts = game.prover().parts(state);
        let mut text = format!("{}\n\n", game.diagram(state));
        if parts.len() > 1 || parts.iter().any(|part| part.value.is_some()) {
            let mut rows = vec![
                ["group at", "stones", "value, with White as Left"].map(String::from).to_vec(),
            ];
            rows.extend(parts.iter().map(|part| {
                let value = part.value.clone().unwrap_or("too large to write".into());
                vec![part.squares[0].clone(), part.squares.len().to_string(), value]
            }));
            text += &(console::table(&rows, true) + "\n");
        }
        text += &self.verdict(mover);
        let mut after = state.clone();
        let line = self.line.iter().map(|&choice| {
            let san = game.san(&after, choice);
            game.play(&mut after, choice);
            san
        });
        let line: Vec<_> = line.collect();
        if let Some(best) = line.first() {
            text += &format!("Best move: {best}\nLine: {}\n", line.join(" "));
        }
        let line: Vec<_> = self.line.iter().map(|&choice| game.uci(choice)).collect();
        let mut json = console::joined(
            proof_json(self.proof, mover),
            json!({
                "game": game.name(), "fen": game.fen(state), "best_move": line.first(), "line": line,
                "nodes": self.nodes, "seconds": self.seconds, "groups": parts,
            }),
        );
        if let Some(moves) = &self.moves {
            let with =
                |result| moves.iter().filter(move |(_, proof)| outcome(*proof, mover) == result);
            for (result, title) in
                [("win", "Winning"), ("draw", "Drawing"), ("unknown", "Unsolved")]
            {
                let names: Vec<_> =
                    with(result).map(|&(choice, _)| game.san(state, choice)).collect();
                if !names.is_empty() {
                    text += &format!("{title} moves: {}\n", names.join(" "));
                }
            }
            json["winning_moves"] = with("win").map(|&(choice, _)| game.uci(choice)).collect();
            let entry = |&(choice, proof)| {
                console::joined(json!({ "move": game.uci(choice) }), proof_json(proof, mover))
            };
            json["moves"] = moves.iter().map(entry).collect();
        }
        text += &format!("{} nodes in {:.3} s", HumanCount(self.nodes), self.seconds);
        Output::new(text, json)
    }

    fn verdict(&self, mover: Side) -> String {
        let Some(Proof { winner, margin, exact, .. }) = self.proof else {
            return format!("{mover} is to move, and the outcome is unknown.\n");
        };
        let result =
            winner.map_or("draws", |winner| if winner == mover { "wins" } else { "loses" });
        match (margin, exact) {
            (0, _) => format!("{mover}, to move, {result}.\n"),
            (_, true) => format!("{mover}, to move, {result} by {margin}.\n"),
            (_, false) => format!("{mover}, to move, {result} by {margin} or more.\n"),
        }
    }
}

fn outcome(proof: Option<Proof>, mover: Side) -> &'static str {
    proof.map_or("unknown", |proof| proved_result(proof, mover))
}

fn proof_json(proof: Option<Proof>, mover: Side) -> Value {
    let margin = proof.filter(|proof| proof.exact).map(|proof| proof.margin);
    json!({ "outcome": outcome(proof, mover), "margin": margin })
}
