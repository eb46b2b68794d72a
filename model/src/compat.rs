//! Functions of earlier releases.

#![allow(deprecated)]

use sparring_checkpoints::{Architecture, Folded, Weights};
use sparring_games::{Game, Shape};
use sparring_network as network;

use crate::{Calibration, Device, Inference, Precision};

impl Inference {
    #[deprecated = "use `load`"]
    pub fn new(
        network: &Folded,
        shape: Shape,
        device: Device,
        precision: Precision,
    ) -> Result<Self, tch::TchError> {
        Self::load(&network.into(), shape, device, precision)
    }
}

#[deprecated = "use `Calibration::measure`"]
pub fn calibrate<G: Game>(
    game: &G,
    network: &Folded,
    device: Device,
) -> anyhow::Result<Calibration> {
    Calibration::measure(game, &network.into(), device)
}

#[deprecated = "use `sparring_network::Weights::initial`"]
pub fn initial_weights(architecture: Architecture, seed: u64) -> Weights {
    Weights { architecture, values: network::Weights::initial(architecture.into(), seed).values }
}

#[deprecated = "use `sparring_network::Weights::grown`"]
pub fn grown_from(small: &Weights, architecture: Architecture, seed: u64) -> Weights {
    let larger = network::Weights::initial(architecture.into(), seed);
    Weights { architecture, values: network::Weights::from(small).grown(larger).values }
}
