//! What the web page asks of the rules and the search, as JSON. The page sends the whole game with
//! each request, so undo and restart need nothing here.

mod page;

use anyhow::{Context, Result};
use sparring_games::files::book::Opening;
use sparring_games::{Game, random, with_game};
use sparring_search::{Analysis, Level, Parameters, Plan};

#[doc(hidden)]
pub use self::page::{Page, Task};
use crate::Network;
use crate::engine::Engine;

const MEMORY_BYTES: usize = 32 << 20;

/// Answers one request. A reply with an `error` field says why it could not.
pub type Responder = Box<dyn FnMut(&[u8]) -> String>;

pub fn responder(network: &Network) -> Responder {
    with_game!(network.game(), game => {
        let (mut engine, mut page) = (Engine::new(&game, &network.onnx, 1, MEMORY_BYTES), Page::new(&game));
        Box::new(move |request| {
            page.respond(request, &mut |line, task| match &mut engine {
                Ok(engine) => think(engine, line, task),
                Err(error) => anyhow::bail!("{error}"),
            })
        })
    })
}

fn think<G: Game>(engine: &mut Engine<G>, line: &Opening<G>, task: Task) -> Result<Analysis<G>> {
    // Each search starts afresh: a weak opponent must not inherit the tree of a hint.
    engine.follow(line.clone());
    engine.search.forget();
    let (level, simulations, seed) = match task {
        Task::Move(level, seed) => {
            let most = level.unwrap_or(Level::TOP).most_simulations(&engine.game);
            (level, most.min(Level::SIMULATIONS), seed)
        }
        Task::Evaluate(simulations) => (None, simulations, 0),
    };
    let random = random::stream(seed, "search", &[]);
    engine.begin(Plan::play(simulations), Parameters::PLAY, random, Vec::new());
    while !engine.deepen()? {}
    let choice = engine.choose(level).context("search found no move")?;
    Ok(Analysis::of(&engine.search, choice))
}
