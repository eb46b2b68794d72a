//! The shipped players. They are part of the program, so that an installed one has them too.

use std::path::Path;

use anyhow::Result;
use sparring_errors::refuse;
use sparring_formats::book::BookText;
use sparring_formats::text;
use sparring_games::GameSpec;

use crate::Checkpoint;

const PLAYERS: [(&str, &[u8]); 6] = [
    ("clobber", include_bytes!("../pretrained/clobber.safetensors")),
    ("clobber:10x10", include_bytes!("../pretrained/clobber-10x10.safetensors")),
    ("cannibal", include_bytes!("../pretrained/cannibal.safetensors")),
    ("san-jego", include_bytes!("../pretrained/san-jego.safetensors")),
    ("san-jego-oppose", include_bytes!("../pretrained/san-jego-oppose.safetensors")),
    ("crazyhouse", include_bytes!("../pretrained/crazyhouse.safetensors")),
];
const BOOKS: [(&str, &[u8]); 2] = [
    ("clobber", include_bytes!("../pretrained/clobber.book.zst")),
    ("clobber:10x10", include_bytes!("../pretrained/clobber-10x10.book.zst")),
];

pub fn shipped_player(game: &str) -> Result<Checkpoint> {
    let source = format!("pretrained:{game}");
    let wanted = game.parse::<GameSpec>().map_err(|error| error.at(&source))?;
    let Some((_, bytes)) = PLAYERS.iter().find(|(name, _)| name.parse() == Ok(wanted)) else {
        refuse!(
            "{source}: players are shipped for {}; each also plays other sizes of board",
            PLAYERS.map(|(name, _)| name).join(", ")
        );
    };
    Checkpoint::parse(bytes, Path::new(&source))
}

/// Returns the opening book of the checkpoint that a user calls `source`, if that is a shipped player with one.
pub fn shipped_book(source: &str) -> Result<Option<BookText>> {
    let game = source.strip_prefix("pretrained:").and_then(|game| game.parse::<GameSpec>().ok());
    let Some((_, bytes)) = BOOKS.iter().find(|(name, _)| name.parse().ok() == game) else {
        return Ok(None);
    };
    Ok(Some(BookText { name: format!("the book of {source}"), text: text::read_all(*bytes)? }))
}
