//! Depth-first search of a question with two answers: does the mover win?
//!
//! Threads that search the same position share the work through the table, much as in ABDADA (Weill,
//! 1996): all follow a position's first move, and the later moves are divided among them.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use super::table::Status;
use super::{Attempt, Key};

/// Nodes between two looks at what the other threads have done.
const POLL_INTERVAL: u64 = 64;
/// The work that the table records for a node under search, so that its entry is not replaced.
const NODES_UNDER_WAY: u64 = 1 << 24;

/// A game whose players alternate, and in which one of them wins.
pub(crate) trait Problem {
    type Node;

    /// Whether the mover wins, where that needs no search.
    fn static_result(&mut self, node: &Self::Node) -> Option<bool>;

    /// Nodes with equal keys have equal results.
    fn key(&self, node: &Self::Node) -> Key;

    /// Calls `found` with each child until it breaks, which it does at a child that wins for the mover.
    fn expand(
        &mut self,
        node: &Self::Node,
        found: impl FnMut(&mut Self, Self::Node) -> ControlFlow<()>,
    ) -> ControlFlow<()>;

    /// How much the move to `child` promises a quick proof. The highest is searched first.
    fn move_score(&mut self, child: &Self::Node) -> f32;

    /// Receives the result of each node's search, and the nodes that it took.
    fn learn(&mut self, _node: &Self::Node, _wins: bool, _nodes: u64) {}

    /// Whether the search must be interrupted, for the problem to free its memory.
    fn is_full(&self) -> bool {
        false
    }
}

/// Returns `None` if the attempt runs out of nodes or is interrupted. A later call resumes from the table.
pub(crate) fn mover_wins<P: Problem>(
    problem: &mut P,
    root: &P::Node,
    attempt: &mut Attempt<'_>,
) -> Option<bool> {
    let key = problem.key(root);
    problem.static_result(root).or_else(|| attempt.table.result(key)).or_else(|| {
        let (path, spare) = Default::default();
        Search { problem, attempt, path, spare }.visit(root, key, Status::Begun)
    })
}

struct Search<'a, 'b, P: Problem> {
    problem: &'a mut P,
    attempt: &'a mut Attempt<'b>,
    /// The keys from the root to the node under search.
    path: Vec<Key>,
    /// Lists to use again, so that a node allocates nothing.
    spare: Vec<Children<P::Node>>,
}

struct Children<N> {
    nodes: Vec<N>,
    /// The children that have no result yet.
    open: Vec<Open>,
}

#[derive(Clone, Copy)]
struct Open {
    index: usize,
    key: Key,
    status: Option<Status>,
    move_score: f32,
}

impl<P: Problem> Search<'_, '_, P> {
    fn visit(&mut self, node: &P::Node, key: Key, status: Status) -> Option<bool> {
        let table = self.attempt.table;
        let before = self.attempt.nodes;
        self.count_node()?;
        table.put(key, status, NODES_UNDER_WAY);
        self.path.push(key);
        let mut children =
            self.spare.pop().unwrap_or(Children { nodes: Vec::new(), open: Vec::new() });
        let wins = self.search(node, &mut children);
        self.spare.push(children);
        self.path.pop();
        let nodes = self.attempt.nodes - before;
        let Some(wins) = wins else {
            table.put(key, Status::Begun, nodes);
            return table.result(key);
        };
        table.put(key, if wins { Status::Won } else { Status::Lost }, nodes);
        self.problem.learn(node, wins, nodes);
        Some(wins)
    }

    fn search(&mut self, node: &P::Node, children: &mut Children<P::Node>) -> Option<bool> {
        let Children { nodes, open } = children;
        nodes.clear();
        open.clear();
        // Most nodes have a child that is known to be lost: an enhanced transposition cutoff.
        let cutoff = self.problem.expand(node, |problem, child| {
            let key = problem.key(&child);
            let static_result = problem
                .static_result(&child)
                .map(|wins| if wins { Status::Won } else { Status::Lost });
            match static_result.or_else(|| self.attempt.table.get(key)) {
                Some(Status::Lost) => return ControlFlow::Break(()),
                Some(Status::Won) => {}
                _ if open.iter().any(|other| other.key == key) => {}
                status => {
                    open.push(Open { index: nodes.len(), key, status, move_score: 0.0 });
                    nodes.push(child);
                }
            }
            ControlFlow::Continue(())
        });
        if cutoff.is_break() {
            return Some(true);
        }
        if open.len() > 1 {
            open.iter_mut()
                .for_each(|at| at.move_score = self.problem.move_score(&nodes[at.index]));
            open.sort_by(|a, b| b.move_score.total_cmp(&a.move_score));
        }
        let is_shared = open.iter().any(|child| child.status == Some(Status::Busy));
        let mut status = if is_shared { Status::Busy } else { Status::Begun };
        while !open.is_empty() {
            let first = |status| open.iter().position(|child| child.status == status);
            let next = open.remove(first(Some(Status::Begun)).or_else(|| first(None)).unwrap_or(0));
            if !self.visit(&nodes[next.index], next.key, status)? || self.look_up(open) {
                return Some(true);
            }
            status = Status::Busy;
        }
        Some(false)
    }

    /// Drops the children that the table now has as won. Returns whether it has one as lost.
    fn look_up(&self, open: &mut Vec<Open>) -> bool {
        open.iter_mut().for_each(|child| child.status = self.attempt.table.get(child.key));
        open.retain(|child| child.status != Some(Status::Won));
        open.iter().any(|child| child.status == Some(Status::Lost))
    }

    /// Returns `None` if the search must unwind, to the root or to a node that another thread has solved.
    fn count_node(&mut self) -> Option<()> {
        if self.attempt.nodes >= self.attempt.most_nodes || self.attempt.is_stopped() {
            return None;
        }
        let Attempt { table, nodes, team, .. } = &mut *self.attempt;
        *nodes += 1;
        let Some(team) = team.filter(|_| *nodes % POLL_INTERVAL == 0) else { return Some(()) };
        team.nodes.fetch_add(POLL_INTERVAL, Relaxed);
        let is_overtaken = self.path.iter().any(|&key| table.result(key).is_some());
        (!is_overtaken && !self.problem.is_full()).then_some(())
    }
}
