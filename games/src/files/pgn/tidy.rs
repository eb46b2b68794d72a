//! Cuts a stream into games and rewrites each so that pgn-reader misses nothing.
//!
//! pgn-reader ends a game at any blank line and silently drops a word that is not SAN, which
//! would turn a damaged game into a different one. So the moves are put on one line, without
//! their comments, and every such word is passed on as a comment of its own.

use std::io::Read;
use std::ops::RangeInclusive;

use shakmaty::san::SanPlus;

use crate::files::text::Lines;
use crate::{BadInput, bad_input};

const MAX_GAME_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 1000;
const MAX_COMMENT_BYTES: usize = 200;
/// The lengths of a line that a writer has wrapped.
const WRAPPED: RangeInclusive<usize> = 60..=80;
const RESULTS: [&str; 4] = ["1-0", "0-1", "1/2-1/2", "*"];

#[derive(Default)]
pub struct TidyGame {
    pub line: usize,
    pub problem: Option<BadInput>,
    /// Whether the stream seems to end before the game does.
    pub is_cut: bool,
    /// Servers say here how the game ended.
    pub last_comment: String,
    /// Whether a result closed the moves.
    terminated: bool,
    /// The lines of moves, and how many of them hold just one numbered move of each side.
    lines: [usize; 2],
    last_line_bytes: usize,
    tags: String,
    moves: String,
    in_comment: bool,
    nesting: usize,
}

impl TidyGame {
    pub fn text(&self) -> String {
        let mut text = format!("{}\n", self.tags);
        let mut words = self.moves.split_whitespace().peekable();
        while let Some(word) = words.next() {
            // A drop may come as `N @ e7`, `N @e7` or `N@ e7`.
            let mut word = word.to_owned();
            let lone_piece = word.len() == 1 && "PNBRQ".contains(&word);
            word.extend(words.next_if(|next| lone_piece && next.starts_with('@')));
            let lacks_square = word.ends_with('@');
            word.extend(words.next_if(|next| lacks_square && next.starts_with(char::is_lowercase)));
            push_word(&mut text, &word);
        }
        text + "\n"
    }

    /// Whether a move of the main line is marked `#`.
    pub fn claims_mate(&self) -> bool {
        let mut nesting = 0;
        self.moves.split_whitespace().any(|word| {
            nesting += i32::from(word == "(") - i32::from(word == ")");
            nesting == 0 && word.trim_end_matches(['!', '?']).ends_with('#')
        })
    }

    /// Whatever was left open has swallowed the rest of the moves.
    fn finish(mut self) -> Self {
        if self.in_comment || self.nesting > 0 {
            self.problem.get_or_insert(bad_input!("a comment or variation is never closed"));
        }
        self
    }

    /// Whether a line of moves belongs to another game, in a file without tags.
    fn is_over_before(&self, line: &str) -> bool {
        let is_first_move =
            line.strip_prefix("1.").is_some_and(|rest| !rest.trim_start().starts_with(['.', '…']));
        let restarts = is_first_move && self.nesting == 0 && !self.moves.is_empty();
        !self.in_comment && (restarts || (self.terminated && !line.starts_with(['{', ';'])))
    }

    fn is_blank(&self) -> bool {
        self.tags.is_empty() && self.moves.trim().is_empty()
    }

    fn add_moves(&mut self, line: &str) {
        let is_one_move = starts_moves(line) && line.matches(". ").count() == 1;
        self.lines = [self.lines[0] + 1, self.lines[1] + usize::from(is_one_move)];
        self.last_line_bytes = line.len();
        for letter in line.chars().chain([' ']) {
            if !self.in_comment && letter == '{' {
                self.last_comment.clear();
            } else if self.in_comment && self.last_comment.len() < MAX_COMMENT_BYTES {
                self.last_comment.push(letter);
            }
            match letter {
                _ if self.in_comment => self.in_comment = letter != '}',
                '{' => self.in_comment = true,
                ';' => break,
                '(' => self.nesting += 1,
                ')' => self.nesting = self.nesting.saturating_sub(1),
                _ => {}
            }
            match letter {
                _ if self.in_comment || letter.is_whitespace() => self.push_space(),
                '}' | '.' | '…' => self.push_space(),
                '(' | ')' => self.moves.extend([' ', letter, ' ']),
                '$' => self.moves += " $",
                '–' | '—' => self.moves.push('-'),
                '½' => self.moves += "1/2",
                _ => self.moves.push(letter),
            }
            if self.nesting > MAX_NESTING {
                self.problem = Some(bad_input!("variations nest deeper than {MAX_NESTING}"));
            }
        }
        self.push_space();
        let last_word = self.moves.split_whitespace().next_back().unwrap_or("");
        self.terminated = !self.in_comment && self.nesting == 0 && RESULTS.contains(&last_word);
    }

    fn push_space(&mut self) {
        if !self.moves.is_empty() && !self.moves.ends_with(' ') {
            self.moves.push(' ');
        }
    }
}

