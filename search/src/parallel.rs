//! One search with its evaluations spread over several threads. The caller's thread walks the tree, and
//! evaluates too whenever the others have enough to do.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::mpsc::channel;

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_games::Game;

use crate::batcher::Request;
use crate::solver::SLICE;
use crate::{Batcher, Evaluator, Progress, Search, catch_panic, lock};

/// After so many batches for each thread, all are waited for and the caller gets to look at its clock.
const BATCHES_IN_A_ROUND: usize = 8;

/// A copy of the network for each thread of a search.
pub struct SearchThreads {
    /// The first is the caller's.
    evaluators: Vec<Mutex<Box<dyn Evaluator>>>,
    helpers: Option<ThreadPool>,
    batch: usize,
}

impl SearchThreads {
    /// There is always at least the caller's thread.
    pub fn new(threads: usize, make: impl Fn() -> Result<Box<dyn Evaluator>>) -> Result<Self> {
        let evaluators = (0..threads.max(1)).map(|_| make().map(Mutex::new));
        let evaluators: Vec<_> = evaluators.collect::<Result<_>>()?;
        let helpers =
            (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads - 1).build());
        let helpers = helpers.transpose().context("cannot start the search's threads")?;
        let batch = lock(&evaluators[0]).batch_for_play();
        Ok(Self { evaluators, helpers, batch })
    }

    /// The evaluator of the caller's thread.
    pub fn own(&self) -> std::sync::MutexGuard<'_, Box<dyn Evaluator>> {
        lock(&self.evaluators[0])
    }

    /// Takes `search` forward for a few milliseconds. Returns whether it is done.
    pub fn deepen<G: Game>(
        &self,
        batcher: &mut Batcher<G>,
        search: &mut Search<G>,
    ) -> Result<bool> {
        let Some(helpers) = &self.helpers else {
            return batcher.deepen(search, &mut **self.own(), self.batch);
        };
        let (queue, (sender, answers)) = (Mutex::new(VecDeque::<Request>::new()), channel());
        let evaluate_one = |thread: usize| {
            let Some(mut request) = lock(&queue).pop_front() else { return };
            let result =
                catch_panic(|| lock(&self.evaluators[thread]).evaluate(&mut request.batch));
            // The receiver outlives every task.
            let _ = sender.send(result.map(|()| request));
        };
        let threads = self.evaluators.len();
        let mut batches_left = (BATCHES_IN_A_ROUND * threads).min(search.most_pending());
        let last_node = search.solver.nodes + 2 * SLICE;
        let (mut pending, mut is_done) = (0, false);
        helpers.in_place_scope(|scope| {
            while pending > 0 || (batches_left > 0 && !is_done) {
                if batches_left > 0 && !is_done && lock(&queue).len() < threads {
                    is_done = batcher.gather(search, self.batch) == Progress::Done;
                    batches_left =
                        if search.solver.nodes < last_node { batches_left - 1 } else { 0 };
                    if let Some(request) = batcher.take_request() {
                        lock(&queue).push_back(request);
                        pending += 1;
                        scope.spawn(|_| {
                            evaluate_one(1 + helpers.current_thread_index().unwrap_or(0))
                        });
                        continue;
                    }
                }
                if pending > 0 {
                    evaluate_one(0);
                    for answer in [answers.recv()?].into_iter().chain(answers.try_iter()) {
                        pending -= 1;
                        batcher.deliver_request(answer?, search)?;
                    }
                }
            }
            Ok(is_done)
        })
    }
}
