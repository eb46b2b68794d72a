//! The network for play, with batch norm folded in.

use std::collections::HashMap;

use sparring_backend::{Device, Precision};
use sparring_games::Shape;
use sparring_network::{Architecture, Conv, Folded, Linear, Ops};
use tch::Tensor;

use crate::device::torch_device;
use crate::layers::{self, Result};

/// Each tensor starts at a multiple of this many elements, because tensor cores need aligned operands.
const ALIGNMENT: usize = 128;

/// The layers are views into one flat tensor, so a single copy replaces the weights, and a CUDA
/// graph stays valid.
pub struct FoldedNetwork {
    /// Every weight and bias, as [`flatten`] lays them out.
    pub weights: Tensor,
    /// Whether cuDNN does a convolution with its addition and ReLU in one launch, where it can.
    pub is_fused: bool,
    architecture: Architecture,
    shape: Shape,
    /// The weight and the bias of each layer.
    layers: HashMap<String, (Tensor, Tensor)>,
}

/// Every weight and bias on the host, in the order in which [`FoldedNetwork::new`] takes them.
pub fn flatten(network: &Folded, precision: Precision) -> Result<Tensor> {
    let mut flat = Vec::new();
    for numbers in network.layers.values().flat_map(|layer| [&layer.weight, &layer.bias]) {
        flat.extend_from_slice(numbers);
        flat.resize(flat.len().next_multiple_of(ALIGNMENT), 0.0);
    }
    Tensor::f_from_slice(&flat)?.f_to_kind(crate::device::kind(precision))
}

impl FoldedNetwork {
    pub fn new(
        network: &Folded,
        shape: Shape,
        device: Device,
        precision: Precision,
    ) -> Result<Self> {
        let weights = flatten(network, precision)?.f_to(torch_device(device))?;
        let mut taken = 0;
        let mut take = |count: usize| {
            let start = taken;
            taken += count.next_multiple_of(ALIGNMENT);
            weights.f_narrow(0, start as i64, count as i64)
        };
        let mut layers = HashMap::new();
        for (name, layer) in &network.layers {
            let size: Vec<i64> = layer.shape.iter().map(|&length| length as i64).collect();
            let weight = take(layer.weight.len())?.f_view(&size[..])?;
            layers.insert(name.clone(), (weight, take(layer.bias.len())?));
        }
        Ok(Self { weights, is_fused: false, architecture: network.architecture, shape, layers })
    }

    /// Returns the policy's logits in the layout of activations, and the value head as `[positions, 4]`.
    pub fn forward(&self, inputs: &Tensor) -> Result<(Tensor, Tensor)> {
        let board = layers::board(inputs, &self.shape, self.weights.f_kind()?)?;
        let heads = self.architecture.forward(&mut &*self, &board)?;
        Ok((heads.policy, heads.value))
    }
}

impl Ops for &FoldedNetwork {
    type Tensor = Tensor;
    type Error = tch::TchError;

    const IS_TRAINING: bool = false;

    fn conv_relu(&mut self, layer: Conv, board: &Tensor, skip: Option<&Tensor>) -> Result<Tensor> {
        let (weight, bias) = &self.layers[&layer.name];
        if self.is_fused && layer.kernel == 3 && board.size()[4] == layer.outputs as i64 {
            return layers::fused_convolve_relu(board, weight, bias, skip);
        }
        let mut output = layers::convolve(board, weight, Some(bias))?;
        if let Some(skip) = skip {
            output = output.f_add_(skip)?;
        }
        layers::relu(output)
    }

    fn linear(&mut self, layer: Linear, input: &Tensor) -> Result<Tensor> {
        let (weight, bias) = &self.layers[&layer.name];
        input.f_linear(&weight.f_flatten(1, -1)?, Some(bias))
    }

    fn relu(&mut self, input: Tensor) -> Result<Tensor> {
        layers::relu(input)
    }

    fn global_pool(&mut self, board: &Tensor) -> Result<Tensor> {
        layers::pool(board)
    }

    fn broadcast(&mut self, vector: &Tensor, board: &Tensor) -> Result<Tensor> {
        layers::broadcast(vector, board)
    }
}
