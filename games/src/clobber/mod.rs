mod board;
mod group_values;
mod groups;
mod killers;
mod node;
mod ordering;
mod strategy;
mod sum;

pub use self::board::{BoardValue, ClobberBoard};
use self::group_values::GroupValues;
use self::groups::{Board, Colours};
pub use self::strategy::{Claim, Step, Strategy};
pub use self::sum::learned_ordering;
use crate::Explain;
use crate::Packing;
use crate::canvas::{Canvas, Packed, Plain};
use crate::solver::Prove;
use sparring_errors::{BadInput, bad_input};

use crate::grid::{self, Bitboard, Grid, GridMove};
use crate::random::Random;
use crate::solver::{self, Attempt, Part};
use crate::{
    Diagram, Game, GameSpec, Outcome, PlaneKind, Proof, Rules, Shape, Side, Solution, Symmetry,
    epd, notation,
};

const PLANES: &[&str] = &[
    "board",
    "own live stone",
    "opposing live stone",
    "own stone touching an opposing one",
    "opposing stone touching an own one",
    "stone in a group of odd size",
    "stone in a group of two",
    "stone in a group of at most five",
];

/// A board of at least this many squares is learned faster by training on a smaller one first.
const LARGE_BOARD: usize = 64;
/// Here a game soon reaches the part that decides it, and still falls into groups as on a large board.
const SMALLER_BOARD: [usize; 2] = [7, 7];
/// The most stones of a group whose value is worked out for display, in Clobber and in Cannibal Clobber.
const LARGEST_NAMED: [usize; 2] = [10, 6];

/// Clobber and Cannibal Clobber on a board of up to `64 * WORDS` squares.
#[derive(Clone, Debug)]
pub struct Clobber<const WORDS: usize> {
    spec: GameSpec,
    grid: Grid<WORDS>,
    cannibal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stones<const WORDS: usize> {
    own: Bitboard<WORDS>,
    opposing: Bitboard<WORDS>,
    mover: Side,
}

impl<const WORDS: usize> Stones<WORDS> {
    fn colours(&self) -> Colours<WORDS> {
        if self.mover == Side::White {
            [self.own, self.opposing]
        } else {
            [self.opposing, self.own]
        }
    }
}

impl<const WORDS: usize> Clobber<WORDS> {
    /// # Panics
    /// If the board has more than `64 * WORDS` squares.
    pub fn new(spec: GameSpec) -> Self {
        let grid = Grid::new(spec.files(), spec.ranks());
        Self { spec, grid, cannibal: spec.rules() == Rules::Cannibal }
    }

    fn full_board(&self, white: Bitboard<WORDS>) -> Stones<WORDS> {
        Stones { own: white, opposing: self.grid.all - white, mover: Side::White }
    }

    fn board(&self) -> Board<'_, WORDS> {
        Board::new(&self.grid, self.cannibal)
    }

    /// The mover's and the other side's stones that can ever move or be taken.
    fn live(&self, &Stones { own, opposing, .. }: &Stones<WORDS>) -> [Bitboard<WORDS>; 2] {
        let live = self.board().live([own, opposing]);
        [own & live, opposing & live]
    }

    /// Writes the [`PLANES`].
    fn paint(&self, state: &Stones<WORDS>, canvas: &mut impl Canvas) {
        let [own, opposing] = self.live(state);
        canvas.mark(0, self.grid.all);
        canvas.mark(1, own);
        canvas.mark(2, opposing);
        canvas.mark(3, own & self.grid.neighbours(opposing));
        canvas.mark(4, opposing & self.grid.neighbours(own));
        for group in self.grid.groups(own | opposing) {
            let size = group.len();
            for (plane, applies) in [(5, size % 2 == 1), (6, size == 2), (7, size <= 5)] {
                if applies {
                    canvas.mark(plane, group);
                }
            }
        }
    }

