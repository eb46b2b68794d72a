//! A whole training step as one CUDA graph: both passes, the losses and the optimiser.

use sparring_backend::Device;
use tch::{Kind, Tensor};

use super::targets::{Padded, Targets};
use crate::cuda::{Event, Graph, Stream};
use crate::device::torch_device;
use crate::layers::Result;

pub struct CapturedStep {
    graph: Graph,
    /// The graph reads its targets from these tensors, each row of which has room for `columns` moves.
    targets: Targets,
    columns: usize,
    /// Each replay overwrites the losses and the gradient.
    losses: Tensor,
    pub gradient: Tensor,
}

impl CapturedStep {
    /// Captures `step`, which returns its gradient and its losses, on targets of the size of `blank`.
    /// It is also run once to warm up, which moves the weights.
    pub fn new(
        device: Device,
        blank: &Padded,
        step: impl Fn(&Targets) -> Result<(Tensor, Tensor)>,
    ) -> Result<Self> {
        let targets = blank.upload(torch_device(device))?;
        Event::record(device)?.wait()?;
        let stream = Stream::enter(device)?;
        drop(step(&targets)?);
        let (graph, (gradient, losses)) = Graph::capture(device, &stream, || step(&targets))?;
        Ok(Self { graph, targets, columns: blank.columns, losses, gradient })
    }

    pub fn fits(&self, samples: &Padded) -> bool {
        samples.columns <= self.columns
    }

    /// Queues the step, and returns its losses.
    pub fn replay(&mut self, targets: &Targets) -> Result<Tensor> {
        self.targets.load(targets)?;
        self.graph.replay()?;
        // The losses are copied, because the next replay overwrites them.
        self.losses.f_to_device_(self.losses.device(), Kind::Float, false, true)
    }
}
