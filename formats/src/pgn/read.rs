//! Cuts a stream into games, however their tags and blank lines were typed.

use std::io::Read;
use std::ops::RangeInclusive;

use sparring_errors::{BadInput, bad_input};

use super::Entry;
use crate::text::Lines;

const MAX_MOVETEXT_BYTES: usize = 1 << 20;
/// The limit on a whole game, including its tags and comments.
const MAX_GAME_BYTES: usize = 16 << 20;
const MAX_TAGS: usize = 1000;
const MAX_TAG_BYTES: usize = 4096;
/// The lengths of a line that a writer has wrapped.
const WRAPPED: RangeInclusive<usize> = 60..=80;

/// A game that is being read, with how its text is laid out.
#[derive(Default)]
struct Partial {
    entry: Entry,
    bytes: usize,
    /// Whether a blank line has followed the tags.
    are_tags_closed: bool,
    lines_of_moves: usize,
    /// How many of the lines of moves hold just one numbered move of each side.
    lines_of_one_move: usize,
    last_line_bytes: usize,
}

impl Partial {
    fn is_blank(&self) -> bool {
        let Entry { tags, movetext, problem, .. } = &self.entry;
        tags.iter().len() == 0 && !movetext.has_words && problem.is_none()
    }

    fn is_terminated(&self) -> bool {
        self.entry.movetext.closing_result.is_some()
    }

    /// Whether a line that starts with a tag belongs to another game.
    fn is_over_before_tag(&self, line: &str) -> bool {
        let is_repeated = || self.entry.tag(&parse_tag(split_tag(line).0).0).is_some();
        self.entry.movetext.has_words || (self.are_tags_closed && is_repeated())
    }

    /// Whether a line of moves belongs to another game, in a file without tags.
    fn is_over_before_moves(&self, line: &str) -> bool {
        let movetext = &self.entry.movetext;
        let is_first_move =
            line.strip_prefix("1.").is_some_and(|rest| !rest.trim_start().starts_with(['.', '…']));
        let restarts = is_first_move && !movetext.is_in_variation() && movetext.has_words;
        !movetext.is_in_comment()
            && (restarts || (self.is_terminated() && !line.starts_with(['{', ';'])))
    }

    /// Takes the tags with which `line` starts, and returns the rest.
    fn add_tags<'a>(&mut self, mut line: &'a str) -> &'a str {
        self.entry.movetext.close_comment();
        while line.starts_with('[') && self.entry.problem.is_none() {
            let (tag, rest) = split_tag(line);
            let (name, value) = parse_tag(tag);
            if name.len().max(value.len()) > MAX_TAG_BYTES {
                self.entry.problem = Some(bad_input!("a tag is longer than {MAX_TAG_BYTES} bytes"));
            } else if self.entry.tags.iter().len() == MAX_TAGS {
                self.entry.problem = Some(bad_input!("the game has more than {MAX_TAGS} tags"));
            } else {
                self.entry.tags.push(&name, value);
            }
            line = rest.trim_start();
        }
        if line.starts_with('[') { "" } else { line }
    }

    fn add_moves(&mut self, line: &str) {
        let is_one_move = starts_moves(line.trim_start()) && line.matches(". ").count() == 1;
        self.lines_of_moves += 1;
        self.lines_of_one_move += usize::from(is_one_move);
        self.last_line_bytes = line.trim().len();
        self.entry.movetext.add_line(line);
    }

    /// The limit that the game has passed, if any.
    fn limit_passed(&self) -> Option<usize> {
        let sizes = [(self.entry.movetext.bytes, MAX_MOVETEXT_BYTES), (self.bytes, MAX_GAME_BYTES)];
        sizes.into_iter().find(|(bytes, limit)| bytes > limit).map(|(_, limit)| limit)
    }

    fn finish(self) -> Entry {
        let too_long =
            self.limit_passed().map(|limit| bad_input!("the game is longer than {limit} bytes"));
        let mut entry = self.entry;
        entry.problem = entry.problem.or(too_long).or(entry.movetext.problem());
        entry
    }
}

/// Streams the games of a file, in the memory that one of them takes.
pub struct Reader<'a> {
    lines: Lines<'a>,
    /// The first line of the next game, once it has been read.
    held: Option<String>,
    /// Whether the previous game ended with a result, or `None` during the first game.
    closes_games: Option<bool>,
}

impl<'a> Reader<'a> {
    pub fn new(source: impl Read + 'a) -> Result<Self, BadInput> {
        Ok(Self { lines: Lines::new(source)?, held: None, closes_games: None })
    }

