//! The threads and the table of a long search.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_games::solver::{self, Attempt, Prove, Table, Team};
use sparring_games::{Game, Proof, Solution};

use crate::folder::Folder;

/// The nodes that the calling thread searches alone, before the first long search is started.
const BRIEF_NODES: u64 = 5000;
/// How often the calling thread asks whether to stop.
const TICK: Duration = Duration::from_millis(10);
/// The search recurses once for each ply, so its threads need large stacks.
const STACK_BYTES: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Options {
    /// The number of threads, or 0 for one on each core.
    pub threads: usize,
    /// The table grows up to this size.
    pub table_bytes: usize,
    /// Chooses the hash keys. `None` is the folder's seed, or 0.
    pub seed: Option<u64>,
    /// Where the table is saved as the search goes, and taken from at the start.
    pub folder: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self { threads: 0, table_bytes: 2 << 30, seed: None, folder: None }
    }
}

/// Keeps what it has proved from one question to the next. After it was stopped, it searches no more.
pub struct Solver<'a, G: Game> {
    pub(crate) game: G,
    pool: ThreadPool,
    table: Table,
    table_bytes: usize,
    seed: u64,
    folder: Option<Folder>,
    watch: &'a dyn Fn(u64) -> bool,
    nodes: u64,
    /// Whether all threads search. This never reverts, because a brief search uses other keys in the table.
    is_long: bool,
    pub(crate) is_stopped: bool,
}

impl<'a, G: Game> Solver<'a, G> {
    /// `watch` is called many times a second with the nodes so far, and returns whether to stop.
    pub fn new(game: &G, options: &Options, watch: &'a dyn Fn(u64) -> bool) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(options.threads).stack_size(STACK_BYTES);
        let mut table = Table::default();
        let open =
            |path| Folder::open(path, &game.name(), options.seed, options.table_bytes, &mut table);
        let folder = options.folder.as_deref().map(open).transpose()?;
        let saved = folder.as_ref().map(|folder| &folder.header);
        Ok(Self {
            game: game.clone(),
            pool: pool.build().context("cannot start the solver's threads")?,
            table,
            table_bytes: options.table_bytes,
            seed: saved.map(|saved| saved.seed).or(options.seed).unwrap_or(0),
            nodes: saved.map_or(0, |saved| saved.nodes),
            folder,
            watch,
            is_long: game.prover().proof_size(&game.start()).is_none(),
            is_stopped: false,
        })
    }

    /// The number of nodes searched, including those of the earlier searches in the folder.
    pub fn nodes(&self) -> u64 {
        self.nodes
    }

    /// Proves the result of `state`. Returns `None` if it is stopped first, or the game's solver cannot tell.
    pub fn prove(&mut self, state: &G::State) -> Result<Option<Proof>> {
        let proof = self.prove_within(state, u64::MAX)?;
        Ok(proof.or_else(|| self.recall(state, 0)))
    }

    /// Writes the table to the folder, if there is one.
    pub fn save(&mut self) -> Result<()> {
        self.folder.as_mut().map_or(Ok(()), |folder| folder.save(&self.table, self.nodes))
    }

    /// Proves `state` within about this many `nodes`. The proof may then leave the margin open.
    pub(crate) fn prove_within(&mut self, state: &G::State, nodes: u64) -> Result<Option<Proof>> {
        if let Some(outcome) = self.game.ending(state) {
            return Ok(Some(Solution { outcome, plies: 0 }.into()));
        }
        let last_node = self.nodes.saturating_add(nodes);
        let mut proof = None;
        self.is_stopped |= self.is_long && (self.watch)(self.nodes);
        while !self.is_stopped {
            self.table.reserve(2 * (self.nodes + BRIEF_NODES), self.table_bytes);
            let nodes = last_node.saturating_sub(self.nodes);
            let (found, is_over) = if self.is_long {
                self.search(state, nodes)?
            } else {
                self.try_alone(state, nodes)
            };
            proof = found.or(proof);
            if is_over {
                break;
            }
        }
        Ok(proof)
    }

    /// What the table already shows of a position, with so many `nodes` to fill a gap. It works after a stop.
    pub(crate) fn recall(&mut self, state: &G::State, nodes: u64) -> Option<Proof> {
        if let Some(outcome) = self.game.ending(state) {
            return Some(Solution { outcome, plies: 0 }.into());
        }
        let team = Team::default();
        let mut attempt = Attempt::new(&self.table, nodes);
        attempt.seed = self.seed;
        attempt.team = self.is_long.then_some(&team);
        let proof = solver::prove(&self.game, state, &mut attempt);
        self.nodes += attempt.nodes;
        proof
    }

    /// Returns the proof, and whether more search within `nodes` would add nothing.
    fn try_alone(&mut self, state: &G::State, nodes: u64) -> (Option<Proof>, bool) {
        let mut attempt = Attempt::new(&self.table, nodes.min(BRIEF_NODES));
        attempt.seed = self.seed;
        let proof = solver::prove(&self.game, state, &mut attempt);
        self.nodes += attempt.nodes;
        self.is_long = attempt.nodes == BRIEF_NODES;
        (proof, !self.is_long)
    }

    /// Does the work of [`Solver::try_alone`] on every thread. It ends early if the table must grow.
    fn search(&mut self, state: &G::State, nodes: u64) -> Result<(Option<Proof>, bool)> {
        let Self { game, pool, table, folder, seed, watch, .. } = self;
        let table = &*table;
        let team = Team::default();
        let (sender, results) = channel();
        let can_grow = 2 * table.bytes() <= self.table_bytes;
        let growth = Some(table.capacity() / 2).filter(|&nodes| can_grow && nodes > self.nodes);
        let mut proof = None;
        let mut is_over = false;
        let mut saved = Ok(());
        pool.in_place_scope(|scope| {
            let game = &*game;
            let team = &team;
            let seed = *seed;
            scope.spawn_broadcast(move |_, thread| {
                let mut attempt = Attempt::new(table, nodes.div_ceil(thread.num_threads() as u64));
                attempt.seed = seed;
                attempt.learns = true;
                attempt.team = Some(team);
                let proof = solver::prove(game, state, &mut attempt);
                // The receiver outlives every task.
                let _ = sender.send((proof, !team.stop.swap(true, Relaxed), attempt.nodes));
            });
            let before = self.nodes;
            loop {
                match results.recv_timeout(TICK) {
                    Ok((found, was_uninterrupted, nodes)) => {
                        let worth = |proof: &Proof| (proof.exact, proof.margin);
                        proof = proof.into_iter().chain(found).max_by_key(worth);
                        is_over |= was_uninterrupted;
                        self.nodes += nodes;
                    }
                    Err(RecvTimeoutError::Disconnected) => break,
                    Err(RecvTimeoutError::Timeout) if team.stop.load(Relaxed) => {}
                    Err(RecvTimeoutError::Timeout) => {
                        let nodes = before + team.nodes.load(Relaxed);
                        if let Some(folder) = folder.as_mut().filter(|folder| folder.is_due()) {
                            saved = folder.save(table, nodes);
                        }
                        self.is_stopped |= saved.is_err() || watch(nodes);
                        let must_grow = growth.is_some_and(|growth| nodes >= growth);
                        team.stop.fetch_or(self.is_stopped || must_grow, Relaxed);
                    }
                }
            }
        });
        saved.map(|()| (proof, is_over))
    }
}
