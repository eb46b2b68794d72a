//! How searches on a machine reach a network.

use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;
use sparring_arena::EvaluatorFactory;
use sparring_games::{PlaneKind, Shape};
use sparring_model::{Calibration, Device, Inference, Packing, Precision, Server, ServerOptions};
use sparring_network::{Folded, Weights};
use sparring_search::{Evaluator, lock};

use super::Machine;

impl Machine {
    /// Makes each thread's network for self-play in lockstep.
    pub(crate) fn lockstep_evaluators(
        &self,
        weights: &Weights,
        shape: Shape,
        precision: Precision,
    ) -> impl Fn(usize) -> Result<Box<dyn Evaluator>> + Send + Sync + use<> {
        let factory = own_evaluators(weights, self.main_device(), precision);
        move |_| factory(shape)
    }

    /// Lets the arena play with `weights` on the main device. On a GPU, all who play at once share
    /// one inference server. `kinds` are those of the game's planes.
    pub fn evaluators(
        &self,
        weights: &Weights,
        kinds: Vec<PlaneKind>,
        precision: Precision,
    ) -> EvaluatorFactory {
        if !self.is_pipelined() {
            return own_evaluators(weights, self.main_device(), precision);
        }
        let calibration = Calibration { precision, ..self.calibration_by_rule() };
        let (machine, network) = (self.clone(), Folded::new(weights));
        let running = Mutex::new((None, Weak::<Server>::new()));
        Arc::new(move |shape| {
            let mut running = lock(&running);
            let server = match running.1.upgrade().filter(|_| running.0 == Some(shape)) {
                Some(server) => server,
                None => {
                    let (device, packing) = (machine.main_device(), Packing::new(shape, &kinds));
                    let simulated = machine.simulated.clone();
                    Server::start(
                        &network,
                        ServerOptions::plain(device, calibration, packing, simulated),
                    )?
                }
            };
            *running = (Some(shape), Arc::downgrade(&server));
            Ok(Box::new(server.client()))
        })
    }
}

/// Lets the arena play with `weights`, with a copy of the network for each thread.
pub fn own_evaluators(weights: &Weights, device: Device, precision: Precision) -> EvaluatorFactory {
    let network = Folded::new(weights);
    Arc::new(move |shape| Ok(Box::new(Inference::load(&network, shape, device, precision)?)))
}
