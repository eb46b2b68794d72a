mod endgame;

use sparring_errors::{BadInput, bad_input};

use crate::grid::{self, Bitboard, Grid, GridMove};
use crate::random::Random;
use crate::solver::{self, Attempt, Prove};
use crate::{
    Diagram, Explain, Game, GameSpec, Outcome, PlaneKind, Proof, Rules, Shape, Side, Solution,
    Symmetry, epd,
};

const PLANES: &[&str] = &[
    "board",
    "tower in a group of an odd number",
    "own tower",
    "own height, up to 255",
    "own height beyond 255",
    "own tower that can move",
    "own highest tower",
    "height of the highest own tower that is out of play, up to 255",
    "own tower next to a higher opposing one",
    "opposing tower",
    "opposing height, up to 255",
    "opposing height beyond 255",
    "opposing tower that can move",
    "opposing highest tower",
    "height of the highest opposing tower that is out of play, up to 255",
    "opposing tower next to a higher own one",
];
const PLANES_PER_SIDE: usize = 7;
const MOVE_PLANES: u16 = 5;
/// A pass is the fifth policy plane at a1.
const PASS_ACTION: u16 = 4;
/// The greatest height that the two height planes can show.
const MAX_PIECES: u16 = 510;

/// San Jego, under either rule set, on a board of up to `64 * WORDS` squares.
#[derive(Clone, Debug)]
pub struct SanJego<const WORDS: usize> {
    spec: GameSpec,
    grid: Grid<WORDS>,
    opposing_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Towers<const WORDS: usize> {
    own: Bitboard<WORDS>,
    opposing: Bitboard<WORDS>,
    heights: [[u16; 64]; WORDS],
    mover: Side,
}

impl<const WORDS: usize> Towers<WORDS> {
    fn new(
        [own, opposing]: [Bitboard<WORDS>; 2],
        mover: Side,
        height: impl Fn(usize) -> u16,
    ) -> Self {
        let mut heights = [[0; 64]; WORDS];
        for square in (own | opposing).squares() {
            heights.as_flattened_mut()[square] = height(square);
        }
        Self { own, opposing, heights, mover }
    }

    fn height(&self, square: usize) -> u16 {
        self.heights.as_flattened()[square]
    }

    fn highest(&self, among: Bitboard<WORDS>) -> u16 {
        among.squares().map(|square| self.height(square)).max().unwrap_or(0)
    }
}

impl<const WORDS: usize> SanJego<WORDS> {
    /// # Panics
    /// If the board has more than `64 * WORDS` squares.
    pub fn new(spec: GameSpec) -> Self {
        let grid = Grid::new(spec.files(), spec.ranks());
        Self { spec, grid, opposing_only: spec.rules() == Rules::SanJegoOppose }
    }

    fn full_board(&self, white: Bitboard<WORDS>) -> Towers<WORDS> {
        Towers::new([white, self.grid.all - white], Side::White, |_| 1)
    }

    fn targets(&self, movers: Bitboard<WORDS>, others: Bitboard<WORDS>) -> Bitboard<WORDS> {
        if self.opposing_only { others } else { movers | others }
    }

    fn mobile(&self, movers: Bitboard<WORDS>, others: Bitboard<WORDS>) -> Bitboard<WORDS> {
        movers & self.grid.neighbours(self.targets(movers, others))
    }

    /// The towers that can ever move or be taken.
    fn in_play(&self, &Towers { own, opposing, .. }: &Towers<WORDS>) -> Bitboard<WORDS> {
        self.grid.flood(self.mobile(own, opposing) | self.mobile(opposing, own), own | opposing)
    }
}

impl<const WORDS: usize> Game for SanJego<WORDS> {
    type State = Towers<WORDS>;
    /// `None` is a pass.
    type Move = Option<GridMove>;

    fn name(&self) -> String {
        self.spec.to_string()
    }

    fn shape(&self) -> Shape {
        Shape {
            files: self.grid.files,
            ranks: self.grid.ranks,
            planes: PLANES,
            move_planes: MOVE_PLANES.into(),
            max_margin: MAX_PIECES,
            max_plies: 2 * self.grid.squares(),
        }
    }

