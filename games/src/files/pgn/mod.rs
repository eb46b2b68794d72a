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
    /// The file seems to end before this game does.
    pub cut_off: bool,
    tags: Vec<(String, String)>,
    moves: Vec<String>,
    closing_result: Option<&'static str>,
    claims_mate: bool,
    last_comment: String,
    problem: Option<BadInput>,
}

impl Entry {
    /// A tag's value, whatever the letter case of its name.
    pub fn tag(&self, name: &str) -> Option<&str> {
        let found = self.tags.iter().find(|(tag, _)| tag.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Every tag with its value, in the file's order.
    #[doc(hidden)]
    pub fn tags(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tags.iter().map(|(name, value)| (&**name, &**value))
    }

    /// The result from the tag, or else from the end of the moves.
    pub fn result(&self) -> Option<Outcome> {
        self.tag("Result").and_then(named_result).or(self.closing_result.and_then(named_result))
    }

    /// How the tags, the closing result and the way that the game ends `on_the_board` disagree.
    #[doc(hidden)]
    pub fn contradiction(&self, on_the_board: Option<Outcome>) -> Option<String> {
        let (result, winner) = (self.result()?, on_the_board.and_then(|outcome| outcome.winner));
        let says_mate = self.claims_mate
            || self.tag("Termination").is_some_and(|how| how.contains("by checkmate"));
        match self.closing_result {
            Some(closing) if closing != result.pgn() => Some(format!(
                "the Result tag is {}, and the moves end with {closing}",
                result.pgn()
            )),
            _ if says_mate && winner.is_none() => Some("its mate is no mate by these rules".into()),
            // People play on after a repetition, or resign in it.
            _ if winner.is_some() && winner != result.winner => on_the_board
                .map(|own| format!("the result is {}, but on the board {own}", result.pgn())),
            _ => None,
        }
    }

    /// Whether the game is said to have ended by the clock, or by a player's absence or fault.
    #[doc(hidden)]
    pub fn is_forfeit(&self) -> bool {
        const SIGNS: [&str; 9] = [
            "time",
            "timeout",
            "forfeit",
            "abandon",
            "disconnect",
            "infraction",
            "illegal",
            "crashed",
            "hung",
        ];
        // The short words are also how names begin.
        let is_sign = |word: String| {
            SIGNS
                .iter()
                .any(|sign| if sign.len() > 4 { word.starts_with(sign) } else { word == *sign })
        };
        self.ending_words().any(is_sign)
    }

    /// Of the Termination tag, or else of the last comment, in lower case.
    fn ending_words(&self) -> impl Iterator<Item = String> {
        let text = self.tag("Termination").unwrap_or(&self.last_comment);
        text.split([' ', '.', ',', ':', '}']).map(str::to_lowercase)
    }

    /// The Variant tag, if it names another game than `game`.
    pub fn other_variant<G: Game>(&self, game: &G) -> Option<&str> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let uci = uci_variant(&game.name());
        let name = game.name();
        // With a FEN, the rules alone say enough.
        let rules = self.tag("FEN").and(name.split(':').next()).unwrap_or_default();
        let names = [plain(&name), plain(&uci), plain(rules), String::new()];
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
        Opening::parse(game, start, &self.moves)
    }
}

fn named_result(text: &str) -> Option<Outcome> {
    let text = text.replace('½', "1/2").replace(['–', '—'], "-").replace(' ', "");
    let outcomes = [Outcome::win(Side::White), Outcome::win(Side::Black), Outcome::DRAW];
    outcomes.into_iter().find(|outcome| outcome.pgn() == text)
}

pub struct Reader<'a>(Splitter<'a>);

impl<'a> Reader<'a> {
    pub fn new(source: impl Read + 'a) -> Result<Self, BadInput> {
        Splitter::new(source).map(Self)
    }

    /// Fails only when the stream cannot be read on; a broken game fails in [`Entry::replay`].
    pub fn next_game(&mut self) -> Result<Option<Entry>, BadInput> {
        let Some(tidy) = self.0.next_game()? else { return Ok(None) };
        let mut entry = Entry { line: tidy.line, cut_off: tidy.is_cut, ..Entry::default() };
        (entry.claims_mate, entry.last_comment) = (tidy.claims_mate(), tidy.last_comment.clone());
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
