use std::mem::take;
use std::ops::AddAssign;

use anyhow::{Result, ensure};
use sparring_games::Game;

use crate::cache::Cache;
use crate::solver::SLICE;
use crate::{Batch, Evaluator, Leaf, Search, SearchStep, Wdl};

/// Where [`Batcher::advance`] left a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has added a position to the batch.
    Queued,
    /// It waits for the batch, or has gone a long way without needing the network.
    Paused,
    Done,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub simulations: u64,
    /// Positions that reached the network.
    pub evaluations: u64,
    pub cache_hits: u64,
    pub batches: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.simulations += other.simulations;
        self.evaluations += other.evaluations;
        self.cache_hits += other.cache_hits;
        self.batches += other.batches;
    }
}

/// A batch on its way to another thread and back.
pub(crate) struct Request {
    pub batch: Batch,
    tickets: Vec<(usize, Leaf)>,
}

/// Gathers the leaves of many searches into one batch for one network, through a cache.
pub struct Batcher<G: Game> {
    pub batch: Batch,
    pub counts: Counts,
    game: G,
    cache: Cache,
    /// The ticket of the search that asked for each position of the batch, and its leaf.
    tickets: Vec<(usize, Leaf)>,
}

impl<G: Game> Batcher<G> {
    /// A caller gets to look at its clock at least this often.
    const SIMULATIONS_PER_ADVANCE: u64 = 32;

    pub fn new(game: &G, cache_bytes: usize) -> Self {
        Self {
            batch: Batch::default(),
            counts: Counts::default(),
            game: game.clone(),
            cache: Cache::new(cache_bytes),
            tickets: Vec::new(),
        }
    }

    /// Forgets every evaluation and request. Call it whenever the network changes.
    pub fn reset(&mut self) {
        self.cache.clear();
        self.batch.clear();
        self.tickets.clear();
    }

    /// Runs `search` until it needs the network. `ticket` names it in [`Batcher::deliver`].
    pub fn advance(&mut self, ticket: usize, search: &mut Search<G>) -> Progress {
        let last_node = search.solver.nodes + SLICE;
        let last_simulation = self.counts.simulations + Self::SIMULATIONS_PER_ADVANCE;
        while search.solver.nodes < last_node && self.counts.simulations < last_simulation {
            let leaf = match search.step_or_solve(|key| self.cache.prefetch(key)) {
                Some(SearchStep::Done) => return Progress::Done,
                Some(SearchStep::Blocked) => break,
                Some(SearchStep::Simulated) => None,
                Some(SearchStep::Evaluate(leaf)) => Some(leaf),
                None => continue,
            };
            self.counts.simulations += 1;
            let Some(leaf) = leaf else { continue };
            let (state, moves) = search.leaf_position();
            let Some((wdl, logits)) = self.cache.get(leaf.key, moves.len()) else {
                self.batch.push(&self.game, state, moves);
                self.tickets.push((ticket, leaf));
                return Progress::Queued;
            };
            self.counts.cache_hits += 1;
            search.resume(leaf, wdl, logits);
        }
        Progress::Paused
    }

    /// Hands each answer of the evaluated batch to `resume`, with its ticket, and empties it.
    pub fn deliver(&mut self, mut resume: impl FnMut(usize, Leaf, Wdl, &[f32])) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        let Batch { logits, values, actions, .. } = &self.batch;
        ensure!(
            logits.len() == actions.len() && values.len() == self.tickets.len(),
            "the network's answer does not fit the batch"
        );
        let finite = |numbers: &[f32]| numbers.iter().fold(true, |all, x| all & x.is_finite());
        ensure!(
            finite(logits) && finite(values.as_flattened()),
            "the network's answer is not finite"
        );
        self.counts.evaluations += self.tickets.len() as u64;
        self.counts.batches += 1;
        let margin_unit = self.game.shape().margin_unit();
        for (row, &(ticket, leaf)) in self.tickets.iter().enumerate() {
            if let Some((_, later)) = self.tickets.get(row + 2) {
                self.cache.prefetch(later.key);
            }
            let mut wdl = Wdl::from(values[row]);
            wdl.margin *= margin_unit;
            let logits = &logits[self.batch.span(row)];
            self.cache.insert(leaf.key, wdl, logits);
            resume(ticket, leaf, wdl, logits);
        }
        self.batch.clear();
        self.tickets.clear();
        Ok(())
    }

    /// Evaluates the batch, if it holds anything, and then delivers it.
    pub fn flush(
        &mut self,
        evaluator: &mut dyn Evaluator,
        resume: impl FnMut(usize, Leaf, Wdl, &[f32]),
    ) -> Result<()> {
        if !self.batch.is_empty() {
            evaluator.evaluate(&mut self.batch)?;
        }
        self.deliver(resume)
    }

    /// Takes one search forward by a batch of at most `width`. Returns whether it is done.
    pub fn deepen(
        &mut self,
        search: &mut Search<G>,
        evaluator: &mut dyn Evaluator,
        width: usize,
    ) -> Result<bool> {
        let progress = self.gather(search, width);
        self.flush(evaluator, |_, leaf, wdl, logits| search.resume(leaf, wdl, logits))?;
        Ok(progress == Progress::Done)
    }

    /// Adds at most `width` leaves of one search to the batch.
    pub(crate) fn gather(&mut self, search: &mut Search<G>, width: usize) -> Progress {
        let width = width.min(search.most_pending());
        let last_simulation = search.simulations().saturating_add(4 * width as u32);
        let mut progress = Progress::Queued;
        let last_node = search.solver.nodes + SLICE;
        let is_brief = |search: &Search<G>| {
            search.simulations() < last_simulation && search.solver.nodes < last_node
        };
        while progress == Progress::Queued && self.batch.len() < width && is_brief(search) {
            progress = self.advance(0, search);
        }
        progress
    }

    /// Takes the batch away, if it holds anything, to be evaluated elsewhere.
    pub(crate) fn take_request(&mut self) -> Option<Request> {
        let batch = take(&mut self.batch);
        let tickets = take(&mut self.tickets);
        (!batch.is_empty()).then_some(Request { batch, tickets })
    }

    /// Delivers a batch that was evaluated elsewhere. The batcher's own batch must be empty.
    pub(crate) fn deliver_request(
        &mut self,
        answered: Request,
        search: &mut Search<G>,
    ) -> Result<()> {
        self.batch = answered.batch;
        self.tickets = answered.tickets;
        self.deliver(|_, leaf, wdl, logits| search.resume(leaf, wdl, logits))
    }

    /// Runs one search to its end, a position at a time.
    pub fn finish(&mut self, search: &mut Search<G>, evaluator: &mut dyn Evaluator) -> Result<()> {
        while !self.deepen(search, evaluator, 1)? {}
        Ok(())
    }
}