    /// Fails only when the stream cannot be read on; a broken game fails in [`Entry::replay`].
    pub fn next_game(&mut self) -> Result<Option<Entry>, BadInput> {
        let mut game = Partial::default();
        loop {
            let line = match self.held.take() {
                Some(line) => line,
                None if self.lines.is_cut_short() => return Ok(None),
                None => match self.lines.next_line() {
                    Ok(Some(line)) => line,
                    Ok(None) => {
                        game.entry.cut_off = self.seems_cut(&game);
                        return Ok((!game.is_blank()).then(|| game.finish()));
                    }
                    // A truncated compressed file loses only its last game, as a truncated plain file does.
                    Err(error) if self.lines.is_cut_short() => {
                        let line = self.lines.number();
                        return Ok(Some(Entry { line, problem: Some(error), ..Entry::default() }));
                    }
                    Err(error) => return Err(error),
                },
            };
            let content = line.trim();
            let is_in_comment = game.entry.movetext.is_in_comment();
            if !is_in_comment && (content.is_empty() || content.starts_with('%')) {
                game.are_tags_closed = !game.is_blank();
                continue;
            }
            let is_tag = is_tag(content, is_in_comment);
            let starts_next = if is_tag {
                game.is_over_before_tag(content)
            } else {
                game.is_over_before_moves(content)
            };
            if starts_next {
                self.held = Some(line);
                self.closes_games = Some(game.is_terminated());
                return Ok(Some(game.finish()));
            }
            if game.is_blank() {
                game.entry.line = self.lines.number();
            }
            let is_prose = !is_tag && game.is_blank() && !is_in_comment && !starts_moves(content);
            if is_prose || game.limit_passed().is_some() {
                continue;
            }
            game.bytes += line.len() + 1;
            if !is_tag {
                game.add_moves(&line);
                continue;
            }
            let moves = game.add_tags(content);
            if !moves.is_empty() {
                game.add_moves(moves);
            }
        }
    }

    /// Whether the file's last game seems truncated. A missing result is not enough: people leave it out,
    /// and so does chess.com's variants site, which writes a line for each move number.
    fn seems_cut(&self, game: &Partial) -> bool {
        let is_by_move = game.lines_of_moves > 1 && game.lines_of_moves == game.lines_of_one_move;
        let ends_well = !self.lines.lacks_line_end() && !WRAPPED.contains(&game.last_line_bytes);
        !game.is_terminated()
            && (game.entry.movetext.ends_in_number
                || self.closes_games.unwrap_or(!is_by_move && !ends_well))
    }
}

/// A wrapped comment may start a line with `[%clk`; one left open must not swallow the next game.
fn is_tag(line: &str, is_in_comment: bool) -> bool {
    let named = |(name, value): (&str, &str)| {
        name.chars().all(char::is_alphanumeric) && value.starts_with('"')
    };
    line.strip_prefix('[')
        .is_some_and(|rest| !is_in_comment || rest.split_once(' ').is_some_and(named))
}

/// The first tag of a line, and the further tags or the moves that follow it there.
fn split_tag(line: &str) -> (&str, &str) {
    let mut quoted = false;
    let mut escaped = false;
    let end = line.find(|letter| {
        quoted ^= letter == '"' && !escaped;
        escaped = letter == '\\' && !escaped;
        letter == ']' && !quoted
    });
    line.split_at(end.map_or(line.len(), |end| end + 1))
}

/// The name and the value of `[Name "value"]`. The value runs to the last quotation mark, since people
/// do not escape their own, and one that was typed without any is taken too.
fn parse_tag(tag: &str) -> (String, String) {
    let inner = tag.trim_start_matches('[').trim_end_matches(']').trim();
    let name_end = inner.find('"').or(inner.find(' ')).unwrap_or(inner.len());
    let (name, quoted) = inner.split_at(name_end);
    let quoted = quoted.strip_prefix('"').unwrap_or(quoted);
    let mut letters = quoted.strip_suffix('"').unwrap_or(quoted).chars().peekable();
    let mut value = String::new();
    while let Some(letter) = letters.next() {
        let escaped = letters.next_if(|&next| letter == '\\' && matches!(next, '"' | '\\'));
        value.push(escaped.unwrap_or(letter));
    }
    (name.trim().into(), value.trim().into())
}

/// Tells the moves of a game without tags from a title or remark between games.
fn starts_moves(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    line.starts_with(['{', ';'])
        || (after_number.len() < line.len() && after_number.starts_with('.'))
}
