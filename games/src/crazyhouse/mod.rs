mod checks;
mod explain;
mod mate;
mod moves;
mod notation;
mod planes;
mod policy;

use shakmaty::variant::Crazyhouse as Board;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{
    Bitboard, CastlingMode, Color, EnPassantMode, File, Move, Position as _, Setup, Square,
};
use sparring_errors::BadInput;

use crate::canvas::{Packed, Plain};
use crate::random::scramble;
use crate::solver::{Attempt, Prove};
use crate::{
    Diagram, Explain, Game, Outcome, Packing, Piece, PlaneKind, Proof, Shape, Side, Solution,
    Symmetry,
};

/// Crazyhouse as on Lichess: no fifty-move rule and no draw by insufficient material. From a shuffled
/// start it castles as Chess960 does.
#[derive(Clone, Copy, Debug)]
pub struct Crazyhouse;

#[derive(Debug)]
pub struct Position {
    board: Board,
    /// The hash covers pockets, promoted marks, castling rights and a playable en passant square.
    hash: Zobrist64,
    /// The hash of every earlier position: captures can be undone, so none is out of reach.
    history: Vec<Zobrist64>,
    /// The hashes that are in `history` twice, so that their next occurrence is a draw.
    twice_seen: Vec<Zobrist64>,
}

impl Position {
    fn new(board: Board) -> Self {
        let hash = board.zobrist_hash(EnPassantMode::Legal);
        Self { board, hash, history: Vec::new(), twice_seen: Vec::new() }
    }

    /// How often this position has stood on the board before.
    fn repetitions(&self) -> usize {
        self.history.iter().filter(|&&earlier| earlier == self.hash).count()
    }

    /// Adds the position to its own history.
    fn remember(&mut self) {
        if self.history.contains(&self.hash) {
            self.twice_seen.push(self.hash);
        }
        self.history.push(self.hash);
    }
}

impl Clone for Position {
    fn clone(&self) -> Self {
        let history = self.history.clone();
        let twice_seen = self.twice_seen.clone();
        Self { board: self.board.clone(), hash: self.hash, history, twice_seen }
    }

    /// Keeps the history's allocation: search copies the root for every simulation.
    fn clone_from(&mut self, source: &Self) {
        self.board.clone_from(&source.board);
        self.hash = source.hash;
        self.history.clone_from(&source.history);
        self.twice_seen.clone_from(&source.twice_seen);
    }
}

fn side(color: Color) -> Side {
    color.fold_wb(Side::White, Side::Black)
}

/// Accepts more material than chess allows, and drops void castling rights and en passant squares.
fn from_setup(setup: Setup) -> Result<Board, Box<shakmaty::PositionError<Board>>> {
    use shakmaty::PositionError;
    let mode = CastlingMode::detect(&setup);
    setup
        .position(mode)
        .or_else(PositionError::ignore_too_much_material)
        .or_else(PositionError::ignore_invalid_castling_rights)
        .or_else(PositionError::ignore_invalid_ep_square)
        .map_err(Box::new)
}

impl Game for Crazyhouse {
    type State = Position;
    type Move = Move;

    fn name(&self) -> String {
        "crazyhouse".into()
    }

    fn shape(&self) -> Shape {
        Shape {
            files: 8,
            ranks: 8,
            planes: planes::NAMES,
            move_planes: policy::PLANES.into(),
            max_margin: 0,
            max_plies: 400,
        }
    }

    fn start(&self) -> Position {
        Position::new(Board::new())
    }

    fn mover(&self, state: &Position) -> Side {
        side(state.board.turn())
    }

    fn legal_moves(&self, state: &Position, moves: &mut Vec<Move>) {
        moves::legal(&state.board, moves);
    }

    fn outcome(&self, state: &Position, legal: &[Move]) -> Option<Outcome> {
        if legal.is_empty() && state.board.is_check() {
            return Some(Outcome::win(!self.mover(state)));
        }
        (legal.is_empty() || state.repetitions() >= 2).then_some(Outcome::DRAW)
    }

    fn play(&self, state: &mut Position, choice: Move) {
        state.remember();
        let updated = state.board.update_zobrist_hash(state.hash, choice, EnPassantMode::Legal);
        state.board.play_unchecked(choice);
        state.hash = updated.unwrap_or_else(|| state.board.zobrist_hash(EnPassantMode::Legal));
    }

    fn solve(&self, state: &Position, legal: &[Move], budget: u32) -> Option<Solution> {
        mate::solve(state, legal, budget, &mut 0)
    }

    fn encode(&self, state: &Position, bytes: &mut [u8]) {
        planes::paint(state, &mut Plain { planes: planes::NAMES.len(), bytes });
    }

    fn encode_packed(&self, state: &Position, packing: &Packing, bytes: &mut [u8]) {
        planes::paint(state, &mut Packed { packing, bytes });
    }

    fn plane_kinds(&self) -> Vec<PlaneKind> {
        planes::kinds()
    }

    #[inline]
    fn action(&self, state: &Position, choice: Move) -> u16 {
        policy::action(state.board.turn(), choice)
    }

