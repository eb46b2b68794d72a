//! A whole training step as one CUDA graph: both passes, the losses and the optimiser.

use anyhow::{Context, Result};
use sparring_games::Game;
use sparring_model::{Event, Graph, Mode, Stream};
use tch::{Kind, TchError, Tensor};

use super::Learner;
use crate::loss::Targets;
use crate::optimiser::{Snapshot, Update};
use crate::samples::Samples;

pub struct CapturedStep {
    graph: Graph,
    /// What the graph reads, and the most legal moves that a row of it has room for.
    targets: Targets,
    moves: usize,
    /// What the graph writes.
    losses: Tensor,
    pub gradient: Tensor,
}

impl CapturedStep {
    pub fn fits(&self, samples: &Samples) -> bool {
        samples.actions.ncols() <= self.moves
    }

    /// Queues the step, and returns its losses.
    pub fn replay(&mut self, targets: &Targets) -> Result<Tensor, TchError> {
        self.targets.load(targets)?;
        self.graph.replay()?;
        // A copy, because the next replay overwrites them.
        self.losses.f_to_device_(self.losses.device(), Kind::Float, false, true)
    }
}

impl<G: Game> Learner<G> {
    /// Has later steps replay a graph. Warming up moves the weights, which are then set to `snapshot`.
    pub(super) fn capture(&mut self, snapshot: &Snapshot) -> Result<()> {
        let (packing, shape) =
            (self.packing.as_ref().context("it needs a pipeline")?, self.game.shape());
        // No position on a grid has more, and hardly one in Crazyhouse.
        let moves = shape.actions().min(6 * shape.squares());
        let targets = Targets::blank(self.settings.batch, packing.bytes(), moves, self.device.0)?;
        let step = || {
            let (gradient, losses) =
                self.shards[0].gradient(&targets, Mode::Train, &self.settings)?;
            let updates = self.optimiser.updates(std::slice::from_ref(&gradient), 1)?;
            updates.into_iter().try_for_each(Update::apply)?;
            Ok((losses, gradient))
        };
        Event::record(self.device)?.wait()?;
        let stream = Stream::enter(self.device)?;
        drop(step()?);
        let captured = Graph::capture(self.device, &stream, step);
        drop(stream);
        self.optimiser.restore(snapshot)?;
        let (graph, (losses, gradient)) = captured?;
        self.captured = Some(CapturedStep { graph, targets, moves, losses, gradient });
        Ok(())
    }
}
