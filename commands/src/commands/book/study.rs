//! Chooses a book's moves in one position.

use anyhow::Result;
use sparring_arena::analysis::{analyse, proved_result};
use sparring_arena::{Agent, Limit, Player};
use sparring_games::solver::Prove;
use sparring_games::{Game, GameLine, Proof, Side};
use sparring_search::{Analysis, Line, Stop};
use sparring_solver::{Options, Solver};

/// A search at level 10 has sixteen times these nodes for its solver, so it needs no book for a smaller proof.
const SMALL_PROOF: u64 = 1 << 12;
/// A position is proved if that is expected to take at most this many nodes.
const LARGEST_PROOF: u64 = 1 << 22;
/// A proof is given up at so many times the nodes that were expected.
const PATIENCE: u64 = 32;
/// A won position gets several winning moves only this early, since each brings a whole tree of its own.
const VARIED_PLIES: u32 = 2;
const MOST_MOVES: usize = 2;
/// A move is about as good as the best if its advantage is smaller by at most this much.
const TOLERANCE: f32 = 0.05;
/// An opponent is taken to play at random this often, and otherwise by the policy.
const RANDOM_SHARE: f32 = 0.5;

pub struct Entry<G: Game> {
    pub moves: Vec<G::Move>,
    /// The mover's result, if it is proved.
    pub result: Option<&'static str>,
}

/// Whether the game goes on, and is not yet within easy reach of the solver in a player's search.
pub fn needs_a_book<G: Game>(game: &G, state: &G::State) -> bool {
    game.prover().proof_size(state).is_none_or(|size| size > SMALL_PROOF)
        && game.ending(state).is_none()
}

/// Returns the search's best move, and those that are about as good.
fn best_moves<G: Game>(analysis: &Analysis<G>, mover: Side) -> Vec<G::Move> {
    let advantage = |line: &Line<G::Move>| Some(line.value?.seen_by(mover).advantage());
    let best = &analysis.lines[0];
    let least = advantage(best).map(|best| best - TOLERANCE);
    let is_rival = |line: &&Line<G::Move>| {
        analysis.proof.is_none() && 2 * line.visits >= best.visits && advantage(line) >= least
    };
    let rivals = analysis.lines.iter().take(MOST_MOVES).skip(1).filter(is_rival);
    std::iter::once(analysis.best).chain(rivals.map(|line| line.moves[0])).collect()
}

pub struct Analyst<'a, G: Game> {
    game: &'a G,
    searcher: Box<dyn Agent<G> + 'a>,
    limit: Limit,
    policy: Box<dyn Agent<G> + 'a>,
    solver: Solver<'a, G>,
    stop: Stop<'a>,
}

impl<'a, G: Game> Analyst<'a, G> {
    /// `watch` is the solver's form of `stop`.
    pub fn new(
        game: &'a G,
        player: &Player,
        threads: usize,
        stop: Stop<'a>,
        watch: &'a dyn Fn(u64) -> bool,
    ) -> Result<Self> {
        let searcher = Player { threads, level: None, ..player.clone() };
        let policy = Player { limit: Limit::Count(0), threads: 1, ..searcher.clone() };
        Ok(Self {
            game,
            searcher: searcher.agent(game, 1, stop)?,
            limit: player.limit,
            policy: policy.agent(game, 1, stop)?,
            solver: Solver::new(game, &Options { threads, ..Options::default() }, watch)?,
            stop,
        })
    }

    /// Returns the moves to play, of which each wins in a position that is proved to be won. Work that has been
    /// stopped gives `None`.
    pub fn study(&mut self, state: &G::State, ply: u32) -> Result<Option<Entry<G>>> {
        let mover = self.game.mover(state);
        let (moves, proof) = match self.prove(state)? {
            Some(won) if won.winner == Some(mover) => {
                (self.winning_moves(state, won, ply)?, Some(won))
            }
            proof => {
                let analysis = self.search(state)?;
                (best_moves(&analysis, mover), proof.or(analysis.proof))
            }
        };
        let result = proof.map(|proof| proved_result(proof, mover));
        Ok((!(self.stop)()).then_some(Entry { moves, result }))
    }

    /// Returns the solver's move, and early in the game any that the search likes and that is proved as good.
    fn winning_moves(&mut self, state: &G::State, won: Proof, ply: u32) -> Result<Vec<G::Move>> {
        let mut moves = Vec::from_iter(self.solver.proved_move(state, won)?);
        if ply >= VARIED_PLIES {
            return Ok(moves);
        }
        // Where margins count, a move is only as good if it wins by as much.
        let is_as_good = |next: Proof| next.winner == won.winner && next.margin >= won.margin;
        for line in self.search(state)?.lines.iter().take(MOST_MOVES) {
            let choice = line.moves[0];
            let is_wanted = moves.len() < MOST_MOVES && !moves.contains(&choice);
            if is_wanted && self.prove(&self.game.after(state, choice))?.is_some_and(is_as_good) {
                moves.push(choice);
            }
        }
        Ok(moves)
    }

    /// Returns each of the opponent's moves with its chance.
    pub fn likely_moves(&mut self, state: &G::State) -> Result<Vec<(G::Move, f32)>> {
        let line = GameLine { start: state.clone(), moves: Vec::new() };
        let lines =
            analyse(self.game, &mut *self.policy, &line, Limit::Count(0), 0, self.stop)?.lines;
        let at_random = RANDOM_SHARE / lines.len() as f32;
        Ok(lines
            .iter()
            .map(|line| (line.moves[0], at_random + (1.0 - RANDOM_SHARE) * line.prior))
            .collect())
    }

    fn prove(&mut self, state: &G::State) -> Result<Option<Proof>> {
        match self.game.prover().proof_size(state) {
            Some(size @ ..=LARGEST_PROOF) => {
                self.solver.prove_within(state, PATIENCE * size.max(SMALL_PROOF))
            }
            _ => Ok(None),
        }
    }

    fn search(&mut self, state: &G::State) -> Result<Analysis<G>> {
        let line = GameLine { start: state.clone(), moves: Vec::new() };
        analyse(self.game, &mut *self.searcher, &line, self.limit, 0, self.stop)
    }
}
