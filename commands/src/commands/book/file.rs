//! The file of a book that is being built. Rows are only ever added, so what a user has edited stays.

use std::path::Path;

use anyhow::Result;
use sparring_formats::book::{Book, BookText};
use sparring_formats::text;
use sparring_games::Game;
use sparring_storage::Destination;

use super::study::Entry;

const HEADER: &str = "game\tfen\tbest_moves\tvalue";

pub struct BookFile {
    pub book: Book,
    text: String,
    is_saved: bool,
    destination: Destination,
}

impl BookFile {
    pub fn open<G: Game>(game: &G, path: &Path) -> Result<Self> {
        let mut earlier = None;
        let destination = Destination::claim(path, "a book in plain text", |path| {
            let is_book =
                |text: &String| text.trim_start_matches('\u{feff}').lines().next() == Some(HEADER);
            earlier = std::fs::read_to_string(path).ok().filter(is_book);
            earlier.is_some()
        })?;
        let mut text = earlier.unwrap_or(HEADER.into());
        let has_rows = text.trim_end().lines().count() > 1;
        let book = if has_rows {
            let name = path.display().to_string();
            Book::parse(game, &BookText { name, text: text::read_all(text.as_bytes())? })?
        } else {
            Book::default()
        };
        if !text.ends_with('\n') {
            text.push('\n');
        }
        Ok(Self { book, text, is_saved: true, destination })
    }

    pub fn add<G: Game>(&mut self, game: &G, state: &G::State, Entry { moves, result }: &Entry<G>) {
        self.book.add(game, state, moves);
        let moves: Vec<_> = moves.iter().map(|&choice| game.uci(choice)).collect();
        let row = [&game.name(), &game.fen(state), &moves.join(" "), result.unwrap_or_default()];
        self.text += &(row.join("\t") + "\n");
        self.is_saved = false;
    }

    pub fn save(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_saved, true) {
            self.destination.write(self.text.as_bytes())?;
        }
        Ok(())
    }
}