    /// A stone that eats one of its own colour just vanishes, so a group can always shed the
    /// leaves of a spanning tree until one stone is left.
    fn solitaire_moves(&self, stones: Bitboard<WORDS>) -> u16 {
        (stones.len() - self.grid.groups(stones).count()) as u16
    }
}

impl<const WORDS: usize> Game for Clobber<WORDS> {
    type State = Stones<WORDS>;
    type Move = GridMove;

    fn name(&self) -> String {
        self.spec.to_string()
    }

    fn shape(&self) -> Shape {
        Shape {
            files: self.grid.files,
            ranks: self.grid.ranks,
            planes: PLANES,
            move_planes: 4,
            max_margin: if self.cannibal { self.grid.squares() as u16 } else { 0 },
            max_plies: self.grid.squares(),
        }
    }

    fn start(&self) -> Self::State {
        self.full_board(self.grid.chequered())
    }

    fn random_start(&self, random: &mut Random) -> Option<Self::State> {
        Some(self.full_board(self.grid.random_half(random)))
    }

    fn smaller(&self) -> Option<Self> {
        (self.grid.squares() >= LARGE_BOARD).then(|| Self::new(self.spec.on_board(SMALLER_BOARD)))
    }

    fn mover(&self, state: &Self::State) -> Side {
        state.mover
    }

    fn legal_moves(&self, state: &Self::State, moves: &mut Vec<GridMove>) {
        moves.clear();
        let targets = if self.cannibal { state.own | state.opposing } else { state.opposing };
        self.grid.steps(state.own, targets, |step| moves.push(step));
    }

    fn outcome(&self, state: &Self::State, legal: &[GridMove]) -> Option<Outcome> {
        legal.is_empty().then(|| Outcome {
            winner: Some(!state.mover),
            margin: if self.cannibal { self.solitaire_moves(state.opposing) } else { 0 },
        })
    }

    fn play(&self, state: &mut Self::State, step: GridMove) {
        let (from, to) = self.grid.ends(step);
        let from = Bitboard::only(from);
        let to = Bitboard::only(to);
        let moved = (state.own - from) | to;
        *state = Stones { own: state.opposing - to, opposing: moved, mover: !state.mover };
    }

    fn solve(&self, state: &Self::State, _legal: &[GridMove], budget: u32) -> Option<Solution> {
        solver::solve_afresh(self, state, budget)
    }

    fn encode(&self, state: &Self::State, bytes: &mut [u8]) {
        self.paint(state, &mut Plain { planes: PLANES.len(), bytes });
    }

    fn encode_packed(&self, state: &Self::State, packing: &Packing, bytes: &mut [u8]) {
        self.paint(state, &mut Packed { packing, bytes });
    }

    fn plane_kinds(&self) -> Vec<PlaneKind> {
        vec![PlaneKind::Binary; PLANES.len()]
    }

    fn action(&self, _state: &Self::State, step: GridMove) -> u16 {
        step.from * 4 + step.direction as u16
    }

    fn canonical(&self, state: &Self::State) -> (u64, Symmetry) {
        self.grid.canonical(self.live(state).into_iter().zip([0, 1]), self.symmetries(state))
    }

