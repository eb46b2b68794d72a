//! A long-lived inference thread for one device. GPU libraries keep their tuned kernels per
//! thread, so the thread outlives the networks that it serves.

use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use sparring_search::{Batch, Evaluator};

use crate::catch_panic;

type Reply = SyncSender<Result<Batch>>;

enum Request {
    Load(Box<dyn Evaluator>),
    Evaluate(Batch, Reply),
    Stop,
}

pub struct Server {
    requests: Sender<Request>,
    thread: Option<JoinHandle<()>>,
}

/// A batch on its way.
pub struct Receipt(Receiver<Result<Batch>>);

impl Receipt {
    pub fn wait(self) -> Result<Batch> {
        self.0.recv().context("the inference thread has stopped")?
    }
}

impl Server {
    /// Up to `most_merged` batches that are waiting go to the device as one.
    pub fn start(most_merged: usize) -> Result<Self> {
        let (requests, inbox) = channel();
        let thread = std::thread::Builder::new().name("inference".into());
        Ok(Self { requests, thread: Some(thread.spawn(move || serve(&inbox, most_merged))?) })
    }

    /// A dead thread shows when a [`Receipt`] is waited for.
    pub fn load(&self, evaluator: Box<dyn Evaluator>) {
        let _ = self.requests.send(Request::Load(evaluator));
    }

    pub fn submit(&self, batch: Batch) -> Receipt {
        let (reply, answer) = sync_channel(1);
        let _ = self.requests.send(Request::Evaluate(batch, reply));
        Receipt(answer)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.requests.send(Request::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(inbox: &Receiver<Request>, most_merged: usize) {
    let (mut evaluator, mut merged, mut waiting) = (None, Batch::default(), Vec::new());
    loop {
        let request = if waiting.is_empty() { inbox.recv().ok() } else { inbox.try_recv().ok() };
        let other = match request {
            Some(Request::Evaluate(batch, reply)) => {
                waiting.push((batch, reply));
                if waiting.len() < most_merged {
                    continue;
                }
                None
            }
            other => other,
        };
        answer(&mut evaluator, &mut waiting, &mut merged);
        match other {
            Some(Request::Load(next)) => evaluator = Some(next),
            Some(Request::Stop) => return,
            _ => {}
        }
    }
}

/// A worker that has given up no longer listens, so a reply may go nowhere.
fn answer(
    evaluator: &mut Option<Box<dyn Evaluator>>,
    waiting: &mut Vec<(Batch, Reply)>,
    merged: &mut Batch,
) {
    if waiting.is_empty() {
        return;
    }
    merged.clear();
    waiting.iter().for_each(|(batch, _)| merged.extend(batch));
    let result =
        catch_panic(|| evaluator.as_mut().context("no network is loaded")?.evaluate(merged));
    let (mut logits, mut values) = (merged.logits.iter(), merged.values.iter());
    for (mut batch, reply) in waiting.drain(..) {
        batch.logits.clear();
        batch.logits.extend(logits.by_ref().take(batch.actions.len()));
        batch.values.clear();
        let rows = batch.len();
        batch.values.extend(values.by_ref().take(rows));
        let _ = reply.send(result.as_ref().map(|()| batch).map_err(|error| anyhow!("{error:#}")));
    }
}
