use std::mem::{swap, take};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::task::Waker;

use anyhow::{Context, Result, ensure};
use sparring_games::Packing;
use sparring_search::{Batch, Evaluator};

use super::Server;
use super::queue::Job;

/// An evaluator that sends one batch at a time to a [`Server`].
pub struct Client {
    server: Arc<Server>,
    /// The buffers are kept here between two batches.
    idle: Batch,
    awaited: Option<Receiver<Result<Batch>>>,
}

impl Client {
    pub(super) fn new(server: Arc<Server>) -> Self {
        server.queue.count_clients(1);
        Self { server, idle: Batch::default(), awaited: None }
    }

    pub(super) fn send(&mut self, batch: Batch, ready: &Waker) {
        let (reply, awaited) = sync_channel(1);
        self.server.queue.push(Job { batch, reply, ready: ready.clone() });
        self.awaited = Some(awaited);
    }

    pub(super) fn receive(&mut self) -> Result<Batch> {
        let awaited = self.awaited.take().context("no batch was submitted")?;
        awaited.recv().context("the inference thread has stopped")?
    }
}

impl Evaluator for Client {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        self.submit(batch, Waker::noop())?;
        self.collect(batch)
    }

    fn packing(&self) -> Option<&Arc<Packing>> {
        Some(&self.server.options.packing)
    }

    fn submit(&mut self, batch: &Batch, ready: &Waker) -> Result<()> {
        let packing = &self.server.options.packing;
        let bytes = if batch.is_packed() { packing.bytes() } else { packing.shape().input_len() };
        ensure!(
            batch.inputs.len() == batch.len() * bytes,
            "the batch is not of this network's game"
        );
        let mut copy = take(&mut self.idle);
        copy.copy_positions(batch);
        copy.pack(packing);
        self.send(copy, ready);
        Ok(())
    }

    fn collect(&mut self, batch: &mut Batch) -> Result<()> {
        self.idle = self.receive()?;
        swap(&mut batch.logits, &mut self.idle.logits);
        swap(&mut batch.values, &mut self.idle.values);
        Ok(())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.queue.count_clients(-1);
    }
}
