//! The threads and the table of a long search.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_games::solver::{Attempt, Table, Team};
use sparring_games::{ClobberBoard, Proof, Side};

use crate::folder::Folder;

/// The nodes that the calling thread searches alone, before the first long search is started.
const BRIEF_NODES: u64 = 5000;
/// On a large board those nodes take many seconds. After this long, they too can be stopped.
const BRIEF_TIME: Duration = Duration::from_secs(1);
/// How often the calling thread asks whether to stop.
pub(crate) const TICK: Duration = Duration::from_millis(10);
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

/// Takes the proof of one position as far as an attempt reaches. Every thread is asked the same question.
pub(crate) type Question<'a> = &'a (dyn Fn(&mut Attempt<'_>) -> Option<Proof> + Sync);

/// Keeps what it has proved from one question to the next. After it was stopped, it searches no more.
pub struct LongSearch<'a> {
    pub(crate) pool: ThreadPool,
    pub(crate) table: Table,
    pub(crate) table_bytes: usize,
    pub(crate) seed: u64,
    folder: Option<Folder>,
    pub(crate) watch: &'a dyn Fn(u64) -> bool,
    nodes: u64,
    /// Whether all threads search. This never reverts, because a brief search uses other keys in the table.
    pub(crate) is_long: bool,
    pub(crate) is_stopped: bool,
}

impl<'a> LongSearch<'a> {
    /// A folder serves only the `game` of one name. `watch` is called many times a second with the nodes so
    /// far, and returns whether to stop.
    pub fn new(game: &str, options: &Options, watch: &'a dyn Fn(u64) -> bool) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(options.threads).stack_size(STACK_BYTES);
        let mut table = Table::checked();
        let open = |path| Folder::open(path, game, options.seed, options.table_bytes, &mut table);
        let folder = options.folder.as_deref().map(open).transpose()?;
        let saved = folder.as_ref().map(|folder| &folder.header);
        Ok(Self {
            pool: pool.build().context("cannot start the solver's threads")?,
            table,
            table_bytes: options.table_bytes,
            seed: saved.map(|saved| saved.seed).or(options.seed).unwrap_or(0),
            nodes: saved.map_or(0, |saved| saved.nodes),
            folder,
            watch,
            is_long: false,
            is_stopped: false,
        })
    }

    /// The number of nodes searched, including those of the earlier searches in the folder.
    pub fn nodes(&self) -> u64 {
        self.nodes
    }

    /// Whether the folder holds results that an earlier release proved with keys of only 64 bits.
    pub fn has_unchecked_results(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.has_unchecked)
    }

    /// Returns whether `mover` wins on `board`, or `None` if the search is stopped first.
    pub fn mover_wins(&mut self, board: &ClobberBoard, mover: Side) -> Result<Option<bool>> {
        let question = |attempt: &mut Attempt<'_>| {
            let winner = if board.mover_wins(mover, attempt)? { mover } else { !mover };
            Some(Proof { winner: Some(winner), margin: 0, exact: true, plies: 0 })
        };
        let proof = self.prove_within(&question, u64::MAX)?.or_else(|| self.recall(&question, 0));
        Ok(proof.map(|proof| proof.winner == Some(mover)))
    }

    /// Writes the table to the folder, if there is one.
    pub fn save(&mut self) -> Result<()> {
        self.folder.as_mut().map_or(Ok(()), |folder| folder.save(&self.table, self.nodes))
    }

    /// Answers within about this many `nodes`. The proof may then leave the margin open.
    pub(crate) fn prove_within(
        &mut self,
        question: Question<'_>,
        nodes: u64,
    ) -> Result<Option<Proof>> {
        let last_node = self.nodes.saturating_add(nodes);
        let mut proof = None;
        self.is_stopped |= self.is_long && (self.watch)(self.nodes);
        while !self.is_stopped {
            self.table.reserve(2 * (self.nodes + BRIEF_NODES), self.table_bytes);
            let nodes = last_node.saturating_sub(self.nodes);
            let (found, is_over) = if self.is_long {
                self.search(question, nodes)?
            } else {
                self.try_alone(question, nodes)
            };
            proof = found.or(proof);
            if is_over {
                break;
            }
        }
        Ok(proof)
    }

    /// What the table already shows of a position, with so many `nodes` to fill a gap. It works after a stop.
    pub(crate) fn recall(&mut self, question: Question<'_>, nodes: u64) -> Option<Proof> {
        let team = Team::default();
        let mut attempt = Attempt::new(&self.table, nodes);
        attempt.seed = self.seed;
        attempt.team = self.is_long.then_some(&team);
        let proof = question(&mut attempt);
        self.nodes += attempt.nodes;
        proof
    }

    /// Returns the proof, and whether more search within `nodes` would add nothing.
    fn try_alone(&mut self, question: Question<'_>, nodes: u64) -> (Option<Proof>, bool) {
        let Self { watch, nodes: before, .. } = *self;
        let began = Instant::now();
        let stop = || began.elapsed() >= BRIEF_TIME && watch(before);
        let mut attempt = Attempt::new(&self.table, nodes.min(BRIEF_NODES));
        attempt.seed = self.seed;
        attempt.stop = Some(&stop);
        let proof = question(&mut attempt);
        self.nodes += attempt.nodes;
        self.is_stopped = attempt.is_stopped();
        self.is_long = attempt.nodes == BRIEF_NODES;
        (proof, !self.is_long)
    }

    /// Does the work of [`LongSearch::try_alone`] on every thread. It ends early if the table must grow.
    fn search(&mut self, question: Question<'_>, nodes: u64) -> Result<(Option<Proof>, bool)> {
        let Self { pool, table, folder, seed, watch, .. } = self;
        let table = &*table;
        let team = Team::default();
        let (sender, results) = channel();
        let can_grow = 2 * table.bytes() <= self.table_bytes;
        let growth = Some(table.capacity() / 2).filter(|&nodes| can_grow && nodes > self.nodes);
        let mut proof = None;
        let mut is_over = false;
        let mut saved = Ok(());
        pool.in_place_scope(|scope| {
            let team = &team;
            let seed = *seed;
            scope.spawn_broadcast(move |_, thread| {
                let mut attempt = Attempt::new(table, nodes.div_ceil(thread.num_threads() as u64));
                attempt.seed = seed;
                attempt.learns = true;
                attempt.team = Some(team);
                let proof = question(&mut attempt);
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
