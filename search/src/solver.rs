//! Results that the rules or the game's solver give, without a network.

use sparring_games::solver::{Attempt, NODES_PER_BUDGET, Prove, Table};
use sparring_games::{Game, Proof, Solution};

use crate::Plan;

/// The solver works in slices of this many nodes, a few milliseconds each, so that the clock is looked at.
pub const SLICE: u64 = 256;
/// Self-play has many games at once, so each gets a small table.
const SELF_PLAY_TABLE_BYTES: usize = 32 << 10;
const PLAY_TABLE_BYTES: usize = 2 << 20;

/// In play, a leaf gets at most this budget for a short win.
const LEAF_BUDGET: u32 = 8;
/// A node is tried again whenever its visits reach a power of this number, with a budget as many times larger.
const RETRY_FACTOR: u32 = 4;

/// Keeps what it has proved from move to move. No two games share one, so seeded runs repeat.
#[derive(Debug, Default)]
pub struct Solver {
    pub table: Table,
    /// The nodes searched so far.
    pub nodes: u64,
    pub is_for_self_play: bool,
    /// The most that the table takes, if that is not the default.
    pub table_bytes: Option<usize>,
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
        let nodes = NODES_PER_BUDGET * u64::from(budget);
        let Some(size) = game.prover().proof_size(state) else {
            let mut attempt = Attempt::new(&self.table, nodes);
            let proof = game.prover().prove(state, legal, &mut attempt);
            self.nodes += attempt.nodes;
            return proof;
        };
        let nodes = nodes.min(SLICE);
        (size <= nodes).then(|| self.prove(game, state, legal, nodes)).flatten()
    }

    /// Takes the proof of an unfinished position forward by at most `nodes`.
    pub fn prove<G: Game>(
        &mut self,
        game: &G,
        state: &G::State,
        legal: &[G::Move],
        nodes: u64,
    ) -> Option<Proof> {
        let default = if self.is_for_self_play { SELF_PLAY_TABLE_BYTES } else { PLAY_TABLE_BYTES };
        let bytes = self.table_bytes.unwrap_or(default);
        self.table.reserve(self.nodes + nodes, bytes);
        let mut attempt = Attempt::new(&self.table, nodes);
        let proof = game.prover().prove(state, legal, &mut attempt);
        self.nodes += attempt.nodes.max(1);
        proof
    }
}

/// What the solver may spend on a new leaf.
///
/// Most leaves are never visited again, so in play a leaf gets little, and [more as its visits grow](retry_budget).
/// Self-play has too few visits for a second try, and a solver that can estimate a proof's size wastes little. Both
/// get their whole budget at once.
pub fn leaf_budget<G: Game>(game: &G, plan: Plan) -> u32 {
    if !plan.is_self_play && game.prover().finds_only_short_wins() {
        plan.solver_budget.min(LEAF_BUDGET)
    } else {
        plan.solver_budget
    }
}

/// Returns the budget of another try, if one is due at a node with so many `visits`.
pub fn retry_budget<G: Game>(game: &G, plan: Plan, visits: u32) -> Option<u32> {
    let earned = leaf_budget(game, plan).saturating_mul(visits);
    let last_budget = earned / RETRY_FACTOR;
    let is_due = visits >= RETRY_FACTOR
        && last_budget < plan.solver_budget
        && visits == RETRY_FACTOR.pow(visits.ilog(RETRY_FACTOR));
    is_due.then(|| earned.min(plan.solver_budget))
}

/// How far the solver's work on the root's moves has come in one search.
#[derive(Clone, Copy, Debug, Default)]
pub struct RootMoves {
    /// The edges from this index on have not had their first try.
    pub next: usize,
    /// While the move before `next` has only replies with known results: how many replies have been tried,
    /// and the best of them for the replier.
    pub replies: Option<(usize, Option<Proof>)>,
    /// The nodes offered so far for proving the most visited moves.
    pub offered: u64,
}
