//! What a search has found: its move, its value, and the target it sets the policy.

use sparring_games::Game;

use crate::arm::{Arm, best_open};
use crate::gumbel::Sigma;
use crate::tree::{NodeId, ROOT};
use crate::{Proof, Rule, Search, Value};

const LONGEST_LINE: usize = 40;

/// One root move, and how search expects the game to go on.
#[derive(Clone, Debug)]
pub struct Line<M> {
    /// Begins with the root move.
    pub moves: Vec<M>,
    pub prior: f32,
    pub visits: u32,
    /// `None` if the move was never tried.
    pub value: Option<Value>,
    /// Counts its plies from the root.
    pub proof: Option<Proof>,
}

#[derive(Clone, Copy, Debug)]
pub struct Tried<M> {
    pub choice: M,
    /// Of the improved policy.
    pub share: f32,
    /// What the move is worth to its player, in the unit that search maximises.
    pub utility: f32,
}

/// A lesson for the network.
#[derive(Clone, Debug)]
pub struct Target<M> {
    /// The moves that search tried. What their shares lack of 1 belongs to the untried moves.
    /// All shares are 0 if every move is proved to lose alike.
    pub policy: Vec<Tried<M>>,
    /// The value of following that policy. The root's own mean would count the bad moves that
    /// were only tried to be sure.
    pub value: Value,
    /// Whether the value is proved.
    pub exact: bool,
}

impl<G: Game> Search<G> {
    /// `None` if there is no legal move, or the root is not evaluated yet.
    pub fn best_move(&self) -> Option<G::Move> {
        Some(self.tree.edges(ROOT)[self.best_edge(ROOT)?].choice)
    }

    pub fn value(&self) -> Value {
        self.tree.nodes[ROOT].value
    }

    /// The network's value of the root, without search.
    pub fn estimate(&self) -> Value {
        self.tree.nodes[ROOT].estimate
    }

    pub fn proof(&self) -> Option<Proof> {
        self.tree.nodes[ROOT].bounds.proof()
    }

    /// Every root move: the best first, then by visits.
    pub fn lines(&self) -> Vec<Line<G::Move>> {
        let best = self.best_move();
        let mut lines: Vec<_> = (0..self.tree.edges(ROOT).len()).map(|at| self.line(at)).collect();
        lines.sort_by_key(|line| (Some(line.moves[0]) != best, std::cmp::Reverse(line.visits)));
        lines
    }

    /// What the network should have said here.
    pub fn target(&self) -> Target<G::Move> {
        let root = &self.tree.nodes[ROOT];
        let (floor, solved) = (root.bounds.floor(root.mover), root.bounds.is_solved());
        let arms = self.arms_of(ROOT);
        let sigma = self.root_sigma(&arms);
        let edges = self.tree.edges(ROOT);
        let weight = |index: usize| {
            let arm = &arms[index];
            let bounds = edges[index].child().map(|child| self.tree.nodes[child].bounds);
            let secures_floor = floor > -self.tree.best_score
                && bounds.is_some_and(|bounds| bounds.floor(root.mover) == floor);
            match (solved, sigma) {
                (true, _) => f32::from(secures_floor) * arm.prior,
                _ if !arm.open && !secures_floor => 0.0,
                (false, Some(sigma)) => sigma.weight(arm),
                (false, None) => arm.visits,
            }
        };
        let weights: Vec<f32> = (0..edges.len()).map(weight).collect();
        let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mut target = Target { policy: Vec::new(), value: root.value, exact: solved };
        let mut mass = 0.0;
        for (index, child) in self.tree.children(ROOT) {
            let share = weights[index] / total;
            let (choice, utility) = (edges[index].choice, arms[index].utility);
            target.policy.push(Tried { choice, share, utility });
            mass += share;
            if share > 0.0 {
                target.value = target.value.towards(child.value, share / mass);
            }
        }
        target
    }

    fn arms_of(&self, id: NodeId) -> Vec<Arm> {
        let mut arms = Vec::new();
        self.tree.all_arms(id, &mut arms);
        arms
    }

    fn root_sigma(&self, arms: &[Arm]) -> Option<Sigma> {
        let Rule::Gumbel { scale, .. } = self.plan.rule else { return None };
        let root = &self.tree.nodes[ROOT];
        Some(Sigma::new(arms, self.tree.utility.of(root.estimate, root.mover), scale))
    }

    /// The rule's favourite among the open moves, unless a proof offers at least as much.
    fn best_edge(&self, id: NodeId) -> Option<usize> {
        let (arms, node) = (self.arms_of(id), &self.tree.nodes[id]);
        let favourite = match self.root_sigma(&arms).filter(|_| id == ROOT) {
            Some(sigma) => self.halving.winner(&arms, sigma),
            None => best_open(&arms, |arm| arm.visits + 0.1 * arm.utility + 0.01 * arm.prior),
        };
        let Some(guarantor) = self.tree.guarantor(id) else { return favourite };
        let beats_guarantor = |&index: &usize| {
            let child = self.tree.edges(id)[index].child().map(|child| &self.tree.nodes[child]);
            let keeps_win = node.bounds.floor(node.mover) <= 0
                || child.is_some_and(|child| child.bounds.floor(node.mover) > 0);
            keeps_win && arms[index].visits > 0.0 && arms[index].utility > arms[guarantor].utility
        };
        favourite.filter(beats_guarantor).or(Some(guarantor))
    }

    fn line(&self, index: usize) -> Line<G::Move> {
        let edge = &self.tree.edges(ROOT)[index];
        let child = edge.child().map(|id| &self.tree.nodes[id]).filter(|child| child.visits > 0);
        let path = std::iter::successors(Some(edge), |edge| {
            let id = edge.child()?;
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
