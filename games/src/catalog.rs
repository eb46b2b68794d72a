use std::fmt;
use std::str::FromStr;

use sparring_errors::{BadInput, refuse, suggestion};

use crate::grid::{MAX_SIDE, fen};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    Clobber,
    Cannibal,
    SanJego,
    SanJegoOppose,
    Crazyhouse,
    ConnectFour,
}

/// Each game's rules, its name, and its board size if that is fixed.
const GAMES: &[(Rules, &str, Option<[usize; 2]>)] = &[
    (Rules::Clobber, "clobber", None),
    (Rules::Cannibal, "cannibal", None),
    (Rules::SanJego, "san-jego", None),
    (Rules::SanJegoOppose, "san-jego-oppose", None),
    (Rules::Crazyhouse, "crazyhouse", Some([8, 8])),
    (Rules::ConnectFour, "connect-four", Some([7, 6])),
];
const DEFAULT_BOARD: [usize; 2] = [5, 6];

/// Evaluates `body` with `game` bound to the [`Game`](crate::Game) that a [`GameSpec`] names.
/// This is the one dynamic choice: `body` is compiled once for each game type.
#[macro_export]
macro_rules! with_game {
    ($spec:expr, $game:ident => $body:expr) => {{
        use $crate::Rules::*;
        let spec: $crate::GameSpec = $spec;
        match (spec.rules(), spec.files() * spec.ranks()) {
            (Clobber | Cannibal, ..=64) => {
                let $game = $crate::Clobber::<1>::new(spec);
                $body
            }
            (Clobber | Cannibal, ..=128) => {
                let $game = $crate::Clobber::<2>::new(spec);
                $body
            }
            (Clobber | Cannibal, _) => {
                let $game = $crate::Clobber::<6>::new(spec);
                $body
            }
            (SanJego | SanJegoOppose, ..=64) => {
                let $game = $crate::SanJego::<1>::new(spec);
                $body
            }
            (SanJego | SanJegoOppose, _) => {
                let $game = $crate::SanJego::<6>::new(spec);
                $body
            }
            (Crazyhouse, _) => {
                let $game = $crate::Crazyhouse;
                $body
            }
            (ConnectFour, _) => {
                let $game = $crate::ConnectFour::default();
                $body
            }
        }
    }};
}

/// A game as the user names it, such as `clobber:10x10`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GameSpec {
    rules: Rules,
    name: &'static str,
    board: [usize; 2],
    resizable: bool,
}

impl GameSpec {
    pub fn rules(self) -> Rules {
        self.rules
    }

    pub fn files(self) -> usize {
        self.board[0]
    }

    pub fn ranks(self) -> usize {
        self.board[1]
    }

    /// The name without the default board size.
    pub fn short_name(self) -> String {
        if self.board == DEFAULT_BOARD { self.name.into() } else { self.to_string() }
    }

    pub(crate) fn on_board(self, board: [usize; 2]) -> Self {
        Self { board, ..self }
    }

    /// The same rules on the board that `text`, a FEN or EPD line, shows.
    pub fn sized_for(self, text: &str) -> Result<Self, BadInput> {
        if !self.resizable {
            return Ok(self);
        }
        let diagram = fen::parse(text)?;
        Ok(Self { board: [diagram.files, diagram.ranks], ..self })
    }

    /// The `UCI_Variant` name: Fairy-Stockfish's where it has the game, else one in its style.
    pub fn uci_variant(self) -> String {
        match (self.rules, self.board) {
            (Rules::Clobber, [10, 10]) => "clobber10".into(),
            _ => self.short_name().replace(':', "-"),
        }
    }
}

/// The `UCI_Variant` of the game called `name`, which need not be one of ours.
pub fn uci_variant(name: &str) -> String {
    name.parse().map_or(name.into(), GameSpec::uci_variant)
}

impl FromStr for GameSpec {
    type Err = BadInput;

    fn from_str(text: &str) -> Result<Self, BadInput> {
        let typed = text.trim().to_lowercase().replace('×', "x").replace('_', "-");
        let (name, size) = typed.split_once(':').map_or((&*typed, None), |(n, s)| (n, Some(s)));
        let Some(&(rules, name, fixed)) = GAMES.iter().find(|game| game.1 == name) else {
            refuse!("unknown game '{text}'; {}", suggestion(name, GAMES.iter().map(|game| game.1)));
        };
        let board = match size {
            Some(size) => parse_board(size)?,
            None => fixed.unwrap_or(DEFAULT_BOARD),
        };
        if let Some([files, ranks]) = fixed.filter(|&only| only != board) {
            refuse!("{name} is played on {files}x{ranks} only");
        }
        Ok(Self { rules, name, board, resizable: fixed.is_none() })
    }
}

/// Reads a size such as `5x6` as its files and its ranks, however many they are.
pub fn parse_size(text: &str) -> Option<[usize; 2]> {
    let (files, ranks) = text.split_once(['x', 'X', '×'])?;
    Some([files.trim().parse().ok()?, ranks.trim().parse().ok()?])
}

fn parse_board(size: &str) -> Result<[usize; 2], BadInput> {
    match parse_size(size) {
        Some(board @ [1..=MAX_SIDE, 1..=MAX_SIDE]) => Ok(board),
        _ => refuse!("board size '{size}' is not FILESxRANKS with 1 to {MAX_SIDE} each way"),
    }
}

impl fmt::Display for GameSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        if self.resizable {
            write!(f, ":{}x{}", self.files(), self.ranks())?;
        }
        Ok(())
    }
}