    fn start(&self) -> Self::State {
        self.full_board(self.grid.chequered())
    }

    fn random_start(&self, random: &mut Random) -> Option<Self::State> {
        Some(self.full_board(self.grid.random_half(random)))
    }

    fn mover(&self, state: &Self::State) -> Side {
        state.mover
    }

    fn legal_moves(&self, state: &Self::State, moves: &mut Vec<Self::Move>) {
        moves.clear();
        let targets = self.targets(state.own, state.opposing);
        self.grid.steps(state.own, targets, |step| moves.push(Some(step)));
        if moves.is_empty() && !self.mobile(state.opposing, state.own).is_empty() {
            moves.push(None);
        }
    }

    fn outcome(&self, state: &Self::State, legal: &[Self::Move]) -> Option<Outcome> {
        legal.is_empty().then(|| {
            let lead = state.highest(state.own) as i16 - state.highest(state.opposing) as i16;
            Outcome::from_score(lead + lead.signum(), state.mover)
        })
    }

    fn play(&self, state: &mut Self::State, choice: Self::Move) {
        if let Some(step) = choice {
            let (from, to) = self.grid.ends(step);
            let heights = state.heights.as_flattened_mut();
            heights[to] += std::mem::take(&mut heights[from]);
            state.own = (state.own - Bitboard::only(from)) | Bitboard::only(to);
            state.opposing = state.opposing - Bitboard::only(to);
        }
        std::mem::swap(&mut state.own, &mut state.opposing);
        state.mover = !state.mover;
    }

    fn solve(&self, state: &Self::State, _legal: &[Self::Move], budget: u32) -> Option<Solution> {
        solver::solve_afresh(self, state, budget)
    }

    fn encode(&self, state: &Self::State, planes: &mut [u8]) {
        let mut paint = |plane: usize, squares: Bitboard<WORDS>, value: u16| {
            for square in squares.squares() {
                planes[square * PLANES.len() + plane] = value.min(255) as u8;
            }
        };
        let own = state.own;
        let opposing = state.opposing;
        let mobile = [self.mobile(own, opposing), self.mobile(opposing, own)];
        let in_play = self.in_play(state);
        paint(0, self.grid.all, 1);
        for group in self.grid.groups(in_play) {
            paint(1, group, group.len() as u16 % 2);
        }
        for (side, towers) in [own, opposing].into_iter().enumerate() {
            let first = 2 + side * PLANES_PER_SIDE;
            let highest = state.highest(towers);
            paint(first, towers, 1);
            paint(first + 3, mobile[side], 1);
            paint(first + 5, self.grid.all, state.highest(towers - in_play));
            for square in towers.squares() {
                let tower = Bitboard::only(square);
                let height = state.height(square);
                paint(first + 1, tower, height);
                paint(first + 2, tower, height.saturating_sub(255));
                paint(first + 4, tower, (height == highest).into());
                let rivals = self.grid.neighbours(tower) - towers;
                paint(first + 6, tower, (state.highest(rivals) > height).into());
            }
        }
    }

    fn plane_kinds(&self) -> Vec<PlaneKind> {
        use PlaneKind::{Binary, Counts, Uniform};
        let side: [_; PLANES_PER_SIDE] = [Binary, Counts, Counts, Binary, Binary, Uniform, Binary];
        [&[Uniform, Binary][..], &side, &side].concat()
    }

    fn action(&self, _state: &Self::State, choice: Self::Move) -> u16 {
        choice.map_or(PASS_ACTION, |step| step.from * MOVE_PLANES + step.direction as u16)
    }

    fn canonical(&self, state: &Self::State) -> (u64, Symmetry) {
        let content = |square| 2 * state.height(square) + u16::from(state.own.contains(square));
        let towers = (state.own | state.opposing).squares();
        let contents = towers.map(|square| (Bitboard::only(square), content(square)));
        self.grid.canonical(contents, self.symmetries(state))
    }

