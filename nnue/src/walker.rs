//! Chooses the positions to label.
//!
//! An alpha-beta search starts in a sound position, and evaluates the ends of lines that are part good
//! moves and part nonsense. So a walker plays a game by the teacher's bare policy, and on the way takes
//! side lines in which many moves are random.

use rand::Rng;
use rand::seq::IndexedRandom;
use sparring_games::random::{self, Random};
use sparring_games::{Clobber, Crazyhouse, Explain, Game};
use sparring_search::{Value, Wdl};

use crate::labels::Labels;

/// The chance that a side line starts from a position of the game. It rises to this over the first plies,
/// because openings are few and soon learned.
const SIDE_LINE_STARTS: f64 = 0.6;
const OPENING_PLIES: usize = 50;
/// The chance that a side line ends after each of its moves.
const SIDE_LINE_ENDS: f64 = 0.1;
/// The share of random moves in a side line.
const RANDOM_IN_SIDE_LINE: f64 = 0.3;
/// In the game, a move is random with this chance times the mover's advantage, which keeps it open.
const RANDOM_WHEN_AHEAD: f64 = 0.15;

/// What labelling needs to know of a game beyond its rules.
pub trait Labelled: Game {
    /// The solver labels what it can prove within this budget.
    const SOLVER_BUDGET: u32;

    /// A game starts with up to this many random moves.
    fn random_plies(&self) -> usize;
}

impl Labelled for Crazyhouse {
    const SOLVER_BUDGET: u32 = 50;

    fn random_plies(&self) -> usize {
        6
    }
}

impl<const WORDS: usize> Labelled for Clobber<WORDS> {
    const SOLVER_BUDGET: u32 = 100;

    fn random_plies(&self) -> usize {
        self.shape().squares() / 3
    }
}

pub struct Walker<'a, G: Game> {
    game: &'a G,
    random: Random,
    main_line: G::State,
    plies: usize,
    side_line: Option<G::State>,
    /// The legal moves of [`Self::position`].
    pub moves: Vec<G::Move>,
}

impl<'a, G: Labelled> Walker<'a, G> {
    pub fn new(game: &'a G, random: Random) -> Self {
        let main_line = game.start();
        let mut walker = Self { game, random, main_line, plies: 0, side_line: None, moves: vec![] };
        walker.start_game();
        walker
    }

    pub fn position(&self) -> &G::State {
        self.side_line.as_ref().unwrap_or(&self.main_line)
    }

    /// Goes on to a position that needs the teacher. The solver labels those that it proves on the way.
    pub fn seek(&mut self, labels: &mut Labels) {
        let game = self.game;
        loop {
            let position = self.side_line.as_ref().unwrap_or(&self.main_line);
            game.legal_moves(position, &mut self.moves);
            if game.outcome(position, &self.moves).is_some() || self.plies > game.shape().max_plies
            {
                self.end_line();
                continue;
            }
            let Some(solution) = game.solve(position, &self.moves, G::SOLVER_BUDGET) else {
                return;
            };
            let score = Value::from(solution.outcome).seen_by(game.mover(position)).score();
            self.label(score, labels);
            // A game that is decided ends here, with one last side line.
            let choice = self.random_move();
            if self.side_line.is_none() {
                self.side_line = Some(self.main_line.clone());
                self.start_game();
            }
            self.extend_side_line(choice);
        }
    }

    /// Takes the teacher's answer for the position that was sought, and makes a move.
    pub fn step(&mut self, wdl: Wdl, policy: &[f32], labels: &mut Labels) {
        self.label(wdl.score(), labels);
        let random_share = match self.side_line {
            Some(_) => RANDOM_IN_SIDE_LINE,
            None => RANDOM_WHEN_AHEAD * f64::from(wdl.advantage()),
        };
        let is_random = self.random.random::<f64>() < random_share;
        let choice = if is_random { self.random_move() } else { self.policy_move(policy) };
        if self.side_line.is_some() {
            return self.extend_side_line(choice);
        }
        let maturity = self.plies.min(OPENING_PLIES) as f64 / OPENING_PLIES as f64;
        if self.random.random_bool(SIDE_LINE_STARTS * maturity) {
            let first = self.random_move();
            self.side_line = Some(self.game.after(&self.main_line, first));
        }
        self.game.play(&mut self.main_line, choice);
        self.plies += 1;
    }

    /// The engine never evaluates a position in check, so that gets no label. One with a capture to make
    /// does: leaving those out, as is usual in chess, makes a weaker student.
    fn label(&self, score: f32, labels: &mut Labels) {
        if self.game.explainer().checked_king(self.position()).is_none() {
            labels.push(&self.game.diagram(self.position()), score);
        }
    }

    fn random_move(&mut self) -> G::Move {
        *self.moves.choose(&mut self.random).expect("an unfinished game has a move")
    }

    fn policy_move(&mut self, policy: &[f32]) -> G::Move {
        let mut left: f32 = self.random.random();
        let drawn = policy.iter().position(|chance| {
            left -= chance;
            left <= 0.0
        });
        self.moves[drawn.unwrap_or(0)]
    }

    fn extend_side_line(&mut self, choice: G::Move) {
        self.side_line.take_if(|_| self.random.random_bool(SIDE_LINE_ENDS));
        if let Some(position) = &mut self.side_line {
            self.game.play(position, choice);
        }
    }

    fn end_line(&mut self) {
        if self.side_line.take().is_none() {
            self.start_game();
        }
    }

    fn start_game(&mut self) {
        self.main_line = self.game.start();
        self.plies = self.random.random_range(0..=self.game.random_plies());
        random::play_random_moves(self.game, &mut self.main_line, self.plies, &mut self.random);
    }
}
