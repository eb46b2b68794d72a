//! What stands between the moves of a game's main line.

use std::fmt;

/// The symbols that people type in place of a numeric annotation glyph.
const SYMBOLS: [(&str, u8); 18] = [
    ("!", 1),
    ("?", 2),
    ("!!", 3),
    ("??", 4),
    ("!?", 5),
    ("?!", 6),
    ("=", 10),
    ("∞", 13),
    ("⩲", 14),
    ("+=", 14),
    ("⩱", 15),
    ("=+", 15),
    ("±", 16),
    ("+/-", 16),
    ("∓", 17),
    ("-/+", 17),
    ("+-", 18),
    ("-+", 19),
];

/// An annotation of a move. `Display` writes it as PGN.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// A numeric annotation glyph, such as 4 for `??`.
    Glyph(u8),
    /// A comment, whose text includes any commands such as `[%clk 0:03:00]`.
    Comment(String),
    /// A line of play in place of the move before: the words between its parentheses, with its own
    /// notes. They are kept as text, so an illegal move there does not cost the game.
    Variation(Vec<String>),
}

impl Note {
    /// Reads `$4` or `??`.
    pub(super) fn glyph(word: &str) -> Option<Self> {
        let number = match word.strip_prefix('$') {
            Some(digits) => digits.parse().ok()?,
            None => SYMBOLS.iter().find(|(symbol, _)| *symbol == word)?.1,
        };
        Some(Self::Glyph(number))
    }

    /// The note as a person reads it: a glyph as its symbol, and a comment without its braces.
    pub fn plain(&self) -> String {
        match self {
            Self::Glyph(number) => match SYMBOLS.iter().find(|(_, known)| known == number) {
                Some((symbol, _)) => (*symbol).into(),
                None => self.to_string(),
            },
            Self::Comment(text) => text.clone(),
            Self::Variation(_) => self.to_string(),
        }
    }

    /// The argument of a command in a comment, such as the time of `clk`.
    pub fn command(&self, name: &str) -> Option<&str> {
        let Self::Comment(text) = self else { return None };
        let (_, rest) = text.split_once(&format!("[%{name} "))?;
        Some(rest.split_once(']')?.0)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Glyph(number) => write!(f, "${number}"),
            // Only a comment that runs to the end of its line can hold a closing brace.
            Self::Comment(text) if text.contains('}') => {
                text.lines().try_for_each(|line| writeln!(f, "; {line}"))
            }
            Self::Comment(text) => write!(f, "{{ {text} }}"),
            Self::Variation(words) => write!(f, "( {} )", words.join(" ")),
        }
    }
}
