//! Connect Four, as a test bed for learning: the network sees only the stones, and search has no solver.

use sparring_errors::{BadInput, bad_input, refuse};

use crate::grid::{Bitboard, Direction, Grid};
use crate::{Diagram, Explain, Game, Outcome, PlaneKind, Shape, Side, Symmetry, epd};

const FILES: usize = 7;
const RANKS: usize = 6;
const PLANES: &[&str] = &["board", "own stone", "opposing stone"];
/// The steps that lead to the next square of a row, a column and each diagonal.
const LINES: [&[Direction]; 4] = [
    &[Direction::Right],
    &[Direction::Up],
    &[Direction::Up, Direction::Right],
    &[Direction::Up, Direction::Left],
];

#[derive(Clone, Debug)]
pub struct ConnectFour {
    grid: Grid<1>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stones {
    own: Bitboard<1>,
    opposing: Bitboard<1>,
    mover: Side,
}

impl Stones {
    /// The square on which a stone dropped into `column` comes to rest, unless the column is full.
    fn landing(&self, column: u8) -> Option<usize> {
        let mut squares = (usize::from(column)..FILES * RANKS).step_by(FILES);
        squares.find(|&square| !(self.own | self.opposing).contains(square))
    }
}

impl Default for ConnectFour {
    fn default() -> Self {
        Self { grid: Grid::new(FILES, RANKS) }
    }
}

impl ConnectFour {
    fn has_four(&self, stones: Bitboard<1>) -> bool {
        LINES.into_iter().any(|steps| {
            let advance = |set| steps.iter().fold(set, |set, &step| self.grid.shift(set, step));
            // After n rounds, `ends` holds the last stone of each line of n + 1.
            let ends = (0..3).fold(stones, |ends, _| advance(ends) & stones);
            !ends.is_empty()
        })
    }

    fn check_reachable(&self, diagram: &Diagram, state: &Stones) -> Result<(), BadInput> {
        if diagram.squares.iter().flatten().any(|stone| stone.count > 1) {
            refuse!("Connect Four has no towers");
        }
        let stones = state.own | state.opposing;
        let gaps = self.grid.shift(stones, Direction::Down) - stones;
        if let Some(gap) = gaps.squares().next() {
            refuse!("there is a stone above {}, which is empty", self.grid.square_name(gap));
        }
        let [own, opposing] = [state.own, state.opposing].map(Bitboard::len);
        let mover = state.mover;
        if opposing != own + usize::from(mover == Side::Black) {
            refuse!("{mover} cannot be to move with {own} stones against {opposing}");
        }
        if self.has_four(state.own) {
            refuse!("{mover} is to move, and has four in a row already");
        }
        Ok(())
    }
}

/// Reads a column as its letter, or as its number from 1.
fn parse_column(text: &str) -> Option<u8> {
    match *text.trim().trim_end_matches(['!', '?', '#']).to_ascii_lowercase().as_bytes() {
        [letter @ b'a'..=b'g'] => Some(letter - b'a'),
        [digit @ b'1'..=b'7'] => Some(digit - b'1'),
        _ => None,
    }
}

impl Game for ConnectFour {
    type State = Stones;
    /// A move is the column that the stone is dropped into, from 0.
    type Move = u8;

    fn name(&self) -> String {
        "connect-four".into()
    }

    fn shape(&self) -> Shape {
        Shape {
            files: FILES,
            ranks: RANKS,
            planes: PLANES,
            move_planes: 1,
            max_margin: 0,
            max_plies: FILES * RANKS,
        }
    }

    fn start(&self) -> Stones {
        Stones { own: Bitboard::EMPTY, opposing: Bitboard::EMPTY, mover: Side::White }
    }

    fn mover(&self, state: &Stones) -> Side {
        state.mover
    }

