//! Answers the page with the engine, inside the browser.

use anyhow::{Context, Result};
use sparring_games::{Game, GameLine, random, with_game};
use sparring_onnx::Export;
use sparring_search::{Analysis, Level, Parameters, Plan};

use crate::engine::Engine;
use crate::web::{Page, Task};

const MEMORY_BYTES: usize = 32 << 20;

/// Answers one request. A reply with an `error` field says why it could not.
pub type Responder = Box<dyn FnMut(&[u8]) -> String>;

/// Answers with the network in the bytes of an export.
pub fn responder(file: &[u8]) -> Result<Responder> {
    let export = Export::parse(file)?;
    with_game!(export.game.parse()?, game => {
        let mut engine = Engine::new(&game, &export, 1, MEMORY_BYTES)?;
        let mut page = Page::new(&game);
        Ok(Box::new(move |request| {
            page.respond(request, &mut |line, task| think(&mut engine, export.search, line, task))
        }))
    })
}

fn think<G: Game>(
    engine: &mut Engine<G>,
    parameters: Parameters,
    line: &GameLine<G>,
    task: Task,
) -> Result<Analysis<G>> {
    // Each search starts afresh: a weak opponent must not inherit the tree of a hint.
    engine.follow(line.clone());
    engine.forget();
    let (level, simulations, seed) = match task {
        Task::Move(level, seed) => {
            let most = level.unwrap_or(Level::TOP).most_simulations(&engine.game);
            (level, most.min(Level::SIMULATIONS), seed)
        }
        Task::Evaluate(simulations) => (None, simulations, 0),
    };
    let random = random::stream(seed, "search", &[]);
    engine.begin(Plan::play(simulations), parameters, random, Vec::new());
    while !engine.deepen()? {}
    let choice = engine.choose(level).context("search found no move")?;
    Ok(Analysis::of(&engine.search, choice))
}
