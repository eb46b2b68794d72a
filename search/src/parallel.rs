//! One search with its evaluations spread over several threads. The caller's thread walks the tree, and
//! evaluates too whenever the others have enough to do.

use std::sync::Mutex;
use std::sync::mpsc::{TryRecvError, channel};
use std::thread::yield_now;

use anyhow::{Context, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring_games::Game;

use crate::batcher::Request;
use crate::solver::SLICE;
use crate::{Batcher, Evaluator, Progress, Search, catch_panic, lock};

/// A round has this many batches for each thread. After it, the caller gets to look at its clock.
const BATCHES_IN_A_ROUND: usize = 8;
/// Each thread has one batch under evaluation, and one that is ready for it.
const PENDING_BATCHES: usize = 2;

/// A copy of the network for each thread of a search.
pub struct SearchThreads {
    /// The first evaluator belongs to the caller's thread.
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
        let (requests, queue) = channel::<Request>();
        let (sender, answers) = channel();
        let queue = Mutex::new(queue);
        let evaluate_one = |thread: usize| -> Result<(), TryRecvError> {
            let mut request = lock(&queue).try_recv()?;
            let result =
                catch_panic(|| lock(&self.evaluators[thread]).evaluate(&mut request.batch));
            // The receiver outlives the round.
            let _ = sender.send(result.map(|()| request));
            Ok(())
        };
        // An idle thread yields instead of sleeping: gaps are shorter than a batch, and sleeping
        // through them cost a fifth of the speed in int8.
        let help = |thread| loop {
            match evaluate_one(thread) {
                Ok(()) => {}
                Err(TryRecvError::Empty) => yield_now(),
                Err(TryRecvError::Disconnected) => break,
            }
        };
        let threads = self.evaluators.len();
        let mut batches_left = (BATCHES_IN_A_ROUND * threads).min(search.most_pending());
        let last_node = search.solver.nodes + 2 * SLICE;
        let mut pending = 0;
        let mut is_done = false;
        helpers.in_place_scope(|scope| {
            // However this closure ends, dropping the sender ends the helpers' round.
            let requests = requests;
            scope.spawn_broadcast(|_, helper| help(1 + helper.index()));
            while pending > 0 || (batches_left > 0 && !is_done) {
                if batches_left > 0 && !is_done && pending < PENDING_BATCHES * threads {
                    is_done = batcher.gather(search, self.batch) == Progress::Done;
                    batches_left =
                        if search.solver.nodes < last_node { batches_left - 1 } else { 0 };
                    if let Some(request) = batcher.take_request() {
                        // The receiver outlives the round.
                        let _ = requests.send(request);
                        pending += 1;
                        continue;
                    }
                }
                if pending > 0 {
                    let answer = loop {
                        if let Ok(answer) = answers.try_recv() {
                            break answer;
                        }
                        if evaluate_one(0).is_err() {
                            yield_now();
                        }
                    };
                    pending -= 1;
                    batcher.deliver_request(answer?, search)?;
                }
            }
            Ok(is_done)
        })
    }
}
