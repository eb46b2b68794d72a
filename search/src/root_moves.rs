//! The solver's work on the moves of the root. It is done a piece at a time, so that the search can be
//! stopped at any moment.

use sparring_games::solver::{NODES_PER_BUDGET, Prove};
use sparring_games::{Game, Outcome, Proof, Solution};

use crate::Search;
use crate::bounds::Bounds;
use crate::child::best_open;
use crate::solver::{RootMoves, SLICE};
use crate::tree::ROOT;

/// There are many more replies than moves, so each gets a smaller solver budget.
const REPLY_BUDGET_DIVISOR: u32 = 16;
/// Solving a self-play root labels all of its moves exactly, so it gets a larger budget than a leaf.
const SELF_PLAY_BUDGET_FACTOR: u32 = 2;
/// The most nodes that each simulation of play earns for the proof of the favourite move.
const NODES_PER_SIMULATION: u64 = 128;
/// The favourite is tried if its proof is expected to take at most so many times the nodes earned. The
/// estimate is rough, and a failed try is not lost: the table keeps it.
const OPTIMISM: u64 = 16;

/// No earlier search has proved a position whose proof is expected to take more nodes.
const LARGEST_RECALLED: u64 = 1 << 26;

impl<G: Game> Search<G> {
    /// Marks the moves that end the game, which costs too little to put off.
    pub(crate) fn begin_root_moves(&mut self) {
        // What the solver proved of this position in an earlier search does not name a move.
        self.tree.nodes[ROOT].bounds = Bounds::unknown(self.tree.best_score);
        self.tree.update_bounds(ROOT);
        let edges = self.tree.edges(ROOT).len();
        let is_wanted = self.plan.simulations > 0
            && (!self.plan.is_self_play || {
                let position = &self.position;
                let budget = self.root_budget();
                self.game.legal_moves(position, &mut self.leaf_moves);
                self.solver.known(&self.game, position, &self.leaf_moves, budget).is_some()
            });
        self.root_moves =
            RootMoves { next: if is_wanted { 0 } else { edges }, ..RootMoves::default() };
        for index in self.root_moves.next..edges {
            self.enter_root_move(index);
            if let Some(outcome) = self.game.outcome(&self.leaf, &self.leaf_moves) {
                self.record(index, Solution { outcome, plies: 0 }.into());
            }
        }
    }

    /// Does the next piece of work that is due, and returns whether there was one.
    pub(crate) fn solve_root_move(&mut self) -> bool {
        if let Some((tried, best)) = self.root_moves.replies.take() {
            self.try_reply(self.root_moves.next - 1, tried, best);
            return true;
        }
        if self.root_moves.next < self.tree.edges(ROOT).len() {
            self.try_root_move(self.root_moves.next);
            self.root_moves.next += 1;
            return true;
        }
        self.prove_favourite()
    }

    /// Gives a root move its one try with the solver, however low its prior is.
    fn try_root_move(&mut self, index: usize) {
        self.enter_root_move(index);
        let budget = self.root_budget();
        let Self { game, solver, leaf, leaf_moves, .. } = self;
        // Listing the moves takes about as long as a node.
        solver.nodes += 1;
        let mut proof = solver.known(game, leaf, leaf_moves, budget);
        if proof.is_none() && !self.plan.is_self_play {
            match game.prover().proof_size(leaf) {
                // One node finds what the search of an earlier move has proved.
                Some(..=LARGEST_RECALLED) => {
                    proof = solver.prove(game, leaf, leaf_moves, budget.min(1).into())
                }
                // On a large board even that node takes milliseconds.
                Some(_) => {}
                None => self.root_moves.replies = Some((0, None)),
            }
        }
        proof.inspect(|&proof| self.record(index, proof));
    }

    /// A move is solved if every reply leads to a position that is known exactly.
    fn try_reply(&mut self, index: usize, tried: usize, best: Option<Proof>) {
        self.enter_root_move(index);
        let budget = self.root_budget() / REPLY_BUDGET_DIVISOR;
        let Self { game, solver, leaf, leaf_moves, .. } = self;
        let replier = game.mover(leaf);
        let next = game.after(leaf, leaf_moves[tried]);
        solver.nodes += 1;
        let result = solver.known(game, &next, &game.moves(&next), budget);
        let Some(result) = result.filter(|proof| proof.exact) else { return };
        let preference = |&Proof { winner, margin, plies, .. }: &Proof| {
            let score = Outcome { winner, margin }.score(replier);
            (score, if score > 0 { -i32::from(plies) } else { plies.into() })
        };
        let best = best.into_iter().chain([result]).max_by_key(preference).unwrap_or(result);
        if tried + 1 < leaf_moves.len() {
            self.root_moves.replies = Some((tried + 1, Some(best)));
        } else {
            self.record(index, Proof { plies: best.plies + 1, ..best });
        }
    }

    /// In play, gives a slice of nodes to the most visited move that is not solved. The network
    /// thereby orders the moves of the root for the solver, and each refutation redirects the search.
    fn prove_favourite(&mut self) -> bool {
        let rate =
            (NODES_PER_BUDGET * u64::from(self.plan.solver_budget)).min(NODES_PER_SIMULATION);
        let earned = rate * u64::from(self.simulations());
        if self.plan.is_self_play
            || self.tree.nodes[ROOT].bounds.is_solved()
            || earned < self.root_moves.offered + SLICE
        {
            return false;
        }
        self.root_moves.offered += SLICE;
        if self.game.prover().finds_only_short_wins() {
            return false;
        }
        self.tree.all_stats(ROOT, &mut self.children);
        let seeks_margin = self.proof().is_some();
        for (index, child) in self.tree.children(ROOT) {
            self.children[index].open &= seeks_margin || child.bounds.proof().is_none();
        }
        let Some(index) = best_open(&self.children, |child| child.visits + child.prior) else {
            return false;
        };
        self.enter_root_move(index);
        if self.game.prover().proof_size(&self.leaf) > Some(OPTIMISM * earned) {
            return false;
        }
        if let Some(proof) = self.solver.prove(&self.game, &self.leaf, &self.leaf_moves, SLICE) {
            self.record(index, proof);
        }
        true
    }

    fn root_budget(&self) -> u32 {
        self.plan.solver_budget.saturating_mul(if self.plan.is_self_play {
            SELF_PLAY_BUDGET_FACTOR
        } else {
            1
        })
    }

    /// Makes the position after a root move the leaf.
    fn enter_root_move(&mut self, index: usize) {
        self.leaf.clone_from(&self.position);
        self.game.play(&mut self.leaf, self.tree.edges(ROOT)[index].choice);
        self.game.legal_moves(&self.leaf, &mut self.leaf_moves);
    }

    fn record(&mut self, index: usize, proof: Proof) {
        let tree = &mut self.tree;
        let child = tree.child(ROOT, index, self.game.mover(&self.leaf));
        tree.solve(child, proof);
        tree.nodes[child].visits = tree.nodes[child].visits.max(1);
        tree.update_bounds(ROOT);
        tree.update_value(ROOT);
    }
}
