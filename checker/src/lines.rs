//! Reads the text of a certificate, on one thread or on many.

use std::io::{BufRead, BufReader, Read};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};

const LONGEST_LINE: u64 = 1 << 16;
/// A thread takes this many lines at a time.
const BATCH: usize = 256;
/// Sums and comparisons recurse as deep as their games are.
const STACK_BYTES: usize = 256 << 20;

/// Yields each line with its number.
pub struct Lines<'a> {
    text: BufReader<Box<dyn Read + 'a>>,
    number: u64,
}

impl<'a> Lines<'a> {
    pub fn new(text: Box<dyn Read + 'a>) -> Self {
        Self { text: BufReader::new(text), number: 0 }
    }

    fn read(&mut self) -> Result<Option<(u64, String)>> {
        let mut line = String::new();
        let length = self.text.by_ref().take(LONGEST_LINE).read_line(&mut line)?;
        ensure!((length as u64) < LONGEST_LINE, "it is too long");
        line.truncate(line.trim_end().len());
        Ok((length > 0).then_some((self.number, line)))
    }

    /// Gives each line to `work` on one of the `threads`, each of which has a state of its own from `begin`. The
    /// first error ends them all.
    pub fn share<State>(
        mut self,
        threads: usize,
        begin: impl Fn() -> State + Sync,
        work: impl Fn(&mut State, &str) -> Result<()> + Sync,
    ) -> Result<()> {
        let (sender, batches) = sync_channel::<Vec<(u64, String)>>(threads);
        let has_failed = AtomicBool::new(false);
        let run = |batches: Arc<Mutex<Receiver<_>>>| -> Result<()> {
            let mut state = begin();
            let receive = || batches.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
            let mut lines = std::iter::from_fn(receive).flat_map(Vec::into_iter);
            let checked = lines.try_for_each(|(number, line): (u64, String)| {
                work(&mut state, &line).with_context(|| format!("line {number}"))
            });
            checked.inspect_err(|_| has_failed.store(true, Relaxed))
        };
        thread::scope(|scope| {
            let spawn = |batches| {
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || run(batches))
            };
            let receivers = std::iter::repeat_n(Arc::new(Mutex::new(batches)), threads.max(1));
            let workers: Vec<_> = receivers.map(spawn).collect::<Result<_, _>>()?;
            loop {
                let batch: Vec<_> = self.by_ref().take(BATCH).collect::<Result<_>>()?;
                if batch.is_empty() || has_failed.load(Relaxed) || sender.send(batch).is_err() {
                    break;
                }
            }
            drop(sender);
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().map_err(|_| anyhow!("a thread has failed"))?)
        })
    }
}

impl Iterator for Lines<'_> {
    type Item = Result<(u64, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.number += 1;
        self.read().with_context(|| format!("line {}", self.number)).transpose()
    }
}
