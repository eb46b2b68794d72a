//! PGN for any game. What is read can be written again whole: tags, comments, glyphs and variations.

mod movetext;
mod note;
mod read;
mod tags;
mod write;

use self::movetext::Movetext;
pub use self::note::Note;
pub use self::read::Reader;
pub use self::tags::Tags;
pub use self::write::write;
use sparring_errors::{BadInput, refuse};
use sparring_games::{Crazyhouse, Game, GameLine, Outcome, Side, uci_variant};

const MAX_PLIES: usize = 5000;
/// An error quotes at most so many letters of a move.
const LONGEST_MOVE: usize = 40;

/// One game of a file, as text.
#[derive(Debug, Default)]
pub struct Entry {
    /// The number of the line on which the game starts.
    pub line: usize,
    /// Whether the file seems to end before this game does.
    pub cut_off: bool,
    pub tags: Tags,
    movetext: Movetext,
    problem: Option<BadInput>,
}

impl Entry {
    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags.get(name)
    }

    /// Returns the side that `name` played, in any case of letters.
    pub fn side_of(&self, name: &str) -> Option<Side> {
        let plain = |name: &str| name.trim().to_lowercase();
        let is_theirs = |side: &Side| self.tag(&side.to_string()).map(plain) == Some(plain(name));
        [Side::White, Side::Black].into_iter().find(is_theirs)
    }

    /// Entry 0 holds the notes before the first move, and entry `n` those after the `n`th move.
    pub fn notes(&self) -> &[Vec<Note>] {
        &self.movetext.notes
    }

    /// The result from the tag, or else from the end of the moves.
    pub fn result(&self) -> Option<Outcome> {
        let closing = self.movetext.closing_result.and_then(named_result);
        self.tag("Result").and_then(named_result).or(closing)
    }

    /// How the tags, the closing result and the way that the game ends `on_the_board` disagree.
    pub fn contradiction(&self, on_the_board: Option<Outcome>) -> Option<String> {
        let result = self.result()?;
        let winner = on_the_board.and_then(|outcome| outcome.winner);
        let says_mate = self.movetext.claims_mate
            || self.tag("Termination").is_some_and(|how| how.contains("by checkmate"));
        match self.movetext.closing_result {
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
        // A short sign must be the whole word, because a player's name may begin with it.
        let is_sign = |word: String| {
            SIGNS
                .iter()
                .any(|sign| if sign.len() > 4 { word.starts_with(sign) } else { word == *sign })
        };
        self.ending_words().any(is_sign)
    }

    /// The words of the Termination tag, or else of the last comment, in lower case.
    fn ending_words(&self) -> impl Iterator<Item = String> {
        let last_comment = self.notes().iter().flatten().rev().find_map(|note| match note {
            Note::Comment(text) => Some(text.as_str()),
            _ => None,
        });
        let text = self.tag("Termination").or(last_comment).unwrap_or_default();
        text.split([' ', '\n', '.', ',', ':']).map(str::to_lowercase)
    }

    /// Whether nothing tells this game, whose moves are `line`, from one of ordinary chess: it has no
    /// Variant tag, no pockets in its FEN, and no drop.
    pub fn may_be_chess<G: Game>(&self, game: &G, line: &GameLine<G>) -> bool {
        game.name() == Crazyhouse.name()
            && self.tag("Variant").is_none_or(str::is_empty)
            && self.tag("FEN").is_none_or(|fen| !fen.contains('['))
            && game.diagram(&line.start).pockets.is_empty()
            && line.moves.iter().all(|&choice| !game.uci(choice).contains('@'))
    }

    /// The Variant tag, if it names another game than `game`.
    pub fn other_variant<G: Game>(&self, game: &G) -> Option<&str> {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let uci = uci_variant(&game.name());
        let name = game.name();
        // With a FEN, the rules alone say enough, and pychess marks a shuffled start with `960`.
        let rules = self.tag("FEN").and(name.split(':').next()).unwrap_or_default();
        let names = [plain(&name), plain(&uci), plain(rules), plain(rules) + "960", String::new()];
        self.tag("Variant").filter(|variant| !names.contains(&plain(variant)))
    }

    /// Whether the text itself is damaged, whatever the rules.
    pub fn is_broken(&self) -> bool {
        self.problem.is_some()
    }

    /// Reads the moves by the rules of `game`.
    pub fn replay<G: Game>(&self, game: &G) -> Result<GameLine<G>, BadInput> {
        GameLine::parse(game, self.start(game)?, self.moves())
    }

    /// The moves of the main line as they were typed, without marks of check.
    pub fn moves(&self) -> impl Iterator<Item = &str> {
        self.movetext.moves.iter().map(|word| {
            let word = word.trim_end_matches(['+', '#']);
            &word[..word.floor_char_boundary(LONGEST_MOVE)]
        })
    }

    /// The position that the moves start from. Fails if the text is damaged, or is of another game.
    pub fn start<G: Game>(&self, game: &G) -> Result<G::State, BadInput> {
        if let Some(variant) = self.other_variant(game) {
            refuse!("the variant is '{variant}', not {}", game.name());
        }
        if let Some(problem) = &self.problem {
            return Err(problem.clone());
        }
        if self.movetext.moves.len() > MAX_PLIES {
            refuse!("the game has more than {MAX_PLIES} plies");
        }
        self.tag("FEN").map_or_else(|| Ok(game.start()), |fen| game.parse_fen(fen))
    }
}

fn named_result(text: &str) -> Option<Outcome> {
    let text = text.replace('½', "1/2").replace(['–', '—'], "-").replace(' ', "");
    let outcomes = [Outcome::win(Side::White), Outcome::win(Side::Black), Outcome::DRAW];
    outcomes.into_iter().find(|outcome| outcome.pgn() == text)
}
