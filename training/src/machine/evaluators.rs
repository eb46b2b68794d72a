//! How searches on a machine reach a network.

use std::sync::{Arc, Mutex, Weak};

use sparring_arena::{EvaluatorFactory, simd_evaluators};
use sparring_games::PlaneKind;
use sparring_model::{Calibration, Device, Inference, Packing, Precision, Server, ServerOptions};
use sparring_network::{Folded, Weights};
use sparring_search::lock;

use super::Machine;

impl Machine {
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

/// Lets the arena play with `weights`, with an evaluator for each thread.
pub fn own_evaluators(weights: &Weights, device: Device, precision: Precision) -> EvaluatorFactory {
    if !device.is_gpu() && precision == Precision::F32 {
        return simd_evaluators(weights, None);
    }
    let network = Folded::new(weights);
    Arc::new(move |shape| Ok(Box::new(Inference::load(&network, shape, device, precision)?)))
}