    fn symmetries(&self, _state: &Self::State) -> &'static [Symmetry] {
        Symmetry::of_board(self.grid.files, self.grid.ranks)
    }

    fn transform(&self, state: &Self::State, symmetry: Symmetry) -> Self::State {
        let [own, opposing] =
            [state.own, state.opposing].map(|towers| self.grid.transform(towers, symmetry));
        let mut heights = [[0; 64]; WORDS];
        for square in (state.own | state.opposing).squares() {
            heights.as_flattened_mut()[self.grid.image(square, symmetry)] = state.height(square);
        }
        Towers { own, opposing, heights, mover: state.mover }
    }

    fn transform_move(&self, choice: Self::Move, symmetry: Symmetry) -> Self::Move {
        choice.map(|step| self.grid.transform_step(step, symmetry))
    }

    fn parse_fen(&self, text: &str) -> Result<Self::State, BadInput> {
        let (Diagram { squares, mover, .. }, [white, black]) = self.grid.parse_fen(text)?;
        let pieces: u32 = squares.iter().flatten().map(|tower| u32::from(tower.count)).sum();
        if pieces > MAX_PIECES.into() {
            let error = bad_input!("the towers hold {pieces} pieces, and the most is {MAX_PIECES}");
            return Err(error.at(epd::quote(text)));
        }
        let sides = if mover == Side::White { [white, black] } else { [black, white] };
        Ok(Towers::new(sides, mover, |square| squares[square].map_or(0, |tower| tower.count)))
    }

    fn parse_layout(&self, text: &str) -> Result<Self::State, BadInput> {
        self.parse_fen(self.grid.centred(text).as_deref().unwrap_or(text))
    }

    fn uci(&self, choice: Self::Move) -> String {
        choice.map_or("0000".into(), |step| self.grid.uci(step))
    }

    fn san(&self, _state: &Self::State, choice: Self::Move) -> String {
        choice.map_or("pass".into(), |step| self.grid.uci(step))
    }

    fn pgn_move(&self, _state: &Self::State, choice: Self::Move) -> String {
        self.uci(choice)
    }

    fn prover(&self) -> impl Prove<Self> {
        self
    }

    fn explainer(&self) -> impl Explain<Self> {
        self
    }

    fn diagram(&self, state: &Self::State) -> Diagram {
        self.grid.diagram(state.mover, [state.own, state.opposing], |square| state.height(square))
    }
}

impl<const WORDS: usize> Prove<SanJego<WORDS>> for &SanJego<WORDS> {
    fn finds_only_short_wins(&self) -> bool {
        false
    }

    /// The estimate is exponential in the pairs of neighbours in play, fitted to positions from random play.
    fn proof_size(&self, state: &Towers<WORDS>) -> Option<u64> {
        let per_pair = if self.opposing_only { 12 } else { 16 };
        Some(1 << (per_pair * self.grid.pairs(self.in_play(state)) / 20).min(63))
    }

    fn prove(
        &self,
        state: &Towers<WORDS>,
        _: &[Option<GridMove>],
        attempt: &mut Attempt<'_>,
    ) -> Option<Proof> {
        endgame::prove(self, state, attempt)
    }
}

impl<const WORDS: usize> Explain<SanJego<WORDS>> for &SanJego<WORDS> {
    fn why_illegal(&self, state: &Towers<WORDS>, text: &str) -> Option<String> {
        Some(grid::why_illegal(&self.diagram(state), text, "tower"))
    }

    fn why_over(&self, state: &Towers<WORDS>) -> Option<String> {
        let highest = |side: Side| {
            let towers = if side == state.mover { state.own } else { state.opposing };
            match towers.squares().max_by_key(|&square| state.height(square)) {
                Some(at) => format!("{} on {}", state.height(at), self.grid.square_name(at)),
                None => "none".into(),
            }
        };
        let [white, black] = [Side::White, Side::Black].map(highest);
        let margin =
            if self.ending(state)?.margin > 0 { "; the margin is the difference" } else { "" };
        Some(format!("No move is left. Highest towers: White {white}, Black {black}{margin}"))
    }
}
