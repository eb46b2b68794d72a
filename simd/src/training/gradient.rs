//! The forward and backward passes over one shard of a batch.

use std::convert::Infallible;

use sparring_backend::loss::Losses;
use sparring_backend::{Samples, TrainingSettings};

use super::loss;
use super::tape::{Layout, PLANES, Tape};
use crate::tensor::{Aligned, Tensor};

/// The result of both passes. `trainable` followed by `statistics` has the layout of the weights.
pub struct Gradient {
    pub trainable: Vec<f32>,
    /// The batch's means and unbiased variances, for batch norm's running ones.
    pub statistics: Vec<f32>,
    pub losses: Losses,
}

impl Gradient {
    /// The gradient of the mean loss on `samples`, at the trainable `weights`.
    pub fn of(
        network: &Layout,
        weights: &[f32],
        samples: &Samples,
        settings: &TrainingSettings,
    ) -> Self {
        let Layout { architecture, shape, .. } = network;
        let batch = &samples.batch;
        // Every position gets as many outputs as the one with the most legal moves.
        let columns = samples.most_moves();
        let mut actions = vec![0; batch.len() * columns];
        for (row, padded) in actions.chunks_exact_mut(columns).enumerate() {
            let legal = &batch.actions[batch.span(row)];
            padded[..legal.len()].copy_from_slice(legal);
        }
        let mut tape = Tape {
            network,
            weights,
            actions: &actions,
            values: vec![Tensor::new(&batch.inputs, shape.squares(), shape.planes.len())],
            steps: Vec::new(),
            result: vec![0.0; weights.len() + network.statistics],
            scratch: Aligned::zeros(0),
        };
        let Ok(heads) = architecture.forward(&mut tape, &PLANES);
        let Ok(mut outputs) =
            heads.try_map(|&head| Ok::<_, Infallible>(tape.values[head].unpadded()));
        let losses = loss::differentiate(&mut outputs, samples, settings);
        let mut trainable = tape.backward(heads.iter().copied().zip(outputs.iter().cloned()));
        let statistics = trainable.split_off(weights.len());
        Self { trainable, statistics, losses }
    }
}
