use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use sparring_checkpoints::shipped_book;
use sparring_errors::BadInput;
use sparring_formats::book::{Book, BookText};
use sparring_games::Game;
use sparring_search::lock;

/// Which opening book a player has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BookChoice {
    /// A shipped player has its own, and any other has none.
    #[default]
    Shipped,
    None,
    File(PathBuf),
}

impl BookChoice {
    /// `text` is `none`, or the path of a file.
    pub fn named(text: &str) -> Self {
        if text.eq_ignore_ascii_case("none") { Self::None } else { Self::File(text.into()) }
    }

    /// Reads the book for the checkpoint that a user calls `source`.
    pub fn read(&self, source: &str) -> Result<Option<BookText>> {
        match self {
            Self::Shipped => shipped_book(source),
            Self::None => Ok(None),
            Self::File(path) => Ok(Some(BookText::read(path)?)),
        }
    }
}

/// A player's book, which all its agents share.
pub struct PlayerBook {
    pub text: BookText,
    /// Whether the book came with the network. It is then left out on another board, and not refused.
    pub is_shipped: bool,
    /// The book as each game, by its name, has parsed it.
    parsed: Mutex<HashMap<String, Arc<Book>>>,
}

impl PlayerBook {
    pub fn new(text: BookText, is_shipped: bool) -> Self {
        Self { text, is_shipped, parsed: Mutex::default() }
    }

    pub fn of_game<G: Game>(&self, game: &G) -> Result<Arc<Book>, BadInput> {
        let mut parsed = lock(&self.parsed);
        if let Some(book) = parsed.get(&game.name()) {
            return Ok(book.clone());
        }
        let book = Arc::new(Book::parse(game, &self.text)?);
        parsed.insert(game.name(), book.clone());
        Ok(book)
    }
}
