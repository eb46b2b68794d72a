//! What the web page asks of the rules and the search, as JSON. The page sends the whole game with
//! each request, so undo and restart need nothing here.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use sparring_games::{Game, Side, random, with_game};
use sparring_search::{Parameters, Plan};

use crate::Network;
use crate::engine::Engine;
use crate::skill::Skill;

const MEMORY_BYTES: usize = 32 << 20;
const MOST_SIMULATIONS: u32 = 800;

#[derive(Deserialize)]
struct Request {
    fen: Option<String>,
    moves: Vec<String>,
    /// With a skill level the reply is a move and an evaluation; without, the position.
    skill: Option<u32>,
    #[serde(default)]
    seed: u64,
}

/// Answers one request. A reply with an `error` field says why it could not.
pub type Responder = Box<dyn FnMut(&[u8]) -> String>;

pub fn responder(network: &Network) -> Responder {
    with_game!(network.game(), game => {
        let mut engine = Engine::new(&game, &network.onnx, 1, MEMORY_BYTES);
        Box::new(move |request| {
            let reply = match &mut engine {
                Ok(engine) => respond(engine, request).map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            reply.unwrap_or_else(|error| json!({ "error": error })).to_string()
        })
    })
}

fn respond<G: Game>(engine: &mut Engine<G>, request: &[u8]) -> Result<Value> {
    let Request { fen, moves, skill, seed } = serde_json::from_slice(request)?;
    let line =
        engine.parse_line(fen.as_deref(), &moves.iter().map(String::as_str).collect::<Vec<_>>())?;
    let game = engine.game.clone();
    let Some(skill) = skill.map(Skill) else {
        let (mut state, mut history) = (line.start, Vec::new());
        for choice in line.moves {
            history.push(json!({ "side": game.mover(&state), "san": game.san(&state, choice) }));
            game.play(&mut state, choice);
        }
        let outcome = game.ending(&state);
        let legal: Vec<_> = game
            .moves(&state)
            .into_iter()
            .filter(|_| outcome.is_none())
            .map(|m| game.uci(m))
            .collect();
        return Ok(json!({
            "game": game.name(), "board": game.diagram(&state), "legal": legal, "history": history, "outcome": outcome,
        }));
    };
    // Each search starts afresh: a weak opponent must not inherit the tree of a hint.
    engine.follow(line);
    engine.search.forget();
    let plan = Plan::play(skill.most_simulations().min(MOST_SIMULATIONS));
    engine.begin(plan, Parameters::PLAY, random::stream(seed, "search", &[]), Vec::new());
    while !engine.deepen()? {}
    let choice = skill.choose(&mut engine.search, &mut random::stream(seed, "skill", &[]));
    let white = engine.search.value().seen_by(Side::White);
    Ok(
        json!({ "move": choice.map(|choice| game.uci(choice)), "white": white.win + white.draw / 2.0, "margin": white.margin }),
    )
}
