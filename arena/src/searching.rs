use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rand::Rng;
use sparring_formats::book::Book;
use sparring_games::Game;
use sparring_games::random::{self, Random};
use sparring_games::solver::Prove;
use sparring_search::{
    Batcher, Level, Memory, Parameters, Progress, Search, SearchStep, SearchThreads, Stop, Value,
    move_budget,
};

use crate::Limit;
use crate::{Agent, Player, Reply, Turn, Watch};

const CACHE_BYTES: usize = 16 << 20;
/// Pondering goes on for this long at a time.
const MOMENT: Duration = Duration::from_millis(20);
const MOVE_OVERHEAD: Duration = Duration::from_millis(2);

/// How a leaf is evaluated.
pub enum Evaluation {
    Network(SearchThreads),
    Rollouts,
}

/// A player that uses our own search.
pub struct SearchAgent<'a, G: Game> {
    game: G,
    evaluation: Evaluation,
    limit: Limit,
    parameters: Parameters,
    level: Option<Level>,
    book: Option<Arc<Book>>,
    tree_bytes: usize,
    batcher: Batcher<G>,
    /// Each slot's search, and whether it is under way.
    slots: Vec<(Search<G>, bool)>,
    is_submitted: bool,
    /// Whether the search of the only slot was begun by [`Agent::ponder`].
    is_pondering: bool,
    stop: Stop<'a>,
}

impl<'a, G: Game> SearchAgent<'a, G> {
    pub fn new(
        game: &G,
        evaluation: Evaluation,
        player: &Player,
        book: Option<Arc<Book>>,
        slots: usize,
        stop: Stop<'a>,
    ) -> Self {
        let Player { limit, parameters, level, memory_bytes, .. } = *player;
        let memory = Memory::within(memory_bytes);
        let new_search = |_| {
            let mut search = Search::new(game, game.start());
            // Players that count simulations may have hundreds of searches at once.
            if limit.is_timed() {
                search.set_solver_bytes(memory.solver);
            }
            (search, false)
        };
        Self {
            game: game.clone(),
            evaluation,
            limit,
            parameters,
            level,
            book,
            tree_bytes: memory.tree,
            batcher: Batcher::new(game, memory.cache.min(CACHE_BYTES)),
            slots: (0..slots).map(new_search).collect(),
            is_submitted: false,
            is_pondering: false,
            stop,
        }
    }

    /// Searches one slot until it is done or its time is up, and returns whether it is done.
    fn think_alone(
        &mut self,
        slot: usize,
        time: Duration,
        random: &mut Random,
        watch: Watch<'_, G>,
    ) -> Result<bool> {
        let search = &mut self.slots[slot].0;
        let start = Instant::now();
        loop {
            let done = match &mut self.evaluation {
                Evaluation::Network(network) => network.deepen(&mut self.batcher, search)?,
                Evaluation::Rollouts => simulate_by_rollout(&self.game, search, random),
            };
            search.prune_to(self.tree_bytes);
            watch(search);
            if done || (search.is_ready() && (start.elapsed() >= time || (self.stop)())) {
                return Ok(done);
            }
        }
    }
}

