//! Answers the page with the engine, inside the browser.

use anyhow::{Context, Result};
use sparring_formats::book::{Book, BookText};
use sparring_formats::text;
use sparring_games::{Game, GameLine, random, with_game};
use sparring_onnx::Export;
use sparring_search::{Analysis, Level, Parameters, Plan};

use crate::BOOK_FILE;
use crate::engine::Engine;
use crate::web::{Page, Task, refusal};

const MEMORY_BYTES: usize = 32 << 20;

/// Answers one request, which is JSON, or else the line `book` and then the file of one. A reply with an `error`
/// field says why it could not.
pub type Responder = Box<dyn FnMut(&[u8]) -> String>;

/// Answers with the network in the bytes of an export.
pub fn responder(file: &[u8]) -> Result<Responder> {
    let export = Export::parse(file)?;
    with_game!(export.game.parse()?, game => {
        let mut engine = Engine::new(&game, &export, 1, MEMORY_BYTES)?;
        let mut page = Page::new(&game);
        let mut book = Book::default();
        Ok(Box::new(move |request| match request.strip_prefix(b"book\n") {
            Some(file) => match read_book(&game, file) {
                Ok(read) => {
                    book = read;
                    "{}".into()
                }
                Err(error) => refusal(&error),
            },
            None => page.respond(request, &mut |line, task| {
                think(&mut engine, &book, export.search, line, task)
            }),
        }))
    })
}

/// The page of a player without a book has an empty file in its place.
fn read_book<G: Game>(game: &G, file: &[u8]) -> Result<Book> {
    let text = BookText { name: BOOK_FILE.into(), text: text::read_all(file)? };
    Ok(if file.is_empty() { Book::default() } else { Book::parse(game, &text)? })
}

fn think<G: Game>(
    engine: &mut Engine<G>,
    book: &Book,
    parameters: Parameters,
    line: &GameLine<G>,
    task: Task,
) -> Result<Analysis<G>> {
    // Each search starts afresh: a weak opponent must not inherit the tree of a hint.
    engine.follow(line.clone());
    engine.forget();
    let (level, simulations, random) = match task {
        Task::Move(level, seed) => {
            let mut random = random::stream(seed, "search", &[]);
            let book = |game: &G, position: &G::State| book.choose(game, position, &mut random);
            let strength = level.unwrap_or(Level::TOP);
            let search = &mut engine.search;
            (level, strength.prepare(search, Level::SIMULATIONS, Vec::new(), book), random)
        }
        Task::Evaluate(simulations) => (None, simulations, random::stream(0, "search", &[])),
    };
    engine.begin(Plan::play(simulations), parameters, random);
    while !engine.deepen()? {}
    let choice = engine.choose(level).context("search found no move")?;
    Ok(Analysis::of(&engine.search, choice))
}