fn push_word(text: &mut String, word: &str) {
    let word = word.trim_end_matches(['!', '?', '+', '#']);
    let is_number = word != "0000" && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_annotation = word.starts_with('$')
        || ["e", "p", "ep"].contains(&word)
        || (word != "--" && !word.contains(|c: char| c.is_alphanumeric() || "()*".contains(c)));
    if is_number || is_annotation {
        return;
    }
    let is_san = || word.parse::<SanPlus>().is_ok_and(|san| san.to_string() == word);
    if RESULTS.contains(&word) || word == "(" || word == ")" || is_san() {
        text.extend([word, " "]);
    } else {
        text.extend(["{", word.get(..40).unwrap_or(word), "} "]);
    }
}

pub struct Splitter<'a> {
    lines: Lines<'a>,
    /// A line, or the rest of one, that has been read and not dealt with.
    held: Option<String>,
    /// Whether a result closed the game before.
    closes_games: Option<bool>,
}

impl<'a> Splitter<'a> {
    pub fn new(source: impl Read + 'a) -> Result<Self, BadInput> {
        Ok(Self { lines: Lines::new(source)?, held: None, closes_games: None })
    }

    /// Of the last game. Some writers close no game with its result: chess.com's variants, which has a
    /// line for each move number, and people who type.
    fn seems_cut(&self, game: &TidyGame) -> bool {
        let ends_in_number = game
            .moves
            .split_whitespace()
            .next_back()
            .is_some_and(|word| word.parse::<u32>().is_ok());
        let is_by_move = game.lines[0] > 1 && game.lines[0] == game.lines[1];
        let ends_well = !self.lines.lacks_line_end() && !WRAPPED.contains(&game.last_line_bytes);
        !game.terminated
            && (ends_in_number || self.closes_games.unwrap_or(!is_by_move && !ends_well))
    }

    pub fn next_game(&mut self) -> Result<Option<TidyGame>, BadInput> {
        let mut game = TidyGame::default();
        let mut tags_closed = false;
        loop {
            let line = match self.held.take() {
                Some(line) => line,
                None if self.lines.is_cut_short() => return Ok(None),
                None => match self.lines.next_line() {
                    Ok(Some(line)) => line,
                    Ok(None) => {
                        game.is_cut = self.seems_cut(&game);
                        return Ok((!game.is_blank()).then_some(game.finish()));
                    }
                    // A partial download costs the game that it ends in, as it would unpacked.
                    Err(error) if self.lines.is_cut_short() => {
                        let line = self.lines.number();
                        return Ok(Some(TidyGame {
                            line,
                            problem: Some(error),
                            ..TidyGame::default()
                        }));
                    }
                    Err(error) => return Err(error),
                },
            };
            let content = line.trim();
            if content.is_empty() || content.starts_with('%') {
                tags_closed = !game.tags.is_empty();
                continue;
            }
            let is_tag = is_tag(content, game.in_comment);
            let is_prose = !is_tag && game.is_blank() && !game.in_comment && !starts_moves(content);
            let tag_name = content.split_inclusive('"').next().unwrap_or(content);
            let repeats_tag = tags_closed && game.tags.contains(tag_name);
            let starts_next = if is_tag {
                !game.moves.is_empty() || repeats_tag
            } else {
                game.is_over_before(content)
            };
            if starts_next {
                (self.held, self.closes_games) = (Some(line), Some(game.terminated));
                return Ok(Some(game.finish()));
            }
            if game.is_blank() {
                game.line = self.lines.number();
            }
            if game.tags.len() + game.moves.len() > MAX_GAME_BYTES {
                game.problem = Some(bad_input!("the game is longer than {MAX_GAME_BYTES} bytes"));
            } else if is_tag {
                let (tag, rest) = content.split_at(tag_length(content));
                game.in_comment = false;
                game.tags.extend([tag, "\n"]);
                self.held = (!rest.is_empty()).then(|| rest.into());
            } else if !is_prose {
                game.add_moves(content);
            }
        }
    }
}

/// A wrapped comment may start a line with `[%clk`; one left open must not swallow the next game.
fn is_tag(line: &str, in_comment: bool) -> bool {
    let named = |(name, value): (&str, &str)| {
        name.chars().all(char::is_alphanumeric) && value.starts_with('"')
    };
    line.strip_prefix('[')
        .is_some_and(|rest| !in_comment || rest.split_once(' ').is_some_and(named))
}

/// More tags, or the moves, may follow a tag on its line.
fn tag_length(line: &str) -> usize {
    let (mut quoted, mut escaped) = (false, false);
    let end = line.find(|letter| {
        quoted ^= letter == '"' && !escaped;
        escaped = letter == '\\' && !escaped;
        letter == ']' && !quoted
    });
    end.map_or(line.len(), |end| end + 1)
}

/// Tells the moves of a game without tags from a title or remark between games.
fn starts_moves(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    line.starts_with('{') || (after_number.len() < line.len() && after_number.starts_with('.'))
}
