//! A board as text, turned to one side.

use sparring_games::{Diagram, Piece, Side};

/// Backgrounds in the terminal's 256 colours, each for a dark and a light square.
const PLAIN: [u8; 2] = [137, 180];
const CHANGED: [u8; 2] = [100, 143];
const CHECKED: u8 = 167;
/// The colours of White's and Black's pieces.
const INKS: [u8; 2] = [231, 16];

pub struct Board {
    pub diagram: Diagram,
    /// The board before the last move. The squares that differ are marked.
    pub previous: Option<Diagram>,
    pub checked_king: Option<usize>,
    /// Whose side is at the bottom.
    pub viewer: Side,
}

impl Board {
    pub fn draw(&self, in_colour: bool) -> String {
        let Diagram { files, ranks, squares, pockets, mover } = &self.diagram;
        let turned = |count: usize| -> Vec<usize> {
            (0..count)
                .map(|at| if self.viewer == Side::White { at } else { count - 1 - at })
                .collect()
        };
        let is_chess = squares.iter().flatten().any(|piece| piece.role != 'p');
        let label = |square: &Option<Piece>| match square {
            Some(piece) if in_colour => figure(*piece, is_chess),
            Some(piece) => piece.to_string(),
            None => if in_colour { " " } else { "." }.into(),
        };
        let width = squares.iter().map(|square| label(square).chars().count()).max().unwrap_or(1);
        let cell = |square: usize| match label(&squares[square]) {
            text if in_colour => {
                paint(&format!(" {text:^width$} "), squares[square], self.background(square))
            }
            text => format!("{text:width$} "),
        };
        let mut text = String::new();
        for rank in turned(*ranks).into_iter().rev() {
            let row: String =
                turned(*files).into_iter().map(|file| cell(rank * files + file)).collect();
            text += &format!("{:2}  {}\n", rank + 1, row.trim_end());
        }
        let letters = turned(*files).into_iter().map(|file| match char::from(b'a' + file as u8) {
            letter if in_colour => format!(" {letter:^width$} "),
            letter => format!("{letter:width$} "),
        });
        text += &format!("    {}\n", letters.collect::<String>().trim_end());
        for side in [!self.viewer, self.viewer] {
            let held =
                pockets.iter().filter(|piece| piece.side == side).map(|&piece| match in_colour {
                    true => paint(&format!(" {} ", figure(piece, true)), Some(piece), PLAIN[0]),
                    false => format!("{piece} "),
                });
            let held: String = held.collect();
            if !held.is_empty() {
                text += &format!("{side} holds {}\n", held.trim_end());
            }
        }
        text + &format!(
            "{mover} to move{}",
            if self.checked_king.is_some() { ", in check" } else { "" }
        )
    }

    fn background(&self, square: usize) -> u8 {
        let Diagram { files, squares, .. } = &self.diagram;
        let is_changed =
            self.previous.as_ref().is_some_and(|old| old.squares[square] != squares[square]);
        match (square % files + square / files) % 2 {
            _ if self.checked_king == Some(square) => CHECKED,
            shade if is_changed => CHANGED[shade],
            shade => PLAIN[shade],
        }
    }
}

fn paint(text: &str, piece: Option<Piece>, background: u8) -> String {
    let ink = INKS[piece.map_or(0, |piece| piece.side as usize)];
    format!("\x1b[1;38;5;{ink};48;5;{background}m{text}\x1b[0m")
}

/// The ink tells the side. A tower shows its height, and a pocket its count.
fn figure(Piece { role, count, promoted, .. }: Piece, is_chess: bool) -> String {
    let symbol = match "pnbrqk".find(role) {
        Some(index) if is_chess => "♟♞♝♜♛♚".chars().nth(index).unwrap_or(role),
        Some(_) => '●',
        None => role,
    };
    let count = if count > 1 { count.to_string() } else { String::new() };
    format!("{symbol}{count}{}", if promoted { "~" } else { "" })
}
