use std::fmt;

use serde::Serialize;

use crate::Side;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Piece {
    pub side: Side,
    /// The lower-case FEN letter.
    pub role: char,
    /// A tower's height, or how many of this piece a pocket holds.
    pub count: u16,
    pub promoted: bool,
}

impl Piece {
    pub fn stones(side: Side, count: u16) -> Self {
        Self { side, role: 'p', count, promoted: false }
    }
}

/// The piece as a FEN writes it.
impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let white = self.side == Side::White;
        write!(f, "{}", if white { self.role.to_ascii_uppercase() } else { self.role })?;
        if self.count > 1 {
            write!(f, "({})", self.count)?;
        }
        f.write_str(if self.promoted { "~" } else { "" })
    }
}

/// What a person sees of a position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagram {
    pub files: usize,
    pub ranks: usize,
    /// The squares run from a1 along each rank.
    pub squares: Vec<Option<Piece>>,
    pub pockets: Vec<Piece>,
    pub mover: Side,
}

impl fmt::Display for Diagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = |square: &Option<Piece>| square.map_or(".".into(), |piece| piece.to_string());
        let labels: Vec<String> = self.squares.iter().map(label).collect();
        let width = labels.iter().map(String::len).max().unwrap_or(1);
        let row = |cells: Vec<String>| {
            let padded: Vec<_> = cells.iter().map(|cell| format!("{cell:width$}")).collect();
            padded.join(" ").trim_end().to_owned()
        };
        for (rank, cells) in labels.chunks(self.files).enumerate().rev() {
            writeln!(f, "{:2}  {}", rank + 1, row(cells.to_vec()))?;
        }
        writeln!(f, "    {}", row(('a'..).take(self.files).map(String::from).collect()))?;
        if !self.pockets.is_empty() {
            writeln!(f, "In hand: {}", row(self.pockets.iter().map(Piece::to_string).collect()))?;
        }
        write!(f, "{} to move", self.mover)
    }
}
