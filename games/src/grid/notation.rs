//! Moves on a grid as Fairy-Stockfish's SAN writes them, and why a typed move is illegal.

use super::{Grid, GridMove};
use crate::Diagram;

impl<const WORDS: usize> Grid<WORDS> {
    /// Writes SAN such as `Pxe3`, with as much of the origin as tells `step` from the other `legal` moves.
    pub(crate) fn san(&self, step: GridMove, legal: &[GridMove]) -> String {
        let (from, to) = self.ends(step);
        let rivals = legal.iter().filter(|&&other| other != step && self.ends(other).1 == to);
        let rivals: Vec<_> = rivals.map(|other| self.coordinates(other.from.into())).collect();
        let [file, rank] = self.coordinates(from);
        let name = self.square_name(from);
        let origin = match () {
            _ if rivals.is_empty() => "",
            _ if rivals.iter().all(|other| other[0] != file) => &name[..1],
            _ if rivals.iter().all(|other| other[1] != rank) => &name[1..],
            _ => &name,
        };
        format!("P{origin}x{}", self.square_name(to))
    }

    /// Reads SAN with any part of the origin. Returns `None` unless exactly one `legal` move matches.
    pub(crate) fn parse_san(&self, text: &str, legal: &[GridMove]) -> Option<GridMove> {
        let text = text.trim().trim_end_matches(['!', '?', '#']).strip_prefix('P')?;
        let (origin, target) = text.split_once('x')?;
        let mut matching = legal.iter().copied().filter(|&step| {
            let (from, to) = self.ends(step);
            let name = self.square_name(from);
            self.square_name(to) == target && ["", &name[..1], &name[1..], &name].contains(&origin)
        });
        matching.next().filter(|_| matching.next().is_none())
    }
}

/// Says why `text` is illegal. `piece` is the game's word for one, such as "stone".
pub fn why_illegal(board: &Diagram, text: &str, piece: &str) -> String {
    let typed = text.to_ascii_lowercase().replace([' ', '-', 'x', '!', '?'], "");
    if typed == "pass" || typed == "0000" {
        return "you have a move, so you cannot pass".into();
    }
    let (origin, target) = typed.split_at(typed.rfind(char::is_alphabetic).unwrap_or(0));
    let square = |name: &str| {
        let file = name.bytes().next().filter(u8::is_ascii_lowercase)? - b'a';
        Some((usize::from(file), name[1..].parse::<usize>().ok()?.checked_sub(1)?))
    };
    let (Some(from), Some(to)) = (square(origin), square(target)) else {
        return "a move is the square that it leaves and the one that it reaches, such as a1b1"
            .into();
    };
    let mut named = [(origin, from), (target, to)].into_iter();
    if let Some((name, _)) = named.find(|&(_, at)| at.0 >= board.files || at.1 >= board.ranks) {
        return format!("{name} is not on the board");
    }
    let owner = |(file, rank): (usize, usize)| Some(board.squares[rank * board.files + file]?.side);
    let rival = !board.mover;
    match (owner(from), owner(to)) {
        (None, _) => format!("{origin} is empty"),
        (Some(side), _) if side == rival => format!("the {piece} on {origin} is {rival}'s"),
        _ if from.0.abs_diff(to.0) + from.1.abs_diff(to.1) != 1 => {
            format!("a {piece} moves one square up, down, left or right")
        }
        (_, None) => format!("a move must land on a {piece}, and {target} is empty"),
        _ => format!("a move must land on a {piece} of {rival}'s, and {target} is your own"),
    }
}
