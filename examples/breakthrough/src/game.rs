//! Breakthrough, by Dan Troyka. A pawn steps straight or diagonally forward, and captures diagonally.
//! Whoever reaches the far rank wins, and a side without a move loses.

use sparring_games::grid::{Bitboard, Direction, Grid};
use sparring_games::{BadInput, Diagram, Game, Outcome, Shape, Side, Symmetry};

const PLANES: &[&str] = &["own pawn", "opposing pawn", "board"];

/// The first is the default.
pub fn boards() -> impl Iterator<Item = Breakthrough> {
    [6, 5, 8].into_iter().map(|side| Breakthrough { grid: Grid::new(side, side) })
}

#[derive(Clone)]
pub struct Breakthrough {
    grid: Grid<1>,
}

#[derive(Clone, Debug)]
pub struct Position {
    own: Bitboard<1>,
    opposing: Bitboard<1>,
    mover: Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    from: usize,
    to: usize,
}

impl Breakthrough {
    /// Where `square` is for `side`, which always sees itself moving up the board.
    fn seen_by(&self, side: Side, square: usize) -> usize {
        let Grid { files, ranks, .. } = self.grid;
        match side {
            Side::White => square,
            Side::Black => (ranks - 1 - square / files) * files + square % files,
        }
    }

    /// The squares of the first so many `ranks`, counted from `side`.
    fn home(&self, side: Side, ranks: usize) -> Bitboard<1> {
        (0..ranks * self.grid.files).map(|square| self.seen_by(side, square)).collect()
    }
}

impl Game for Breakthrough {
    type State = Position;
    type Move = Move;

    fn name(&self) -> String {
        format!("breakthrough:{}x{}", self.grid.files, self.grid.ranks)
    }

    fn shape(&self) -> Shape {
        let Grid { files, ranks, .. } = self.grid;
        let max_plies = 4 * files * ranks;
        Shape { files, ranks, planes: PLANES, move_planes: 3, max_margin: 0, max_plies }
    }

    fn start(&self) -> Position {
        let [own, opposing] = [Side::White, Side::Black].map(|side| self.home(side, 2));
        Position { own, opposing, mover: Side::White }
    }

    fn mover(&self, state: &Position) -> Side {
        state.mover
    }

    fn legal_moves(&self, &Position { own, opposing, mover }: &Position, moves: &mut Vec<Move>) {
        moves.clear();
        if !(opposing & self.home(mover, 1)).is_empty() {
            return;
        }
        let forward = if mover == Side::White { Direction::Up } else { Direction::Down };
        for from in own.squares() {
            let ahead = self.grid.shift(Bitboard::only(from), forward);
            let [left, right] =
                [Direction::Left, Direction::Right].map(|way| self.grid.shift(ahead, way));
            let targets = ((ahead - opposing) | left | right) - own;
            moves.extend(targets.squares().map(|to| Move { from, to }));
        }
    }

    fn outcome(&self, state: &Position, legal: &[Move]) -> Option<Outcome> {
        legal.is_empty().then(|| Outcome::win(!state.mover))
    }

    fn play(&self, state: &mut Position, Move { from, to }: Move) {
        let (from, to) = (Bitboard::only(from), Bitboard::only(to));
        let moved = (state.own - from) | to;
        *state = Position { own: state.opposing - to, opposing: moved, mover: !state.mover };
    }

    fn encode(&self, state: &Position, planes: &mut [u8]) {
        for (plane, set) in [state.own, state.opposing, self.grid.all].into_iter().enumerate() {
            for square in set.squares() {
                planes[self.seen_by(state.mover, square) * PLANES.len() + plane] = 1;
            }
        }
    }

    fn action(&self, state: &Position, Move { from, to }: Move) -> u16 {
        let left_ahead_or_right = 1 + to % self.grid.files - from % self.grid.files;
        (3 * self.seen_by(state.mover, from) + left_ahead_or_right) as u16
    }

    // All that follows is optional. The mirror image doubles the training data.

    fn symmetries(&self, _: &Position) -> &'static [Symmetry] {
        Symmetry::left_right()
    }

    fn transform(&self, state: &Position, symmetry: Symmetry) -> Position {
        let [own, opposing] =
            [state.own, state.opposing].map(|set| self.grid.transform(set, symmetry));
        Position { own, opposing, mover: state.mover }
    }

    fn transform_move(&self, Move { from, to }: Move, symmetry: Symmetry) -> Move {
        Move { from: self.grid.image(from, symmetry), to: self.grid.image(to, symmetry) }
    }

    // These three give moves such as `a2b3`, and FEN.

    fn uci(&self, Move { from, to }: Move) -> String {
        self.grid.square_name(from) + &self.grid.square_name(to)
    }

    fn diagram(&self, state: &Position) -> Diagram {
        self.grid.diagram(state.mover, [state.own, state.opposing], |_| 1)
    }

    fn set_up(&self, diagram: &Diagram) -> Result<Position, BadInput> {
        let pawns = |side| {
            let is_there =
                |&square: &usize| diagram.squares[square].is_some_and(|p| p.side == side);
            self.grid.all.squares().filter(is_there).collect()
        };
        Ok(Position {
            own: pawns(diagram.mover),
            opposing: pawns(!diagram.mover),
            mover: diagram.mover,
        })
    }
}

#[test]
fn the_game_keeps_the_contracts() {
    boards().for_each(|game| sparring_games::conformance::check(&game, 0, 20));
}
