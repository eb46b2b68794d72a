//! Streams PGN in constant memory, for any game.

mod tidy;
mod write;

use std::io::Read;
use std::ops::ControlFlow::{self, Continue};

use pgn_reader::{RawComment, RawTag, SanPlus, Visitor};

use self::tidy::Splitter;
pub use self::write::write;
#[doc(hidden)]
pub use self::write::{Annotation, first_move_number, roster, write_annotated};
use super::opening::Opening;
use crate::{BadInput, Game, Outcome, Side, bad_input, refuse, uci_variant};

const MAX_PLIES: usize = 5000;
const MAX_TAG_BYTES: usize = 4096;

/// One game's tags and main line, as text.
#[derive(Debug, Default)]
pub struct Entry {
    /// Where the game starts.
    pub line: usize,
    /// The file ends with this game, and no result closes its moves.
    pub cut_off: bool,
    tags: Vec<(String, String)>,
    moves: Vec<String>,
    closing_result: Option<&'static str>,
    problem: Option<BadInput>,
}

impl Entry {
    /// A tag's value, whatever the letter case of its name.
    pub fn tag(&self, name: &str) -> Option<&str> {
        let found = self.tags.iter().find(|(tag, _)| tag.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The result from the tag, or else from the end of the moves.
    pub fn result(&self) -> Option<Outcome> {
        let outcomes = [Outcome::win(Side::White), Outcome::win(Side::Black), Outcome::DRAW];
        let named = |text: &str| {
            let text = text.replace('½', "1/2").replace(['–', '—'], "-").replace(' ', "");
            outcomes.into_iter().find(|outcome| outcome.pgn() == text)
        };
        self.tag("Result").and_then(named).or(self.closing_result.and_then(named))
    }

    /// The Variant tag, if it names another game than `game`.
    pub fn other_variant<G: Game>(&self, game: &G) -> Option<&str> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let uci = uci_variant(&game.name());
        let names = [plain(&game.name()), plain(&uci), String::new()];
        self.tag("Variant").filter(|variant| !names.contains(&plain(variant)))
    }

    /// Whether the text itself is damaged, whatever the rules.
    pub fn is_broken(&self) -> bool {
        self.problem.is_some()
    }

    /// Reads the moves by the rules of `game`.
    pub fn replay<G: Game>(&self, game: &G) -> Result<Opening<G>, BadInput> {
        if let Some(variant) = self.other_variant(game) {
            refuse!("the variant is '{variant}', not {}", game.name());
        }
        if let Some(problem) = &self.problem {
            return Err(problem.clone());
        }
        if self.moves.len() > MAX_PLIES {
            refuse!("the game has more than {MAX_PLIES} plies");
        }
        let start = self.tag("FEN").map_or_else(|| Ok(game.start()), |fen| game.parse_fen(fen))?;
        let mut state = start.clone();
        let mut moves = Vec::with_capacity(self.moves.len());
        for (ply, text) in (1..).zip(&self.moves) {
            let choice = game.parse_move(&state, text).map_err(|e| e.at(format!("ply {ply}")))?;
            game.play(&mut state, choice);
            moves.push(choice);
        }
        Ok(Opening { start, moves })
    }
}

pub struct Reader<'a>(Splitter<'a>);

impl<'a> Reader<'a> {
    pub fn new(source: impl Read + 'a) -> Result<Self, BadInput> {
        Splitter::new(source).map(Self)
    }

    /// Fails only when the stream cannot be read on; a broken game fails in [`Entry::replay`].
    pub fn next_game(&mut self) -> Result<Option<Entry>, BadInput> {
        let Some(tidy) = self.0.next_game()? else { return Ok(None) };
        let cut_off = tidy.last && !tidy.terminated;
        let mut entry = Entry { line: tidy.line, cut_off, ..Entry::default() };
        let text = tidy.text();
        let builder = pgn_reader::Reader::build(text.as_bytes());
        let read =
            builder.set_supported_tag_line_length(MAX_TAG_BYTES).finish().read_game(&mut entry);
        entry.problem = tidy.problem.or(read.err().map(|error| bad_input!("{error}")));
        Ok(Some(entry))
    }
}

impl Visitor for Entry {
    type Tags = ();
    type Movetext = ();
    type Output = ();

    fn begin_tags(&mut self) -> ControlFlow<()> {
        Continue(())
    }

    fn tag(&mut self, (): &mut (), name: &[u8], value: RawTag<'_>) -> ControlFlow<()> {
        let name = String::from_utf8_lossy(name);
        self.tags.push((name.trim().into(), value.decode_utf8_lossy().trim().into()));
        Continue(())
    }

    fn begin_movetext(&mut self, (): ()) -> ControlFlow<()> {
        Continue(())
    }

    fn san(&mut self, (): &mut (), san: SanPlus) -> ControlFlow<()> {
        self.moves.push(san.to_string());
        Continue(())
    }

    /// After tidying, a comment is a move in another notation, or a damaged one.
    fn comment(&mut self, (): &mut (), word: RawComment<'_>) -> ControlFlow<()> {
        self.moves.push(String::from_utf8_lossy(word.as_bytes()).into());
        Continue(())
    }

    fn outcome(&mut self, (): &mut (), outcome: pgn_reader::Outcome) -> ControlFlow<()> {
        self.closing_result = Some(outcome.as_str());
        Continue(())
    }

    fn end_game(&mut self, (): ()) {}
}