    fn legal_moves(&self, state: &Stones, moves: &mut Vec<u8>) {
        moves.clear();
        if !self.has_four(state.opposing) {
            let top_rank = FILES * (RANKS - 1);
            let is_full =
                |column: u8| (state.own | state.opposing).contains(top_rank + usize::from(column));
            moves.extend((0..FILES as u8).filter(|&column| !is_full(column)));
        }
    }

    fn outcome(&self, state: &Stones, legal: &[u8]) -> Option<Outcome> {
        let winner = || self.has_four(state.opposing).then_some(!state.mover);
        legal.is_empty().then(|| Outcome { winner: winner(), margin: 0 })
    }

    fn play(&self, state: &mut Stones, column: u8) {
        let dropped = state.landing(column).map_or(Bitboard::EMPTY, Bitboard::only);
        *state = Stones { own: state.opposing, opposing: state.own | dropped, mover: !state.mover };
    }

    fn encode(&self, state: &Stones, planes: &mut [u8]) {
        for (plane, squares) in [self.grid.all, state.own, state.opposing].into_iter().enumerate() {
            squares.squares().for_each(|square| planes[square * PLANES.len() + plane] = 1);
        }
    }

    fn plane_kinds(&self) -> Vec<PlaneKind> {
        vec![PlaneKind::Uniform, PlaneKind::Binary, PlaneKind::Binary]
    }

    /// A move is filed under the square on which its stone lands.
    fn action(&self, state: &Stones, column: u8) -> u16 {
        state.landing(column).unwrap_or_default() as u16
    }

    fn canonical(&self, state: &Stones) -> (u64, Symmetry) {
        self.grid.canonical([(state.own, 0), (state.opposing, 1)], self.symmetries(state))
    }

    fn symmetries(&self, _state: &Stones) -> &'static [Symmetry] {
        Symmetry::left_right()
    }

    fn transform(&self, state: &Stones, symmetry: Symmetry) -> Stones {
        let own = self.grid.transform(state.own, symmetry);
        let opposing = self.grid.transform(state.opposing, symmetry);
        Stones { own, opposing, mover: state.mover }
    }

    fn transform_move(&self, column: u8, symmetry: Symmetry) -> u8 {
        self.grid.image(column.into(), symmetry) as u8
    }

    fn parse_fen(&self, text: &str) -> Result<Stones, BadInput> {
        let (diagram, [white, black]) = self.grid.parse_fen(text)?;
        let mover = diagram.mover;
        let [own, opposing] = if mover == Side::White { [white, black] } else { [black, white] };
        let state = Stones { own, opposing, mover };
        self.check_reachable(&diagram, &state).map_err(|error| error.at(epd::quote(text)))?;
        Ok(state)
    }

    fn uci(&self, column: u8) -> String {
        char::from(b'a' + column).into()
    }

    fn parse_move(&self, state: &Stones, text: &str) -> Result<u8, BadInput> {
        let column = parse_column(text).filter(|column| self.moves(state).contains(column));
        column.ok_or_else(|| bad_input!("'{text}' is not a legal move in {}", self.fen(state)))
    }

    fn explainer(&self) -> impl Explain<Self> {
        self
    }

    fn diagram(&self, state: &Stones) -> Diagram {
        self.grid.diagram(state.mover, [state.own, state.opposing], |_| 1)
    }
}

impl Explain<ConnectFour> for &ConnectFour {
    fn why_illegal(&self, state: &Stones, text: &str) -> Option<String> {
        let Some(column) = parse_column(text) else {
            return Some("a move is a column, from a to g or from 1 to 7".into());
        };
        state.landing(column).is_none().then(|| format!("column {} is full", self.uci(column)))
    }

    fn why_over(&self, state: &Stones) -> Option<String> {
        Some(match self.ending(state)?.winner {
            Some(winner) => format!("{winner} has four in a row"),
            None => "The board is full".into(),
        })
    }

    fn stands_upright(&self) -> bool {
        true
    }
}
