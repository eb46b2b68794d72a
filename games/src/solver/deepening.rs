//! Forced wins in any game, by iterative deepening over every move, with [`Game::solve`] at each node.
//! In Crazyhouse these are mates with a few quiet moves and then checks alone.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use super::search::{Problem, mover_wins};
use super::{Attempt, Key};
use crate::random::scramble;
use crate::{Game, Proof, Side, Solution, notation};

/// The budgets of [`Game::solve`] at the root and at the other nodes.
const ROOT_BUDGET: u32 = 100_000;
const BUDGET: u32 = 100;
/// A longer solution is not used, so that a proof's length has a bound.
const LONGEST_SOLUTION: u16 = 64;

/// Proves that a side wins, and nothing about the margin. A draw is proved only where every line ends.
pub fn prove<G: Game>(game: &G, state: &G::State, attempt: &mut Attempt<'_>) -> Option<Proof> {
    let legal = game.moves(state);
    let ended = game.outcome(state, &legal).map(|outcome| Solution { outcome, plies: 0 });
    if let Some(solution) = ended.or_else(|| game.solve(state, &legal, ROOT_BUDGET)) {
        return Some(solution.into());
    }
    let mover = game.mover(state);
    let shape = game.shape();
    let deepest = shape.max_plies.min(u8::MAX.into()) as u16;
    for depth in 1..=deepest {
        for attacker in [mover, !mover] {
            let is_checked = attempt.table.is_checked();
            let problem =
                &mut Attack { game, attacker, seed: attempt.seed, is_checked, moves: Vec::new() };
            let root = problem.node(state.clone(), mover, depth);
            if mover_wins(problem, &root, attempt)? == (attacker == mover) {
                let exact = shape.max_margin == 0;
                let plies = depth + LONGEST_SOLUTION;
                return Some(Proof { winner: Some(attacker), margin: 0, exact, plies });
            }
        }
    }
    let is_exhaustive = usize::from(deepest) == shape.max_plies;
    is_exhaustive.then_some(Proof { winner: None, margin: 0, exact: true, plies: deepest })
}

/// The attacker must win within the depth, and the other side wins by preventing that.
struct Attack<'a, G: Game> {
    game: &'a G,
    attacker: Side,
    seed: u64,
    is_checked: bool,
    moves: Vec<G::Move>,
}

struct Node<G: Game> {
    state: G::State,
    /// Where a side moves twice running, the other is given a turn in between that changes nothing.
    turn: Side,
    depth: u16,
    key: Key,
}

impl<G: Game> Attack<'_, G> {
    fn node(&self, state: G::State, turn: Side, depth: u16) -> Node<G> {
        let question = 4 * u64::from(depth)
            + 2 * u64::from(turn == self.attacker)
            + u64::from(turn == self.game.mover(&state));
        let (position, symmetry) = self.game.canonical(&state);
        let hash = scramble(position ^ scramble(self.seed)) ^ scramble(question);
        let mut check = DefaultHasher::new();
        if self.is_checked {
            // The game's own hash has only 64 bits, so what it stands for is hashed again.
            let turned = self.game.transform(&state, symmetry);
            (notation::planes(self.game, &turned), question).hash(&mut check);
        }
        Node { state, turn, depth, key: Key { hash, check: check.finish() } }
    }
}

impl<G: Game> Problem for Attack<'_, G> {
    type Node = Node<G>;

    fn static_result(&mut self, Node { state, turn, depth, .. }: &Node<G>) -> Option<bool> {
        self.game.legal_moves(state, &mut self.moves);
        let is_brief = |solution: &Solution| solution.plies <= LONGEST_SOLUTION;
        let outcome = self.game.outcome(state, &self.moves).or_else(|| {
            Some(self.game.solve(state, &self.moves, BUDGET).filter(is_brief)?.outcome)
        });
        let succeeds = outcome.is_some_and(|outcome| outcome.winner == Some(self.attacker));
        (outcome.is_some() || *depth == 0).then_some(succeeds == (*turn == self.attacker))
    }

    fn key(&self, node: &Node<G>) -> Key {
        node.key
    }

    fn expand(
        &mut self,
        &Node { ref state, turn, depth, .. }: &Node<G>,
        mut found: impl FnMut(&mut Self, Node<G>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if self.game.mover(state) != turn {
            let child = self.node(state.clone(), !turn, depth);
            return found(self, child);
        }
        self.game.moves(state).into_iter().try_for_each(|choice| {
            let child = self.node(self.game.after(state, choice), !turn, depth - 1);
            found(self, child)
        })
    }

    /// Moves that leave fewer replies are searched first.
    fn move_score(&mut self, child: &Node<G>) -> f32 {
        self.game.legal_moves(&child.state, &mut self.moves);
        -(self.moves.len() as f32)
    }
}
