//! Nodes and edges in two flat lists, which are reused from move to move.

use std::cmp::Reverse;
use std::ops::Range;

use sparring_games::{Outcome, Proof, Shape, Side};

use crate::bounds::Bounds;
use crate::child::ChildStats;
use crate::prefetch;
use crate::value::{Utility, Value};

pub type NodeId = usize;
pub const ROOT: NodeId = 0;

/// The floor on a prior, so that search can still reach every move and its logarithm is finite.
const LEAST_PRIOR: f32 = 1e-9;
/// These are enough for the trees of self-play. In a larger tree they are the part nearest to the root.
const PREFETCHED_NODES: usize = 48;
const PREFETCHED_ROOT_EDGES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The node has no edges: it is new, pruned, or solved without search.
    Unexpanded,
    Awaiting,
    /// The edges hold logits. Most nodes are never entered again, so the softmax can wait.
    Evaluated,
    /// The edges hold priors, highest first.
    Ranked,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub value: Value,
    /// The network's value of this position itself.
    pub network_value: Value,
    pub bounds: Bounds,
    pub visits: u32,
    /// Simulations through this node that wait for their evaluation.
    pub virtual_visits: u16,
    pub mover: Side,
    pub stage: Stage,
    parent: u32,
    first_edge: u32,
    edge_count: u16,
    /// No edge from this index on has a child.
    edges_in_use: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge<M> {
    pub choice: M,
    pub prior: f32,
    /// The root is nobody's child, so its id stands for none.
    child: u32,
}

impl<M> Edge<M> {
    pub fn child(&self) -> Option<NodeId> {
        (self.child != 0).then_some(self.child as NodeId)
    }
}

#[derive(Debug)]
pub struct Tree<M> {
    pub nodes: Vec<Node>,
    edges: Vec<Edge<M>>,
    /// The lists into which [`Tree::compact`] copies the surviving part of the tree.
    spare: (Vec<Node>, Vec<Edge<M>>),
    pub utility: Utility,
    pub best_score: i16,
}

