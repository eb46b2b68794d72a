use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::task::Waker;

use anyhow::{Context, Result, ensure};
use sparring_search::{Batch, Evaluator};

use super::Server;
use super::queue::Job;
use super::request::Request;

/// An evaluator that sends one batch at a time to a [`Server`].
pub struct Client {
    server: Arc<Server>,
    /// The buffers are kept here between two batches.
    idle: Option<Request>,
    awaited: Option<Receiver<Result<Request>>>,
}

impl Client {
    pub(super) fn new(server: Arc<Server>) -> Self {
        server.queue.count_clients(1);
        Self { server, idle: None, awaited: None }
    }

    pub(super) fn send(&mut self, request: Request, ready: &Waker) {
        let (reply, awaited) = sync_channel(1);
        self.server.queue.push(Job { request, reply, ready: ready.clone() });
        self.awaited = Some(awaited);
    }

    pub(super) fn receive(&mut self) -> Result<Request> {
        let awaited = self.awaited.take().context("no batch was submitted")?;
        awaited.recv().context("the inference thread has stopped")?
    }
}

impl Evaluator for Client {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        self.submit(batch, Waker::noop())?;
        self.collect(batch)
    }

    fn submit(&mut self, batch: &Batch, ready: &Waker) -> Result<()> {
        let packing = &self.server.options.packing;
        let rows = batch.len();
        ensure!(
            batch.inputs.len() == rows * packing.shape().input_len(),
            "the batch is not of this network's game"
        );
        let bytes = rows * packing.bytes();
        let mut request = match self.idle.take() {
            Some(request) if request.positions.numel() >= bytes => request,
            _ => Request::new(rows.next_power_of_two(), &self.server.options)?,
        };
        // SAFETY: the tensor is contiguous host memory of at least `bytes`. Nothing else refers to
        // it: a request only comes back once the device has read it.
        let staging =
            unsafe { std::slice::from_raw_parts_mut(request.positions.data_ptr().cast(), bytes) };
        packing.pack(&batch.inputs, staging);
        request.actions.clone_from(&batch.actions);
        request.move_counts.clear();
        request.move_counts.extend((0..rows).map(|row| batch.span(row).len() as u16));
        self.send(request, ready);
        Ok(())
    }

    fn collect(&mut self, batch: &mut Batch) -> Result<()> {
        let mut request = self.receive()?;
        std::mem::swap(&mut batch.logits, &mut request.logits);
        std::mem::swap(&mut batch.values, &mut request.values);
        self.idle = Some(request);
        Ok(())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.queue.count_clients(-1);
    }
}
