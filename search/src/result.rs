//! The result of a search: its move, its value, and the training target.

use rand::seq::IndexedRandom;
use sparring_games::Game;

use crate::child::{ChildStats, best_open};
use crate::gumbel::Sigma;
use crate::tree::{NodeId, ROOT};
use crate::{Proof, Search, SelectionRule, Value};

const LONGEST_LINE: usize = 40;

/// One root move, and how search expects the game to go on.
#[derive(Clone, Debug)]
pub struct Line<M> {
    /// Begins with the root move.
    pub moves: Vec<M>,
    /// The network's prior without the policy temperature, or the noisy prior if the root has Dirichlet noise.
    pub prior: f32,
    pub visits: u32,
    /// The move's value, or `None` if it was never tried.
    pub value: Option<Value>,
    /// The proof of the move's result, with its plies counted from the root.
    pub proof: Option<Proof>,
}

#[derive(Clone, Copy, Debug)]
pub struct Tried<M> {
    pub choice: M,
    /// The move's probability in the policy target.
    pub share: f32,
    /// The move's Q-value for its player, in the unit that search maximises.
    pub utility: f32,
}

/// The training target of one position.
#[derive(Clone, Debug)]
pub struct Target<M> {
    /// The moves that search tried. What their shares lack of 1 belongs to the untried moves.
    /// All shares are 0 if each of these moves is proved to lose; unless the value is `exact`, the
    /// untried moves then have everything.
    pub policy: Vec<Tried<M>>,
    /// The value of following that policy. The root's own mean would count the bad moves that
    /// were only tried to be sure.
    pub value: Value,
    /// Whether the value is proved.
    pub exact: bool,
}

impl<G: Game> Search<G> {
    /// Returns `None` if there is no legal move, or the root is not evaluated yet.
    pub fn best_move(&self) -> Option<G::Move> {
        Some(self.tree.edges(ROOT)[self.best_edge(ROOT)?].choice)
    }

    /// The move to play. Under PUCT with a temperature it is drawn in proportion to
    /// visits^(1 / temperature), or to the prior if there are no visits; a proved result is never
    /// given away. Otherwise it is the best move.
    pub fn choose_move(&mut self) -> Option<G::Move> {
        let temperature = self.parameters.temperature;
        if temperature == 0.0 || self.plan.rule != SelectionRule::Puct || self.proof().is_some() {
            return self.best_move();
        }
        let children = self.stats_of(ROOT);
        let mut weights = self.policy_weights(&children);
        if weights.iter().all(|&weight| weight == 0.0) {
            weights = children.iter().map(|child| f32::from(child.open) * child.prior).collect();
        }
        let highest = weights.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let moves: Vec<_> = self.tree.edges(ROOT).iter().zip(weights).collect();
        let drawn = moves.choose_weighted(&mut self.random, |&(_, weight)| {
            f64::from(weight / highest).powf(1.0 / temperature)
        });
        drawn.ok().map(|(edge, _)| edge.choice).or_else(|| self.best_move())
    }

    pub fn value(&self) -> Value {
        self.tree.nodes[ROOT].value
    }

    /// The network's value of the root, without search.
    pub fn network_value(&self) -> Value {
        self.tree.nodes[ROOT].network_value
    }

    pub fn proof(&self) -> Option<Proof> {
        self.tree.nodes[ROOT].bounds.proof()
    }

    /// Returns a line for every root move: the best first, and the others by visits.
    pub fn lines(&self) -> Vec<Line<G::Move>> {
        let best = self.best_move();
        let mut lines: Vec<_> = (0..self.tree.edges(ROOT).len()).map(|at| self.line(at)).collect();
        if self.policy_temperature() != 1.0 && !self.root_has_noise {
            lines
                .iter_mut()
                .for_each(|line| line.prior = line.prior.powf(self.policy_temperature()));
            let total: f32 = lines.iter().map(|line| line.prior).sum();
            lines.iter_mut().for_each(|line| line.prior /= total);
        }
        lines.sort_by_key(|line| (Some(line.moves[0]) != best, std::cmp::Reverse(line.visits)));
        lines
    }