    fn symmetries(&self, _state: &Self::State) -> &'static [Symmetry] {
        Symmetry::of_board(self.grid.files, self.grid.ranks)
    }

    fn transform(&self, state: &Self::State, symmetry: Symmetry) -> Self::State {
        let [own, opposing] =
            [state.own, state.opposing].map(|stones| self.grid.transform(stones, symmetry));
        Stones { own, opposing, mover: state.mover }
    }

    #[inline]
    fn transform_move(&self, step: GridMove, symmetry: Symmetry) -> GridMove {
        self.grid.transform_step(step, symmetry)
    }

    fn parse_fen(&self, text: &str) -> Result<Self::State, BadInput> {
        let (Diagram { squares, mover, .. }, [white, black]) = self.grid.parse_fen(text)?;
        if squares.iter().flatten().any(|piece| piece.count > 1) {
            return Err(bad_input!("{} has no towers", self.spec).at(epd::quote(text)));
        }
        let (own, opposing) = if mover == Side::White { (white, black) } else { (black, white) };
        Ok(Stones { own, opposing, mover })
    }

    fn parse_layout(&self, text: &str) -> Result<Self::State, BadInput> {
        self.parse_fen(self.grid.centred(text).as_deref().unwrap_or(text))
    }

    fn uci(&self, step: GridMove) -> String {
        self.grid.uci(step)
    }

    /// Fairy-Stockfish has Clobber, and reads only its own SAN.
    fn pgn_move(&self, state: &Self::State, step: GridMove) -> String {
        if self.cannibal { self.uci(step) } else { self.grid.san(step, &self.moves(state)) }
    }

    fn parse_move(&self, state: &Self::State, text: &str) -> Result<GridMove, BadInput> {
        let in_san = self.grid.parse_san(text, &self.moves(state));
        in_san.map_or_else(|| notation::parse_move(self, state, text), Ok)
    }

    fn prover(&self) -> impl Prove<Self> {
        self
    }

    fn explainer(&self) -> impl Explain<Self> {
        self
    }

    fn diagram(&self, state: &Self::State) -> Diagram {
        self.grid.diagram(state.mover, [state.own, state.opposing], |_| 1)
    }
}

impl<const WORDS: usize> Prove<Clobber<WORDS>> for &Clobber<WORDS> {
    fn finds_only_short_wins(&self) -> bool {
        false
    }

    fn proof_size(&self, state: &Stones<WORDS>) -> Option<u64> {
        Some(sum::proof_size(self.board(), state.colours()))
    }

    /// Cannibal Clobber's margin is no sum of its groups' values, so only its winner is proved.
    fn prove(
        &self,
        state: &Stones<WORDS>,
        _: &[GridMove],
        attempt: &mut Attempt<'_>,
    ) -> Option<Proof> {
        let board = self.board();
        let stones = state.colours();
        let mover = state.mover;
        let winner = if sum::mover_wins(board, stones, mover, attempt)? { mover } else { !mover };
        let plies = board.live(stones).len().saturating_sub(1) as u16;
        Some(Proof { winner: Some(winner), margin: 0, exact: !self.cannibal, plies })
    }

    fn parts(&self, state: &Stones<WORDS>) -> Vec<Part> {
        let board = self.board();
        let mut known = GroupValues::default();
        let part = |group: Colours<WORDS>| {
            let squares = group[0] | group[1];
            let is_small = squares.len() <= LARGEST_NAMED[usize::from(self.cannibal)];
            let value = is_small.then(|| known.value(board, group, &|| false));
            Part {
                squares: squares.squares().map(|square| self.grid.square_name(square)).collect(),
                value: value.and_then(|value| known.values.name(value)),
            }
        };
        board.groups(state.colours()).map(part).collect()
    }

    fn as_clobber(&self, state: &Stones<WORDS>) -> Option<ClobberBoard> {
        let colours = state.colours();
        let squares = (0..self.grid.squares()).map(|at| groups::owner(colours, at)).collect();
        Some(ClobberBoard { cannibal: self.cannibal, files: self.grid.files, squares })
    }
}

impl<const WORDS: usize> Explain<Clobber<WORDS>> for &Clobber<WORDS> {
    fn why_illegal(&self, state: &Stones<WORDS>, text: &str) -> Option<String> {
        Some(grid::why_illegal(&self.diagram(state), text, "stone"))
    }

    fn why_over(&self, state: &Stones<WORDS>) -> Option<String> {
        let loser = state.mover;
        let margin = self.ending(state)?.margin;
        let mut reason = format!("{loser} has no move left");
        if margin > 0 {
            reason += &format!("; the margin counts the moves that {} could still make", !loser);
        }
        Some(reason)
    }
}
