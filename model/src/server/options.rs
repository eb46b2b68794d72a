use std::sync::Arc;

use sparring_backend::{Calibration, Device, SimulatedGpu};
use sparring_games::Packing;

#[derive(Clone, Debug)]
pub struct ServerOptions {
    pub(super) device: Device,
    pub(super) calibration: Calibration,
    pub(super) packing: Arc<Packing>,
    pub(super) simulated: Option<Arc<SimulatedGpu>>,
    pub(super) streams: bool,
    pub(super) fused: bool,
    pub(super) cudnn_benchmark: bool,
    pub(super) graphs: bool,
}

impl ServerOptions {
    /// Returns options without any fast path; [`ServerOptions::tuned`] adds those.
    pub fn plain(
        device: Device,
        calibration: Calibration,
        packing: Arc<Packing>,
        simulated: Option<Arc<SimulatedGpu>>,
    ) -> Self {
        let [streams, fused, cudnn_benchmark, graphs] = [false; 4];
        Self { device, calibration, packing, simulated, streams, fused, cudnn_benchmark, graphs }
    }

    /// Batches are padded to one of these, since kernels are chosen and captured for each size.
    pub(super) fn batch_sizes(&self) -> Vec<usize> {
        let batch = self.calibration.batch;
        let mut sizes = vec![batch / 32, batch / 8, batch / 4, batch / 2, batch * 3 / 4, batch];
        sizes.iter_mut().for_each(|size| *size = size.next_multiple_of(2).max(2));
        sizes.dedup();
        sizes
    }
}
