//! Exact search, behind [`Game::prover`]. Its budget is a number of nodes, so seeded runs repeat.

pub(crate) mod deepening;
pub(crate) mod key;
pub(crate) mod search;
pub(crate) mod table;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

pub use self::key::Key;
pub use self::table::{Entry, Table};
use crate::{ClobberBoard, Game, Outcome, Proof, Solution};

/// The nodes that one unit of [`Game::solve`]'s budget buys.
pub const NODES_PER_BUDGET: u64 = 2;
/// The most that [`Game::solve`] spends.
const MOST_NODES: u64 = 10_000;

/// How a game proves results. Some games search whole positions to their end, with a table. The others
/// only look for short wins, as Crazyhouse does for mates by checks.
pub trait Prove<G: Game> {
    /// Whether this solver only looks for short wins. If not, it must give [`Prove::proof_size`].
    fn finds_only_short_wins(&self) -> bool {
        true
    }

    /// About how many nodes a proof needs. It is `None` in a game that only looks for short wins.
    fn proof_size(&self, _state: &G::State) -> Option<u64> {
        None
    }

    /// Searches a position with these `legal` moves until its result is proved or the attempt's nodes
    /// are used up. A search with a table goes on from there when it is called again.
    fn prove(
        &self,
        state: &G::State,
        legal: &[G::Move],
        attempt: &mut Attempt<'_>,
    ) -> Option<Proof>;

    /// The moves of the short win that [`Game::solve`] finds with this `budget`, if the game can tell them.
    fn winning_line(&self, _state: &G::State, _budget: u32) -> Vec<G::Move> {
        Vec::new()
    }

    /// In a game whose positions are sums, the parts in which there is a move.
    fn parts(&self, _state: &G::State) -> Vec<Part> {
        Vec::new()
    }

    /// The position as a board of Clobber, which is what a certificate can be written for.
    fn as_clobber(&self, _state: &G::State) -> Option<ClobberBoard> {
        None
    }
}

/// The default of [`Game::prover`], which proves what [`Game::solve`] finds.
pub(crate) struct BySolving<'a, G>(pub &'a G);

impl<G: Game> Prove<G> for BySolving<'_, G> {
    fn prove(
        &self,
        state: &G::State,
        legal: &[G::Move],
        attempt: &mut Attempt<'_>,
    ) -> Option<Proof> {
        self.0.solve(state, legal, attempt.budget()).map(Proof::from)
    }
}

/// Proves a position of any game, as far as the attempt's nodes reach. In a game that only looks for
/// short wins, this deepens over every move.
pub fn prove<G: Game>(game: &G, state: &G::State, attempt: &mut Attempt<'_>) -> Option<Proof> {
    if game.prover().finds_only_short_wins() {
        deepening::prove(game, state, attempt)
    } else {
        game.prover().prove(state, &game.moves(state), attempt)
    }
}

/// One thread's search, with its table and its budget.
pub struct Attempt<'a> {
    pub table: &'a Table,
    /// The nodes searched so far.
    pub nodes: u64,
    pub most_nodes: u64,
    /// Chooses the hash keys. A table must be used with one seed only.
    pub seed: u64,
    /// Whether the move ordering learns as it goes. What is proved within a budget then depends on
    /// what the thread has done before.
    pub learns: bool,
    /// The threads that share a long search. A game may spend more on its caches when there is a team.
    pub team: Option<&'a Team>,
    /// This is asked at every node whether to stop. Play and self-play have none, so they repeat.
    pub stop: Option<&'a dyn Fn() -> bool>,
}

/// What the threads of a long search share besides the table.
#[derive(Debug, Default)]
pub struct Team {
    pub stop: AtomicBool,
    /// About how many nodes the threads have searched together.
    pub nodes: AtomicU64,
}

/// One of the independent games that a position is the sum of.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Part {
    pub squares: Vec<String>,
    /// Its value in Conway's sense, with White as Left. `None` if it is too large.
    pub value: Option<String>,
}

impl<'a> Attempt<'a> {
    pub fn new(table: &'a Table, most_nodes: u64) -> Self {
        Self { table, nodes: 0, most_nodes, seed: 0, learns: false, team: None, stop: None }
    }

    /// Whether the team or this attempt has been told to stop.
    pub fn is_stopped(&self) -> bool {
        self.team.is_some_and(|team| team.stop.load(Ordering::Relaxed))
            || self.stop.is_some_and(|stop| stop())
    }

    /// The budget of [`Game::solve`] that buys this attempt's nodes.
    pub fn budget(&self) -> u32 {
        u32::try_from(self.most_nodes / NODES_PER_BUDGET).unwrap_or(u32::MAX)
    }
}

/// Implements [`Game::solve`], with a new table, for a game that searches whole positions.
pub(crate) fn solve_afresh<G: Game>(game: &G, state: &G::State, budget: u32) -> Option<Solution> {
    let nodes = (NODES_PER_BUDGET * u64::from(budget)).min(MOST_NODES);
    game.prover().proof_size(state).filter(|&size| size <= nodes)?;
    let mut table = Table::default();
    table.reserve(nodes, usize::MAX);
    let Proof { winner, margin, exact, plies } =
        prove(game, state, &mut Attempt::new(&table, nodes))?;
    exact.then_some(Solution { outcome: Outcome { winner, margin }, plies })
}
