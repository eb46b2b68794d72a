//! Results that the rules or the game's solver give, without a network.

use sparring_games::solver::{NODES_PER_BUDGET, Prover, Table};
use sparring_games::{Game, Proof, Solution};

/// The most nodes of one call, and about the most between two looks at the clock: a few milliseconds.
pub const SLICE: u64 = 256;
/// Self-play has many games at once.
const SELF_PLAY_TABLE_BYTES: usize = 32 << 10;
const PLAY_TABLE_BYTES: usize = 2 << 20;

/// Keeps what it has proved from move to move. No two games share one, so seeded runs repeat.
#[derive(Debug, Default)]
pub struct Solver {
    pub table: Table,
    /// Searched so far.
    pub nodes: u64,
    pub is_for_self_play: bool,
}

impl Solver {
    /// The result of a position that is over, or that the game's solver solves within `budget`.
    pub fn known<G: Game>(
        &mut self,
        game: &G,
        state: &G::State,
        legal: &[G::Move],
        budget: u32,
    ) -> Option<Proof> {
        if let Some(outcome) = game.outcome(state, legal) {
            return Some(Solution { outcome, plies: 0 }.into());
        }
        let Some(size) = game.proof_size(state) else {
            return game.solve_counting(state, legal, budget, &mut self.nodes).map(Proof::from);
        };
        let nodes = (NODES_PER_BUDGET * u64::from(budget)).min(SLICE);
        (size <= nodes).then(|| self.prove(game, state, nodes)).flatten()
    }

    /// Takes the proof of an unfinished position forward by at most `nodes`.
    pub fn prove<G: Game>(&mut self, game: &G, state: &G::State, nodes: u64) -> Option<Proof> {
        let bytes = if self.is_for_self_play { SELF_PLAY_TABLE_BYTES } else { PLAY_TABLE_BYTES };
        self.table.reserve(self.nodes + nodes, bytes);
        let mut prover = Prover::new(&self.table, nodes);
        let proof = game.prove(state, &mut prover);
        self.nodes += prover.nodes.max(1);
        proof
    }
}