    /// The policy and value targets for the root.
    pub fn target(&self) -> Target<G::Move> {
        let root = &self.tree.nodes[ROOT];
        let children = self.stats_of(ROOT);
        let weights = self.policy_weights(&children);
        let edges = self.tree.edges(ROOT);
        let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mut target =
            Target { policy: Vec::new(), value: root.value, exact: root.bounds.is_solved() };
        let mut mass = 0.0;
        for (index, child) in self.tree.children(ROOT) {
            let share = weights[index] / total;
            let choice = edges[index].choice;
            let utility = children[index].utility;
            target.policy.push(Tried { choice, share, utility });
            mass += share;
            if share > 0.0 {
                target.value = target.value.towards(child.value, share / mass);
            }
        }
        target
    }

    /// The policy target before normalising: the improved policy under Gumbel search, and the visits
    /// under PUCT. A refuted move gets nothing, and at a solved root the best moves get their priors.
    fn policy_weights(&self, children: &[ChildStats]) -> Vec<f32> {
        let root = &self.tree.nodes[ROOT];
        let lower = root.bounds.lower(root.mover);
        let solved = root.bounds.is_solved();
        let sigma = self.root_sigma(children);
        let edges = self.tree.edges(ROOT);
        let weight = |index: usize| {
            let child = &children[index];
            let bounds = edges[index].child().map(|child| self.tree.nodes[child].bounds);
            let achieves_bound = lower > -self.tree.best_score
                && bounds.is_some_and(|bounds| bounds.lower(root.mover) == lower);
            match (solved, sigma) {
                (true, _) => f32::from(achieves_bound) * child.prior,
                _ if !child.open && !achieves_bound => 0.0,
                (false, Some(sigma)) => sigma.weight(child),
                (false, None) => child.visits,
            }
        };
        (0..edges.len()).map(weight).collect()
    }

    fn stats_of(&self, id: NodeId) -> Vec<ChildStats> {
        let mut children = Vec::new();
        self.tree.all_stats(id, &mut children);
        children
    }

    fn root_sigma(&self, children: &[ChildStats]) -> Option<Sigma> {
        let SelectionRule::Gumbel { scale, .. } = self.plan.rule else { return None };
        let root = &self.tree.nodes[ROOT];
        Some(Sigma::new(children, self.tree.utility.of(root.network_value, root.mover), scale))
    }

    /// The selection rule's choice among the open moves, unless a proved move is at least as good.
    fn best_edge(&self, id: NodeId) -> Option<usize> {
        let children = self.stats_of(id);
        let node = &self.tree.nodes[id];
        let favourite = match self.root_sigma(&children).filter(|_| id == ROOT) {
            Some(sigma) => self.halving.winner(&children, sigma),
            None => best_open(&children, |child| {
                child.visits + 0.1 * child.utility + 0.01 * child.prior
            }),
        };
        let Some(proving_edge) = self.tree.proving_edge(id) else { return favourite };
        let beats_proof = |&index: &usize| {
            let child = self.tree.edges(id)[index].child().map(|child| &self.tree.nodes[child]);
            let keeps_win = node.bounds.lower(node.mover) <= 0
                || child.is_some_and(|child| child.bounds.lower(node.mover) > 0);
            keeps_win
                && children[index].visits > 0.0
                && children[index].utility > children[proving_edge].utility
        };
        favourite.filter(beats_proof).or(Some(proving_edge))
    }

    fn line(&self, index: usize) -> Line<G::Move> {
        let edge = &self.tree.edges(ROOT)[index];
        let child = edge.child().map(|id| &self.tree.nodes[id]).filter(|child| child.visits > 0);
        let path = std::iter::successors(Some(edge), |edge| {
            // The moves below such a node were chosen before its result was known, and may give that away.
            let id = edge.child().filter(|&id| !self.tree.is_solved_by_solver(id))?;
            Some(&self.tree.edges(id)[self.best_edge(id)?]).filter(|next| next.child().is_some())
        });
        let proof = child.and_then(|child| child.bounds.proof());
        Line {
            moves: path.take(LONGEST_LINE).map(|edge| edge.choice).collect(),
            prior: edge.prior,
            visits: child.map_or(0, |child| child.visits),
            value: child.map(|child| child.value),
            proof: proof.map(|proof| Proof { plies: proof.plies.saturating_add(1), ..proof }),
        }
    }
}
