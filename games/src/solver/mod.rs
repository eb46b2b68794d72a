//! Exact search, behind [`Game::prove`]. Its budget is a number of nodes, so seeded runs repeat.

pub(crate) mod deepening;
pub(crate) mod search;
mod table;

use std::sync::atomic::{AtomicBool, AtomicU64};

pub use self::table::{Entry, Table};
pub use crate::clobber::learned_ordering;
use crate::{Game, Outcome, Proof, Solution};

/// The nodes that one unit of [`Game::solve`]'s budget buys.
pub const NODES_PER_BUDGET: u64 = 2;
/// The most that [`Game::solve`] spends.
const MOST_NODES: u64 = 10_000;

/// One thread's search, with its table and its budget.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prover<'a> {
    pub table: &'a Table,
    /// Searched so far.
    pub nodes: u64,
    pub most_nodes: u64,
    /// Chooses the hash keys. A table must be used with one seed only.
    pub seed: u64,
    /// Whether the move ordering learns as it goes. What is proved within a budget then depends on
    /// what the thread has done before.
    pub learns: bool,
    /// With a team the search is taken to be long.
    pub team: Option<&'a Team>,
}

/// What the threads of a long search share besides the table.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Team {
    pub stop: AtomicBool,
    /// About how many all of them have searched.
    pub nodes: AtomicU64,
}

/// One of the independent games that a position is the sum of.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Part {
    pub squares: Vec<String>,
    /// Its value in Conway's sense, with White as Left. `None` if it is too large.
    pub value: Option<String>,
}

impl<'a> Prover<'a> {
    pub fn new(table: &'a Table, most_nodes: u64) -> Self {
        Self { table, nodes: 0, most_nodes, seed: 0, learns: false, team: None }
    }
}

/// [`Game::solve`] for a game that has [`Game::proof_size`].
pub(crate) fn solve_afresh<G: Game>(game: &G, state: &G::State, budget: u32) -> Option<Solution> {
    let nodes = (NODES_PER_BUDGET * u64::from(budget)).min(MOST_NODES);
    game.proof_size(state).filter(|&size| size <= nodes)?;
    let mut table = Table::default();
    table.reserve(nodes, usize::MAX);
    let Proof { winner, margin, exact, plies } =
        game.prove(state, &mut Prover::new(&table, nodes))?;
    exact.then_some(Solution { outcome: Outcome { winner, margin }, plies })
}
