//! Functions of earlier releases.

#![allow(deprecated)]

use sparring_checkpoints::{Architecture, Weights};
use sparring_network as network;

#[deprecated = "use `sparring_network::Weights::initial`"]
pub fn initial_weights(architecture: Architecture, seed: u64) -> Weights {
    Weights { architecture, values: network::Weights::initial(architecture.into(), seed).values }
}

#[deprecated = "use `sparring_network::Weights::grown`"]
pub fn grown_from(small: &Weights, architecture: Architecture, seed: u64) -> Weights {
    let larger = network::Weights::initial(architecture.into(), seed);
    Weights { architecture, values: network::Weights::from(small).grown(larger).values }
}
