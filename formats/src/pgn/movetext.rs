//! Reads a game's moves and notes, line by line.
//!
//! Any word that is neither a number, a note nor a result counts as a move. So every game's notation
//! passes, and a damaged move is an error where a reader of chess would skip it and get another game.

use sparring_errors::{BadInput, bad_input};

use super::Note;

const MAX_NESTING: usize = 1000;
const RESULTS: [&str; 4] = ["1-0", "0-1", "1/2-1/2", "*"];
/// Check marks and the `e.p.` of en passant repeat what the move says.
const REDUNDANT: [&str; 4] = ["+", "++", "#", "ep"];

#[derive(Debug)]
pub struct Movetext {
    /// The main line, as it was typed.
    pub moves: Vec<String>,
    /// Entry 0 holds the notes before the first move, and entry `n` those after the `n`th move.
    pub notes: Vec<Vec<Note>>,
    pub closing_result: Option<&'static str>,
    /// Whether a move of the main line is marked `#`.
    pub claims_mate: bool,
    /// Whether a move number is the last word, as in a file that was cut.
    pub ends_in_number: bool,
    /// Whether there has been any word outside the comments.
    pub has_words: bool,
    /// The length of the text outside the comments.
    pub bytes: usize,
    problem: Option<BadInput>,
    /// The text of a comment that is still open.
    comment: Option<String>,
    /// The words of the outermost variation that is still open.
    variation: Vec<String>,
    nesting: usize,
}

impl Default for Movetext {
    fn default() -> Self {
        Self {
            moves: Vec::new(),
            notes: vec![Vec::new()],
            closing_result: None,
            claims_mate: false,
            ends_in_number: false,
            has_words: false,
            bytes: 0,
            problem: None,
            comment: None,
            variation: Vec::new(),
            nesting: 0,
        }
    }
}

impl Movetext {
    pub fn is_in_comment(&self) -> bool {
        self.comment.is_some()
    }

    pub fn is_in_variation(&self) -> bool {
        self.nesting > 0
    }

    /// What is wrong with the text if it ends here.
    pub fn problem(&self) -> Option<BadInput> {
        let is_open = self.is_in_comment() || self.is_in_variation();
        let unclosed = || is_open.then(|| bad_input!("a comment or variation is never closed"));
        self.problem.clone().or_else(unclosed)
    }

    pub fn add_line(&mut self, mut line: &str) {
        loop {
            if let Some(comment) = &mut self.comment {
                let Some((end, rest)) = line.split_once('}') else {
                    comment.extend([line, "\n"]);
                    return;
                };
                comment.push_str(end);
                self.close_comment();
                line = rest;
            }
            let (words, rest) =
                line.split_at(line.find(['{', ';', '(', ')']).unwrap_or(line.len()));
            self.add_words(words);
            let Some((mark, rest)) = rest.split_at_checked(1) else { return };
            match mark {
                "{" => self.comment = Some(String::new()),
                "(" => self.open_variation(),
                ")" => self.close_variation(),
                _ => {
                    self.comment = Some(rest.into());
                    return self.close_comment();
                }
            }
            line = rest;
        }
    }

    pub fn close_comment(&mut self) {
        if let Some(text) = self.comment.take().filter(|text| !text.trim().is_empty()) {
            self.add_note(Note::Comment(text.trim().into()));
        }
    }

    fn open_variation(&mut self) {
        self.has_words = true;
        if self.is_in_variation() {
            self.variation.push("(".into());
        }
        self.nesting += 1;
        if self.nesting == MAX_NESTING + 1 {
            self.problem = Some(bad_input!("variations nest deeper than {MAX_NESTING}"));
        }
    }

    fn close_variation(&mut self) {
        let Some(outer) = self.nesting.checked_sub(1) else { return };
        self.nesting = outer;
        if self.is_in_variation() {
            self.variation.push(")".into());
        } else {
            let words = std::mem::take(&mut self.variation);
            self.add_note(Note::Variation(words));
        }
    }

    fn add_note(&mut self, note: Note) {
        if self.is_in_variation() {
            self.variation.push(note.to_string());
        } else {
            self.notes[self.moves.len()].push(note);
        }
    }

    /// Adds the words of `text`, which must hold no comments or parentheses.
    fn add_words(&mut self, text: &str) {
        self.bytes += text.len() + 1;
        let mut spaced = String::new();
        // A lone `e` is a move in Connect Four, so `e.p.` must not fall apart at its dots.
        let text = text.replace("e.p", " ep").replace("e. p", " ep");
        let mut letters = text.chars().peekable();
        while let Some(letter) = letters.next() {
            match letter {
                '.' if letters.peek() != Some(&'.') => spaced += ". ",
                '…' => spaced += "... ",
                '}' => spaced.push(' '),
                '$' => spaced += " $",
                '–' | '—' => spaced.push('-'),
                '½' => spaced += "1/2",
                _ => spaced.push(letter),
            }
        }
        spaced.split_whitespace().for_each(|word| self.add_word(word));
    }

    fn add_word(&mut self, word: &str) {
        let bare = word.trim_end_matches('.');
        // `0000` is a pass.
        let is_number = bare != "0000" && bare.bytes().all(|byte| byte.is_ascii_digit());
        self.has_words = true;
        self.ends_in_number = is_number;
        if is_number {
            if self.is_in_variation() {
                self.variation.push(word.into());
            }
        } else if let Some(glyph) = Note::glyph(bare) {
            self.add_note(glyph);
        } else if let Some(&result) = RESULTS.iter().find(|&&result| result == bare) {
            if self.is_in_variation() {
                self.variation.push(result.into());
            } else {
                self.closing_result = Some(result);
            }
        } else {
            let played = bare.trim_end_matches(['!', '?']);
            self.add_move(played);
            let marks = &bare[played.len()..];
            if !marks.is_empty() {
                self.add_note(Note::glyph(marks).unwrap_or_else(|| Note::Comment(marks.into())));
            }
        }
    }

    fn add_move(&mut self, word: &str) {
        let is_main_line = !self.is_in_variation();
        self.claims_mate |= is_main_line && word.ends_with('#');
        if word.is_empty() || REDUNDANT.contains(&word) {
            return;
        }
        let line = if is_main_line { &mut self.moves } else { &mut self.variation };
        if let Some(last) = line.last_mut().filter(|last| continues_drop(last, word)) {
            return last.push_str(word);
        }
        let is_move = word == "--" || word.contains(|c: char| c.is_alphanumeric() || c == '@');
        if !is_move || word.starts_with('$') {
            return self.add_note(Note::Comment(word.into()));
        }
        line.push(word.into());
        if is_main_line {
            self.notes.push(Vec::new());
        }
    }
}

/// A drop may come as `N @ e7`, `N @e7` or `N@ e7`.
fn continues_drop(start: &str, word: &str) -> bool {
    let is_piece = ["P", "N", "B", "R", "Q"].contains(&start);
    (is_piece && word.starts_with('@'))
        || (start.ends_with('@') && word.starts_with(char::is_lowercase))
}