    fn canonical(&self, state: &Position) -> (u64, Symmetry) {
        // The Zobrist hash does not say which rook may castle, where that is not the corner's.
        let inner_rooks = state.board.castles().castling_rights() & !Bitboard::CORNERS;
        let rest = inner_rooks.0.rotate_left(16) ^ state.repetitions() as u64;
        (state.hash.0 ^ scramble(rest), Symmetry::IDENTITY)
    }

    fn symmetries(&self, state: &Position) -> &'static [Symmetry] {
        if state.board.castles().any() { &[Symmetry::IDENTITY] } else { Symmetry::left_right() }
    }

    /// A mirror image remembers how often it has occurred, and no other history.
    fn transform(&self, state: &Position, symmetry: Symmetry) -> Position {
        if symmetry == Symmetry::IDENTITY {
            return state.clone();
        }
        let mut setup = state.board.to_setup(EnPassantMode::Legal);
        setup.board.flip_horizontal();
        setup.promoted = setup.promoted.flip_horizontal();
        setup.ep_square = setup.ep_square.map(Square::flip_horizontal);
        setup.castling_rights = Bitboard::EMPTY;
        let board =
            from_setup(setup).or_else(|error| error.ignore_impossible_check().map_err(drop));
        let mut image =
            Position::new(board.expect("the mirror image of a legal position is legal"));
        (0..state.repetitions()).for_each(|_| image.remember());
        image
    }

    #[inline]
    fn transform_move(&self, choice: Move, symmetry: Symmetry) -> Move {
        if symmetry == Symmetry::IDENTITY { choice } else { moves::mirrored(choice) }
    }

    fn parse_fen(&self, text: &str) -> Result<Position, BadInput> {
        notation::parse_fen(text).map(Position::new)
    }

    fn fen(&self, state: &Position) -> String {
        shakmaty::fen::Fen::from_position(&state.board, EnPassantMode::Legal).to_string()
    }

    fn uci(&self, choice: Move) -> String {
        // Standard castling is written as the king's two steps, and any other as the king onto its rook.
        let is_usual = matches!(choice, Move::Castle { king, rook }
            if king.file() == File::E && Bitboard::CORNERS.contains(rook));
        choice.to_uci(CastlingMode::from_standard(is_usual)).to_string()
    }

    fn is_chess960(&self, state: &Position) -> bool {
        state.board.castles().mode().is_chess960()
    }

    fn chess960_uci(&self, choice: Move) -> String {
        choice.to_uci(CastlingMode::Chess960).to_string()
    }

    fn san(&self, state: &Position, choice: Move) -> String {
        notation::san(&state.board, choice)
    }

    /// Fairy-Stockfish reads a pawn's drop only with its letter.
    fn pgn_move(&self, state: &Position, choice: Move) -> String {
        let san = self.san(state, choice);
        if san.starts_with('@') { format!("P{san}") } else { san }
    }

    fn parse_move(&self, state: &Position, text: &str) -> Result<Move, BadInput> {
        notation::parse_move(&state.board, text)
            .map_err(|problem| BadInput(format!("'{text}' is {problem} in {}", self.fen(state))))
    }

    fn prover(&self) -> impl Prove<Self> {
        self
    }

    fn explainer(&self) -> impl Explain<Self> {
        self
    }

    fn diagram(&self, state: &Position) -> Diagram {
        let board = &state.board;
        let shown = |piece: shakmaty::Piece, count: u8, promoted| Piece {
            side: side(piece.color),
            role: piece.role.char(),
            count: count.into(),
            promoted,
        };
        let on_square =
            |at| Some(shown(board.board().piece_at(at)?, 1, board.promoted().contains(at)));
        let in_hand = |piece| shown(piece, moves::in_pocket(board, piece), false);
        let pieces =
            Color::ALL.into_iter().flat_map(|color| moves::DROPS.map(|role| role.of(color)));
        Diagram {
            files: 8,
            ranks: 8,
            squares: Square::ALL.into_iter().map(on_square).collect(),
            pockets: pieces.map(in_hand).filter(|piece| piece.count > 0).collect(),
            mover: self.mover(state),
        }
    }
}

impl Prove<Crazyhouse> for &Crazyhouse {
    fn prove(&self, state: &Position, legal: &[Move], attempt: &mut Attempt<'_>) -> Option<Proof> {
        mate::solve(state, legal, attempt.budget(), &mut attempt.nodes).map(Proof::from)
    }

    fn winning_line(&self, state: &Position, budget: u32) -> Vec<Move> {
        mate::line(state, &self.moves(state), budget)
    }
}

impl Explain<Crazyhouse> for &Crazyhouse {
    fn why_illegal(&self, state: &Position, text: &str) -> Option<String> {
        Some(explain::why_illegal(&state.board, text))
    }

    fn why_over(&self, state: &Position) -> Option<String> {
        let legal = self.moves(state);
        let mover = self.mover(state);
        Some(match self.outcome(state, &legal)?.winner {
            Some(_) => format!("{mover} is checkmated"),
            None if legal.is_empty() => format!("{mover} has no move left and is not in check"),
            None => "Repetition: this position has occurred three times".into(),
        })
    }

    fn checked_king(&self, Position { board, .. }: &Position) -> Option<usize> {
        board.board().king_of(board.turn()).filter(|_| board.is_check()).map(usize::from)
    }

    fn fen_warning(&self, text: &str) -> Option<String> {
        notation::dropped_rights(text)
    }
}