impl<G: Game> Agent<G> for SearchAgent<'_, G> {
    fn new_game(&mut self, slot: usize, position: &G::State) {
        self.is_pondering = false;
        self.slots[slot].0.set_position(position.clone());
        // Cached answers change which leaves share a batch, so an analysis would depend on those before it.
        if self.slots.len() == 1 {
            self.batcher.reset();
        }
    }

    fn observe(&mut self, slot: usize, choice: G::Move) {
        self.is_pondering = false;
        self.slots[slot].0.play(choice);
    }

    fn think(&mut self, turn: &Turn<'_, G>, watch: Watch<'_, G>) -> Result<Reply<G::Move>> {
        let clock = turn.clocks[self.game.mover(turn.position) as usize];
        // A clock that does not run is whole at every move, so it gives no more than an even share.
        let proof_size =
            || self.game.prover().proof_size(turn.position).filter(|_| turn.is_clock_running);
        let (simulations, time) = match self.limit {
            Limit::Count(simulations) => (simulations, Duration::MAX),
            Limit::MoveTime(time) => (u32::MAX, move_budget(time, MOVE_OVERHEAD)),
            Limit::Clock { .. } => (u32::MAX, clock.budget(proof_size(), MOVE_OVERHEAD)),
        };
        let random = || random::stream(turn.seed, "search", &[turn.line.moves.len() as u64]);
        let is_alone = self.slots.len() == 1;
        let (search, under_way) = &mut self.slots[turn.slot];
        if !std::mem::replace(under_way, true) {
            let book = self.book.as_ref().filter(|_| turn.is_played);
            let book = |game: &G, position: &G::State| book?.choose(game, position, &mut random());
            let level = self.level.unwrap_or(Level::TOP);
            let simulations = level.prepare(search, simulations, Vec::new(), book);
            search.begin_with(self.parameters.plan(simulations, time), self.parameters, random());
        }
        if is_alone || matches!(self.evaluation, Evaluation::Rollouts) {
            self.think_alone(turn.slot, time, &mut random(), watch)?;
        } else if self.batcher.advance(turn.slot, search) != Progress::Done {
            return Ok(Reply::Thinking);
        }
        let (search, under_way) = &mut self.slots[turn.slot];
        *under_way = false;
        let choice = match self.level {
            Some(level) => level.choose(search, &turn.line.start, turn.line.moves.len()),
            None => search.choose_move(),
        };
        Ok(Reply::Move(choice.context("search found no move")?))
    }

    fn ponder(&mut self) -> Result<bool> {
        if !self.limit.is_timed() || self.level.is_some_and(|level| !level.is_top()) {
            return Ok(false);
        }
        let mut random = random::stream(random::fresh_seed(), "pondering", &[]);
        if !std::mem::replace(&mut self.is_pondering, true) {
            let plan = self.parameters.plan(u32::MAX, Duration::MAX);
            self.slots[0].0.begin_with(plan, self.parameters, random.clone());
        }
        Ok(!self.think_alone(0, MOMENT, &mut random, &mut |_| {})?)
    }

    fn set_level(&mut self, level: Option<Level>) {
        self.level = level;
    }

    fn submit(&mut self) -> Result<()> {
        let Evaluation::Network(network) = &mut self.evaluation else { return Ok(()) };
        if !self.is_submitted && !self.batcher.batch.is_empty() {
            network.own().submit(&self.batcher.batch, Waker::noop())?;
            self.is_submitted = true;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.submit()?;
        let Evaluation::Network(network) = &mut self.evaluation else { return Ok(()) };
        if std::mem::take(&mut self.is_submitted) {
            network.own().collect(&mut self.batcher.batch)?;
        }
        self.batcher.deliver(|slot, leaf, wdl, logits| {
            self.slots[slot].0.resume(leaf, wdl, logits);
        })
    }

    fn search(&self, slot: usize) -> Option<&Search<G>> {
        Some(&self.slots[slot].0)
    }

    fn evaluations(&self) -> u64 {
        self.batcher.counts.evaluations
    }
}

/// One simulation, valued by a random game. Returns whether the search is done.
fn simulate_by_rollout<G: Game>(game: &G, search: &mut Search<G>, random: &mut Random) -> bool {
    let leaf = match search.step() {
        SearchStep::Evaluate(leaf) => leaf,
        step => return matches!(step, SearchStep::Done),
    };
    let (state, moves) = search.leaf_position();
    // The priors differ slightly, so that no move is always tried first.
    let logits: Vec<f32> = moves.iter().map(|_| random.random_range(0.0..0.01)).collect();
    let wdl = Value::from(game.rollout(state.clone(), random)).seen_by(game.mover(state));
    search.resume(leaf, wdl, &logits);
    false
}
