//! The results that a review proves with a solver of whole positions.

use sparring_games::solver::{self, Attempt, Prove, Table};
use sparring_games::{Game, Side};

const NODES_PER_SIMULATION: u64 = 1024;
/// A proof is tried if it is expected to take at most so many times the budget. The estimate is rough,
/// and the table already holds the proofs of the later positions.
const OPTIMISM: u64 = 64;
/// Earlier positions are harder, so the solver gives up after this many failures in a row.
const MOST_FAILURES: u32 = 2;
const TABLE_BYTES: usize = 64 << 20;

/// The solver of a game that has one for whole positions, with one table for the whole review.
pub struct Exact {
    table: Table,
    budget: u64,
    searched: u64,
    failures: u32,
}

impl Exact {
    pub fn new(simulations: u32) -> Self {
        let budget = NODES_PER_SIMULATION * u64::from(simulations);
        Self { table: Table::default(), budget, searched: 0, failures: 0 }
    }

    /// Returns the winner of an unfinished position, if it can be proved. The inner `None` is a draw.
    pub fn winner<G: Game>(&mut self, game: &G, state: &G::State) -> Option<Option<Side>> {
        let is_in_reach = |&size: &u64| size <= OPTIMISM * self.budget;
        game.prover()
            .proof_size(state)
            .filter(|_| self.failures < MOST_FAILURES)
            .filter(is_in_reach)?;
        let winner = self.prove(game, state);
        self.failures = if winner.is_some() { 0 } else { self.failures + 1 };
        winner
    }

    /// Lets the solver try again, for a position that is no harder than the last.
    pub fn forget_failures(&mut self) {
        self.failures = 0;
    }

    /// Whether `side` is proved to win after a move from a position that has been proved.
    pub fn recall<G: Game>(&mut self, game: &G, state: &G::State, side: Side) -> bool {
        match game.ending(state) {
            Some(outcome) => outcome.winner == Some(side),
            None if game.prover().finds_only_short_wins() => false,
            None => self.prove(game, state) == Some(Some(side)),
        }
    }

    fn prove<G: Game>(&mut self, game: &G, state: &G::State) -> Option<Option<Side>> {
        self.table.reserve(self.searched + self.budget, TABLE_BYTES);
        let mut attempt = Attempt::new(&self.table, self.budget);
        let proof = solver::prove(game, state, &mut attempt);
        self.searched += attempt.nodes;
        proof.map(|proof| proof.winner)
    }
}
