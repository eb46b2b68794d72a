use anyhow::Result;
use sparring_backend::{
    Backend, BarePass, Device, DeviceCheck, Driver, Encoding, Placement, Precision,
};
use sparring_games::Shape;
use sparring_network::{BlockType, Folded, Weights};
use sparring_search::Batch;
use tch::{Kind, Tensor};

use crate::backend::OnDevices;
use crate::device::{has_bf16, torch_device};
use crate::runtime::prepare_thread;
use crate::{Inference, Mode, Network, check, cuda, upload};

/// The libtorch that this program is linked with.
pub struct Libtorch;

impl Driver for Libtorch {
    /// This is the version in the headers beside the library.
    fn version(&self) -> &'static str {
        env!("SPARRING_LIBTORCH_VERSION")
    }

    fn gpus(&self) -> usize {
        tch::Cuda::device_count().max(0) as usize
    }

    fn try_device(&self, device: Device) -> Result<()> {
        let ones = Tensor::f_ones([2], (Kind::Float, torch_device(device)))?;
        ones.f_sum(None)?.f_double_value(&[])?;
        Ok(())
    }

    fn precisions(&self, device: Device) -> &'static [Precision] {
        match (device.is_gpu(), has_bf16(device)) {
            (true, true) => &[Precision::Bf16, Precision::F16, Precision::F32],
            (true, false) => &[Precision::F16, Precision::F32],
            (false, true) => &[Precision::Bf16, Precision::F32],
            (false, false) => &[Precision::F32],
        }
    }

    fn limit_memory(&self, device: Device, bytes: usize) -> Result<()> {
        Ok(cuda::limit_memory(device, bytes)?)
    }

    fn prepare_thread(&self) {
        prepare_thread();
    }

    fn backend(&self, placement: Placement) -> Box<dyn Backend> {
        Box::new(OnDevices(placement))
    }

    fn bare_inference<'a>(
        &self,
        network: &Folded,
        shape: Shape,
        positions: &'a Batch,
        times: usize,
        device: Device,
        precision: Precision,
    ) -> Result<BarePass<'a>> {
        let inference = Inference::load(network, shape, device, precision)?;
        Ok(Box::new(move || Ok(inference.run_bare(positions, times)?)))
    }

    fn bare_training(
        &self,
        weights: &Weights,
        shape: Shape,
        positions: &Batch,
        device: Device,
        precision: Precision,
    ) -> Result<BarePass<'static>> {
        let values = upload(&weights.values, torch_device(device))?;
        let network = Network::new(weights.architecture, &values, shape, precision)?;
        let inputs = upload(&positions.inputs, torch_device(device))?;
        Ok(Box::new(move || {
            let sums =
                network.forward(&inputs, Mode::Train)?.try_map(|head| head.f_sum(Kind::Float))?;
            let loss = Tensor::f_stack(&sums.iter().collect::<Vec<_>>(), 0)?.f_sum(None)?;
            // Reading a result waits for the device.
            network.gradient(&loss)?.f_double_value(&[0])?;
            Ok(())
        }))
    }

    fn check_device(
        &self,
        game: &Encoding,
        blocks: BlockType,
        device: Device,
        precision: Precision,
    ) -> Result<DeviceCheck> {
        check::check_device(game, blocks, device, precision)
    }
}
