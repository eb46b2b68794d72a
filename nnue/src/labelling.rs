//! Lets the teacher label positions, on every thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::Waker;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use sparring_backend::Serving;
use sparring_games::random;
use sparring_search::{Batch, Evaluator, Stop};

use crate::labels::Labels;
use crate::variant::with_game;
use crate::walker::{Labelled, Walker};
use crate::{Cost, Folder};

/// A thread writes a shard when it has this many labels, or when they have taken this long.
const SHARD_LABELS: usize = 1 << 17;
const SHARD_TIME: Duration = Duration::from_secs(60);
/// The first shard comes this soon, and each may take twice as long as the last. An early kill then
/// loses little.
const FIRST_SHARD_TIME: Duration = Duration::from_secs(2);
/// One walker in this many is held out: the student never trains on its games.
const HELD_OUT_EVERY: usize = 64;

pub struct Teacher<'a> {
    pub serving: &'a dyn Serving,
    /// How many positions it evaluates at a time.
    pub batch: usize,
}

/// Adds labels to `folder` until `end`, on the threads of the current pool. `report` is often told how
/// many it has added. However little time there is, some are added.
pub fn label(
    folder: &Folder,
    teacher: &Teacher<'_>,
    end: Instant,
    stop: Stop<'_>,
    report: &(dyn Fn(u64) + Sync),
) -> Result<()> {
    let has_failed = AtomicBool::new(false);
    let total = AtomicU64::new(0);
    let is_done = || Instant::now() >= end || stop() || has_failed.load(Ordering::Relaxed);
    let count = |added: u64| report(total.fetch_add(added, Ordering::Relaxed) + added);
    let results = rayon::broadcast(|thread| {
        let work =
            Work { folder, teacher, thread: thread.index(), is_done: &is_done, count: &count };
        let result = with_game!(folder.variant, game => work.run(game));
        result.inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
    });
    results.into_iter().collect()
}

/// The work of one thread.
struct Work<'a> {
    folder: &'a Folder,
    teacher: &'a Teacher<'a>,
    thread: usize,
    is_done: &'a dyn Fn() -> bool,
    count: &'a dyn Fn(u64),
}

impl Work<'_> {
    fn run<G: Labelled>(&self, game: &G) -> Result<()> {
        // While a GPU evaluates the positions of one group, the thread walks the other.
        let mut groups = [self.group(game, 0)?, self.group(game, 1)?];
        let mut shard_time = FIRST_SHARD_TIME;
        loop {
            let began = Instant::now();
            let processor_time = ThreadTime::try_now()?;
            let mut shard = Unwritten::new(self.folder);
            let mut is_done = false;
            while !is_done && shard.len() < SHARD_LABELS && began.elapsed() < shard_time {
                let before = shard.len();
                groups.iter_mut().try_for_each(|group| group.advance(game, &mut shard))?;
                (self.count)((shard.len() - before) as u64);
                is_done = (self.is_done)() && shard.held_out.len().min(shard.training.len()) > 0;
            }
            let seconds = processor_time.try_elapsed()?.as_secs_f64();
            let cost = Cost { positions: shard.len() as u64, seconds };
            self.folder.add_shard(cost, &shard.held_out, &shard.training)?;
            if is_done {
                return Ok(());
            }
            shard_time = SHARD_TIME.min(2 * shard_time);
        }
    }

    fn group<'a, G: Labelled>(&self, game: &'a G, index: usize) -> Result<Group<'a, G>> {
        let evaluator = self.teacher.serving.evaluator(2 * self.thread + index)?;
        let mut batch = Batch::default();
        if let Some(packing) = evaluator.packing() {
            batch.pack(packing);
        }
        // A fresh seed makes sure that a resumed folder gets new games.
        let seed = random::fresh_seed();
        let walker =
            |index: usize| Walker::new(game, random::stream(seed, "walk", &[index as u64]));
        Ok(Group { walkers: (0..self.teacher.batch).map(walker).collect(), evaluator, batch })
    }
}

/// The labels that are not yet in a shard.
struct Unwritten {
    held_out: Labels,
    training: Labels,
}

impl Unwritten {
    fn new(folder: &Folder) -> Self {
        Self { held_out: Labels::new(folder.variant), training: Labels::new(folder.variant) }
    }

    fn len(&self) -> usize {
        self.held_out.len() + self.training.len()
    }

    fn of_walker(&mut self, index: usize) -> &mut Labels {
        if index.is_multiple_of(HELD_OUT_EVERY) { &mut self.held_out } else { &mut self.training }
    }
}

/// Walkers whose positions are evaluated together.
struct Group<'a, G: Labelled> {
    walkers: Vec<Walker<'a, G>>,
    evaluator: Box<dyn Evaluator>,
    /// This is empty at first, and from then on submitted.
    batch: Batch,
}

impl<G: Labelled> Group<'_, G> {
    /// Takes the answers to the submitted batch, and submits the next.
    fn advance(&mut self, game: &G, shard: &mut Unwritten) -> Result<()> {
        let Self { walkers, evaluator, batch } = self;
        if !batch.is_empty() {
            evaluator.collect(batch)?;
            let mut answers = batch.logits.iter().chain(batch.values.as_flattened());
            ensure!(answers.all(|it| it.is_finite()), "the network's answer is not finite");
            for (row, walker) in walkers.iter_mut().enumerate() {
                walker.step(batch.values[row].into(), &batch.policy(row), shard.of_walker(row));
            }
        }
        batch.clear();
        for (row, walker) in walkers.iter_mut().enumerate() {
            walker.seek(shard.of_walker(row));
            batch.push(game, walker.position(), &walker.moves);
        }
        evaluator.submit(batch, Waker::noop())
    }
}