impl<M: Copy> Tree<M> {
    pub fn new(shape: &Shape, mover: Side) -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            edges: Vec::new(),
            spare: Default::default(),
            utility: Utility::new(shape),
            best_score: 1 + shape.max_margin as i16,
        };
        tree.reset(mover);
        tree
    }

    pub fn reset(&mut self, mover: Side) {
        self.nodes.clear();
        self.edges.clear();
        self.push_node(ROOT, mover);
    }

    /// Gives each list room for `bytes`, where the system allows it. Untouched room costs nothing.
    pub fn reserve(&mut self, bytes: usize) {
        for nodes in [&mut self.nodes, &mut self.spare.0] {
            let _ = nodes.try_reserve_exact(bytes / size_of::<Node>());
        }
        for edges in [&mut self.edges, &mut self.spare.1] {
            let _ = edges.try_reserve_exact(bytes / size_of::<Edge<M>>());
        }
    }

    /// Frees the lists that [`Tree::compact`] has left behind.
    pub fn free_spare(&mut self) {
        self.spare = Default::default();
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + size_of_val(&self.edges[..])
    }

    /// Prefetches what backing up a simulation reads, and the last `room` edges, which get its leaf's logits.
    pub fn prefetch_for_backup(&self, room: usize) {
        self.prefetch_nodes();
        prefetch(&self.edges[self.edges.len().saturating_sub(room)..]);
    }

    /// Prefetches what a simulation reads on its way down, and the `room` for the edges of its leaf.
    pub fn prefetch_for_descent(&mut self, room: usize) {
        self.prefetch_nodes();
        let unused = self.edges.spare_capacity_mut();
        prefetch(&unused[..room.min(unused.len())]);
    }

    fn prefetch_nodes(&self) {
        prefetch(&self.nodes[..self.nodes.len().min(PREFETCHED_NODES)]);
        prefetch(&self.edges[..self.edges.len().min(PREFETCHED_ROOT_EDGES)]);
    }

    fn push_node(&mut self, parent: NodeId, mover: Side) -> NodeId {
        self.nodes.push(Node {
            value: Value::default(),
            network_value: Value::default(),
            bounds: Bounds::unknown(self.best_score),
            visits: 0,
            virtual_visits: 0,
            mover,
            stage: Stage::Unexpanded,
            parent: parent as u32,
            first_edge: 0,
            edge_count: 0,
            edges_in_use: 0,
        });
        self.nodes.len() - 1
    }

    fn span(&self, id: NodeId) -> Range<usize> {
        let first = self.nodes[id].first_edge as usize;
        first..first + usize::from(self.nodes[id].edge_count)
    }

    pub fn edges(&self, id: NodeId) -> &[Edge<M>] {
        &self.edges[self.span(id)]
    }

    pub fn edges_mut(&mut self, id: NodeId) -> &mut [Edge<M>] {
        let span = self.span(id);
        &mut self.edges[span]
    }

    /// The children of a node, with their edges' indices.
    pub fn children(&self, id: NodeId) -> impl Iterator<Item = (usize, &Node)> {
        let reached = self.edges(id)[..self.nodes[id].edges_in_use.into()].iter().enumerate();
        reached.filter_map(|(index, edge)| Some((index, &self.nodes[edge.child()?])))
    }

    /// The child behind an edge, made if there is none.
    pub fn child(&mut self, id: NodeId, index: usize, mover: Side) -> NodeId {
        self.edges(id)[index].child().unwrap_or_else(|| {
            let child = self.push_node(id, mover);
            self.edges_mut(id)[index].child = child as u32;
            self.nodes[id].edges_in_use = self.nodes[id].edges_in_use.max(index as u16 + 1);
            child
        })
    }

    pub fn expand(&mut self, id: NodeId, moves: impl ExactSizeIterator<Item = M>) {
        let node = &mut self.nodes[id];
        node.first_edge = self.edges.len() as u32;
        node.edge_count = moves.len() as u16;
        node.stage = Stage::Awaiting;
        self.edges.extend(moves.map(|choice| Edge { choice, prior: 0.0, child: 0 }));
    }

    /// Drops the other moves of a node that is evaluated and not yet ranked.
    pub fn keep_edges(&mut self, id: NodeId, keep: impl Fn(M) -> bool) {
        let edges = self.edges_mut(id);
        edges.sort_by_key(|edge| !keep(edge.choice));
        self.nodes[id].edge_count = edges.partition_point(|edge| keep(edge.choice)) as u16;
    }

    /// Turns a node's logits into priors: `softmax(logits / temperature)`.
    pub fn rank(&mut self, id: NodeId, temperature: f32) {
        if self.nodes[id].stage != Stage::Evaluated {
            return;
        }
        self.nodes[id].stage = Stage::Ranked;
        let edges = self.edges_mut(id);
        let highest = edges.iter().fold(f32::MIN, |highest, edge| highest.max(edge.prior));
        edges.iter_mut().for_each(|edge| edge.prior = ((edge.prior - highest) / temperature).exp());
        let total: f32 = edges.iter().map(|edge| edge.prior).sum();
        edges.iter_mut().for_each(|edge| edge.prior = (edge.prior / total).max(LEAST_PRIOR));
        edges.sort_unstable_by_key(|edge| Reverse(edge.prior.to_bits()));
    }

    /// Records a proof. If it leaves the margin open, the node keeps search's estimate of the margin.
    pub fn solve(&mut self, id: NodeId, proof: Proof) {
        let node = &mut self.nodes[id];
        node.bounds = Bounds::of(proof, self.best_score).and(node.bounds);
        if node.visits == 0 {
            node.value = Outcome { winner: proof.winner, margin: proof.margin }.into();
        }
        node.value = node.bounds.clamp(node.value, self.utility, self.best_score);
    }

    pub fn stats(&self, id: NodeId, edge: &Edge<M>) -> ChildStats {
        let Some(child) = edge.child() else { return ChildStats::untried(edge.prior) };
        let Node { mover, bounds, .. } = &self.nodes[id];
        let child = &self.nodes[child];
        ChildStats {
            prior: edge.prior,
            visits: child.visits as f32,
            virtual_visits: child.virtual_visits.into(),
            utility: self.utility.of(child.value, *mover),
            open: child.bounds.upper(*mover) > bounds.lower(*mover),
        }
    }

    /// Lists the moves that have been tried and the best that has not, which is all that an inner
    /// node can choose from. Returns the prior of the rest.
    pub fn leading_stats(&self, id: NodeId, children: &mut Vec<ChildStats>) -> f32 {
        let leading = self.edges(id).iter().take(usize::from(self.nodes[id].edges_in_use) + 1);
        children.clear();
        children.extend(leading.map(|edge| self.stats(id, edge)));
        (1.0 - children.iter().map(|child| child.prior).sum::<f32>()).max(0.0)
    }

    pub fn all_stats(&self, id: NodeId, children: &mut Vec<ChildStats>) {
        children.clear();
        children.extend(self.edges(id).iter().map(|edge| self.stats(id, edge)));
    }

    /// The edge that achieves the node's lower bound: the quickest win, or the loss hardest to prove.
    pub fn proving_edge(&self, id: NodeId) -> Option<usize> {
        let Node { mover, bounds, .. } = self.nodes[id];
        let lower = bounds.lower(mover);
        if lower == -self.best_score && !bounds.is_solved() {
            return None;
        }
        let securing = self.children(id).filter(|(_, child)| child.bounds.lower(mover) == lower);
        let best = securing.min_by_key(|(_, child)| match lower {
            1.. => (i64::from(child.bounds.plies), 0),
            _ => (-i64::from(child.visits), -i64::from(child.bounds.plies)),
        });
        best.map(|(index, _)| index)
    }

    pub fn add_virtual_visit(&mut self, leaf: NodeId) {
        self.climb(leaf, |tree, id| tree.nodes[id].virtual_visits += 1);
    }

    /// Counts a simulation that ended at `leaf` and brings its ancestors up to date.
    pub fn back_up(&mut self, leaf: NodeId, was_virtual: bool) {
        let mut proof_changed = self.nodes[leaf].bounds.proof().is_some();
        self.climb(leaf, |tree, id| {
            tree.nodes[id].visits = tree.nodes[id].visits.saturating_add(1);
            tree.nodes[id].virtual_visits -= u16::from(was_virtual);
            if id != leaf {
                proof_changed = proof_changed && tree.update_bounds(id);
                tree.update_value(id);
            }
        });
    }

    fn climb(&mut self, mut id: NodeId, mut visit: impl FnMut(&mut Self, NodeId)) {
        visit(self, id);
        while id != ROOT {
            id = self.nodes[id].parent as NodeId;
            visit(self, id);
        }
    }

    /// Narrows a node's bounds to the minimax of its children's, and returns whether they changed.
    pub fn update_bounds(&mut self, id: NodeId) -> bool {
        let before = self.nodes[id].bounds;
        // The solver may have proved more of this node than of its children.
        self.nodes[id].bounds = self.minimax_of_children(id).and(before);
        self.nodes[id].bounds != before
    }

    /// Whether the solver has solved a node whose children do not show how.
    pub fn is_solved_by_solver(&self, id: NodeId) -> bool {
        self.nodes[id].bounds.is_solved() && !self.minimax_of_children(id).is_solved()
    }

    fn minimax_of_children(&self, id: NodeId) -> Bounds {
        let Node { mover, edge_count, .. } = self.nodes[id];
        let mut best = (-self.best_score, Reverse(u16::MAX));
        let mut upper = -self.best_score;
        let mut children = 0;
        let mut longest = 0;
        for (_, Node { bounds, .. }) in self.children(id) {
            best = best.max((bounds.lower(mover), Reverse(bounds.plies)));
            upper = upper.max(bounds.upper(mover));
            longest = longest.max(bounds.plies);
            children += 1;
        }
        let (lower, Reverse(shortest)) = best;
        let upper = if children < edge_count { self.best_score } else { upper };
        let plies = if lower > 0 { shortest } else { longest };
        Bounds::new(mover, lower, upper, plies.saturating_add(1))
    }

    /// Sets `value = (network value + Σ visits · child's value) / (1 + Σ visits)`, which is the usual mean
    /// over simulations. Working it out afresh lets a refuted move count as a single visit.
    pub fn update_value(&mut self, id: NodeId) {
        let Node { mover, bounds, network_value, .. } = self.nodes[id];
        let weighted = self.children(id).map(|(_, child)| {
            let is_open = child.bounds.upper(mover) > bounds.lower(mover);
            (child.value, if is_open { child.visits } else { child.visits.min(1) } as f32)
        });
        let value = Value::weighted_mean(weighted.chain([(network_value, 1.0)]));
        self.nodes[id].value = bounds.clamp(value, self.utility, self.best_score);
    }

    /// Keeps only what lies below `root`. A node with fewer than `least_visits` keeps its value
    /// and loses its edges. Nothing may be pending.
    pub fn compact(&mut self, root: NodeId, least_visits: u32) {
        let (mut nodes, mut edges) = std::mem::take(&mut self.spare);
        nodes.clear();
        edges.clear();
        if nodes.capacity() == 0 {
            // The next search is likely to grow the tree about as far as the last one did.
            nodes.reserve_exact(self.nodes.len() * 5 / 4);
            edges.reserve_exact(self.edges.len() * 5 / 4);
        }
        nodes.push(self.nodes[root]);
        let mut next = 0;
        while let Some(node) = nodes.get_mut(next) {
            if next != ROOT && node.visits < least_visits {
                node.edge_count = 0;
                node.edges_in_use = 0;
                node.stage = Stage::Unexpanded;
            }
            let old = node.first_edge as usize;
            let new = edges.len();
            let edges_in_use = usize::from(node.edges_in_use);
            edges.extend_from_slice(&self.edges[old..old + usize::from(node.edge_count)]);
            node.first_edge = new as u32;
            for edge in &mut edges[new..new + edges_in_use] {
                if let Some(child) = edge.child() {
                    edge.child = nodes.len() as u32;
                    nodes.push(Node { parent: next as u32, ..self.nodes[child] });
                }
            }
            next += 1;
        }
        self.spare.0 = std::mem::replace(&mut self.nodes, nodes);
        self.spare.1 = std::mem::replace(&mut self.edges, edges);
    }
}
