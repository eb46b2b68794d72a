use std::path::PathBuf;

use anyhow::Result;
use sparring_checkpoints::shipped_book;
use sparring_formats::book::BookText;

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
