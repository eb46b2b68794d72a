use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};

use rand::seq::IndexedRandom;
use sparring_errors::BadInput;

use crate::explain::Silent;
use crate::grid::fen;
use crate::random::Random;
use crate::solver::{BySolving, Prove};
use crate::{
    Diagram, Explain, Outcome, Packing, PlaneKind, Shape, Side, Solution, Symmetry, notation,
};

/// A two-player game of perfect information on a rectangular board.
///
/// A value of this type describes the game; positions are its [`Game::State`]. The players need
/// not alternate. [`crate::conformance`] checks the contracts stated here.
///
/// Only the rules, the planes and the actions are required. Notation has defaults, and
/// [`Game::uci`], [`Game::diagram`] and [`Game::set_up`] are all that it takes to make it pleasant.
pub trait Game: Clone + Send + Sync + 'static {
    type State: Clone + Debug + Send + Sync;
    type Move: Copy + Debug + Eq + Send + Sync;

    /// The name that checkpoints record, such as `clobber:5x6`.
    fn name(&self) -> String;

    fn shape(&self) -> Shape;

    fn start(&self) -> Self::State;

    /// A new balanced starting layout, in games that have such a thing.
    fn random_start(&self, _random: &mut Random) -> Option<Self::State> {
        None
    }

    /// The same rules on a board where the network learns faster what it needs on this one. A new run
    /// starts there.
    fn smaller(&self) -> Option<Self> {
        None
    }

    fn mover(&self, state: &Self::State) -> Side;

    /// Replaces the contents of `moves` with the legal moves.
    fn legal_moves(&self, state: &Self::State, moves: &mut Vec<Self::Move>);

    /// How the game has ended, given its legal moves. Always `Some` when there are none.
    fn outcome(&self, state: &Self::State, legal: &[Self::Move]) -> Option<Outcome>;

    /// Plays a legal move.
    fn play(&self, state: &mut Self::State, choice: Self::Move);

    /// The solver: the exact result of an unfinished position, if it can be found in about the time
    /// that a search of `budget` simulations can spend at each leaf. If a position is solved, so is
    /// the one after a best move, with this budget or sixteen times it, unless that ends the game.
    fn solve(&self, _state: &Self::State, _legal: &[Self::Move], _budget: u32) -> Option<Solution> {
        None
    }

    /// What search and the `solve` command prove results with. The default calls [`Game::solve`].
    fn prover(&self) -> impl Prove<Self> {
        BySolving(self)
    }

    /// Writes the input planes, as the mover sees the board, into zeroed `planes`.
    fn encode(&self, state: &Self::State, planes: &mut [u8]);

    /// What [`Game::encode`] writes into each plane. The default is right for any game, and sends
    /// the most bytes to a GPU.
    fn plane_kinds(&self) -> Vec<PlaneKind> {
        vec![PlaneKind::Counts; self.shape().planes.len()]
    }

    /// Writes the same planes into zeroed `packed`, in the form that goes to a GPU. The default packs what
    /// [`Game::encode`] writes, and a game that has bitboards can do it several times as fast.
    fn encode_packed(&self, state: &Self::State, packing: &Packing, packed: &mut [u8]) {
        packing.pack(&notation::planes(self, state), packed);
    }

    /// The policy index of a legal move. No two legal moves share one.
    fn action(&self, state: &Self::State, choice: Self::Move) -> u16;

    /// A hash of all that the network sees of `transform(state, symmetry)`, and that symmetry.
    /// Giving mirror images one key lets them share an evaluation. The default hashes the planes and
    /// the legal actions, which is right for any game but does that work twice.
    fn canonical(&self, state: &Self::State) -> (u64, Symmetry) {
        let mut hasher = DefaultHasher::new();
        notation::planes(self, state).hash(&mut hasher);
        self.moves(state)
            .into_iter()
            .for_each(|choice| self.action(state, choice).hash(&mut hasher));
        (hasher.finish(), Symmetry::IDENTITY)
    }

    /// The symmetries that leave the play from `state` unchanged.
    fn symmetries(&self, _state: &Self::State) -> &'static [Symmetry] {
        &[Symmetry::IDENTITY]
    }

    fn transform(&self, state: &Self::State, _symmetry: Symmetry) -> Self::State {
        state.clone()
    }

    fn transform_move(&self, choice: Self::Move, _symmetry: Symmetry) -> Self::Move {
        choice
    }

    /// Reads a FEN or an EPD line. The default reads a board and a side to move, for [`Game::set_up`].
    fn parse_fen(&self, text: &str) -> Result<Self::State, BadInput> {
        notation::parse_fen(self, text)
    }

    /// Reads a position to start training games from. Where the board's edge plays no part in the
    /// rules, it may be of a smaller board.
    fn parse_layout(&self, text: &str) -> Result<Self::State, BadInput> {
        self.parse_fen(text)
    }

    /// The position that a diagram of this game's size shows. The default knows only the start, so
    /// other positions have to be given as moves.
    fn set_up(&self, diagram: &Diagram) -> Result<Self::State, BadInput> {
        let start = Some(self.start()).filter(|start| self.diagram(start) == *diagram);
        start.ok_or_else(|| BadInput(notation::ONLY_THE_START.into()))
    }

    /// The default is the board and the side to move of [`Game::diagram`].
    fn fen(&self, state: &Self::State) -> String {
        fen::write(&self.diagram(state))
    }

    /// A move as UCI writes it: one word. The default is made from its `Debug` form.
    fn uci(&self, choice: Self::Move) -> String {
        notation::move_name(choice)
    }

    /// Whether the game began with castling rights that only Chess960 has, so that an engine must be
    /// told `UCI_Chess960`.
    fn is_chess960(&self, _state: &Self::State) -> bool {
        false
    }

    /// A move as UCI writes it under `UCI_Chess960`, where castling is the king's move onto its rook.
    fn chess960_uci(&self, choice: Self::Move) -> String {
        self.uci(choice)
    }

    /// A move in standard algebraic notation (SAN), as it is shown to people.
    fn san(&self, _state: &Self::State, choice: Self::Move) -> String {
        self.uci(choice)
    }

    /// A move as it is written to PGN files: [`Game::san`], unless other programs need another spelling.
    fn pgn_move(&self, state: &Self::State, choice: Self::Move) -> String {
        self.san(state, choice)
    }

    /// Reads a legal move in any notation that the game has.
    fn parse_move(&self, state: &Self::State, text: &str) -> Result<Self::Move, BadInput> {
        notation::parse_move(self, state, text)
    }

    /// What a person is told about moves and positions. The default says nothing.
    fn explainer(&self) -> impl Explain<Self> {
        Silent
    }

    /// The default shows plane 0 as the mover's stones and plane 1 as the other side's.
    fn diagram(&self, state: &Self::State) -> Diagram {
        notation::diagram(self, state)
    }

    /// Plays random moves to the end, for the player `mcts`. A game that reaches `max_plies` more is a draw.
    fn rollout(&self, mut state: Self::State, random: &mut Random) -> Outcome {
        let mut moves = Vec::new();
        for _ in 0..=self.shape().max_plies {
            self.legal_moves(&state, &mut moves);
            match (self.outcome(&state, &moves), moves.choose(random)) {
                (None, Some(&choice)) => self.play(&mut state, choice),
                (outcome, _) => return outcome.unwrap_or(Outcome::DRAW),
            }
        }
        Outcome::DRAW
    }

    /// Returns the legal moves in a new list.
    fn moves(&self, state: &Self::State) -> Vec<Self::Move> {
        let mut moves = Vec::new();
        self.legal_moves(state, &mut moves);
        moves
    }

    /// How the game has ended, if it has.
    fn ending(&self, state: &Self::State) -> Option<Outcome> {
        self.outcome(state, &self.moves(state))
    }

    /// The position after a legal move.
    fn after(&self, state: &Self::State, choice: Self::Move) -> Self::State {
        let mut next = state.clone();
        self.play(&mut next, choice);
        next
    }
}
