//! Play on a CPU with the convolutions in 8-bit integers: static post-training quantisation, as in
//! Jacob et al. (2018). Pooling and the linear layers stay in f32.

mod onednn;
mod ranges;

use std::collections::HashMap;

use sparring_games::Shape;
use sparring_network::{Conv, Folded, Linear, Ops};
use sparring_search::{Batch, Evaluator};
use tch::{Kind, Tensor};

use self::onednn::{Bytes, Convolution};
use self::ranges::{Range, Recorder};
use crate::folded::FoldedNetwork;
use crate::layers::{self, Result};
use crate::{Device, Inference, Precision, prepare_thread, upload};

/// Real games reach larger activations than a small sample does.
const HEADROOM: f64 = 1.25;
/// The zero point of a pooling bias, which may be negative.
const MIDDLE: i64 = 128;

/// The ranges of one network's activations.
#[derive(Clone, Debug)]
pub struct Quantisation(HashMap<String, Range>);

/// How far int8 is from f32, as means over positions.
#[derive(Clone, Copy, Debug)]
pub struct QuantisationError {
    /// The Kullback–Leibler divergence of the policy.
    pub policy: f32,
    /// The absolute error of P(win) − P(loss).
    pub value: f32,
}

impl Quantisation {
    /// How many positions are enough to measure by.
    pub const SAMPLE: usize = 64;

    pub fn measure(network: &Folded, shape: Shape, sample: &Batch) -> Result<Self> {
        prepare_thread();
        let network = &FoldedNetwork::new(network, shape, Device::CPU, Precision::F32)?;
        let board = network.board(&upload(&sample.inputs, Device::CPU.0)?)?;
        let mut recorder = Recorder { network, ranges: HashMap::new() };
        network.architecture.forward(&mut recorder, &board)?;
        Ok(Self(recorder.ranges))
    }

    pub fn error(
        &self,
        network: &Folded,
        shape: Shape,
        sample: &Batch,
    ) -> anyhow::Result<QuantisationError> {
        let (mut exact, mut rounded) = (sample.clone(), sample.clone());
        Inference::load(network, shape, Device::CPU, Precision::F32)?.evaluate(&mut exact)?;
        Inference::quantised(network, shape, self)?.evaluate(&mut rounded)?;
        let (mut error, rows) = (QuantisationError { policy: 0.0, value: 0.0 }, sample.len());
        for row in 0..rows {
            let [p, q] =
                [&exact, &rounded].map(|batch| log_softmax(&batch.logits[batch.span(row)]));
            error.policy += p.zip(q).map(|(p, q)| p.exp() * (p - q)).sum::<f32>() / rows as f32;
            let [v, w] =
                [&exact, &rounded].map(|batch| batch.values[row][0] - batch.values[row][2]);
            error.value += (v - w).abs() / rows as f32;
        }
        Ok(error)
    }
}

fn log_softmax(logits: &[f32]) -> impl Iterator<Item = f32> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let log_total = logits.iter().map(|logit| (logit - highest).exp()).sum::<f32>().ln();
    logits.iter().map(move |logit| logit - highest - log_total)
}

pub struct Int8Network {
    float: FoldedNetwork,
    convolutions: HashMap<String, (Convolution, Range)>,
}

impl Int8Network {
    pub fn new(network: &Folded, shape: Shape, quantisation: &Quantisation) -> Result<Self> {
        let float = FoldedNetwork::new(network, shape, Device::CPU, Precision::F32)?;
        let quantise = |(name, &range): (&String, &Range)| {
            let (weight, bias) = &float.layers[name];
            Ok((name.clone(), (Convolution::new(weight, bias, &shape)?, range)))
        };
        Ok(Self {
            convolutions: quantisation.0.iter().map(quantise).collect::<Result<_>>()?,
            float,
        })
    }

    /// As [`FoldedNetwork::forward`], with a group size of 1.
    pub fn forward(&self, inputs: &Tensor) -> Result<(Tensor, Tensor)> {
        let Shape { ranks, files, planes, .. } = self.float.shape;
        let tensor = inputs.f_view([-1, ranks as i64, files as i64, planes.len() as i64])?;
        let board = Activations::Bytes(Bytes { tensor, scale: 1.0, zero: 0 });
        let heads = self.float.architecture.forward(&mut &*self, &board)?;
        Ok((heads.policy.float()?, heads.value.float()?))
    }
}

pub enum Activations {
    /// The planes, or what a convolution gives.
    Bytes(Bytes),
    Float(Tensor),
}

impl Activations {
    /// Applies a `function` for which f(k · x) = k · f(x) if k is positive.
    fn through(&self, function: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
        match self {
            Self::Bytes(bytes) => function(&bytes.unscaled()?)?.f_mul_scalar_(bytes.scale),
            Self::Float(tensor) => function(tensor),
        }
    }

    fn float(&self) -> Result<Tensor> {
        self.through(|tensor| Ok(tensor.shallow_clone()))
    }

    /// A copy for a convolution over `board` to add to and overwrite. A float vector, which lies
    /// within ±`range`, is repeated on every square.
    fn to_skip(&self, board: &Bytes, range: f64) -> Result<Bytes> {
        let (tensor, scale, zero) = match self {
            Self::Bytes(Bytes { tensor, scale, zero }) => (tensor.shallow_clone(), *scale, *zero),
            Self::Float(vector) => {
                let scale = scale(2.0 * range);
                let bytes = vector.f_div_scalar(scale)?.f_add_scalar_(MIDDLE)?.f_round_()?;
                let bytes = bytes.f_clamp(0, i64::from(u8::MAX))?.f_to_kind(Kind::Uint8)?;
                (bytes.f_unsqueeze(1)?.f_unsqueeze(1)?, scale, MIDDLE)
            }
        };
        let words = layers::as_words(&tensor)?;
        let size = [&board.tensor.size()[..3], &words.size()[3..]].concat();
        let mut copy = Tensor::f_empty(size, (words.f_kind()?, tch::Device::Cpu))?;
        copy.f_copy_(&words)?;
        Ok(Bytes { tensor: copy.f_view_dtype(Kind::Uint8)?, scale, zero })
    }
}

/// At which a byte spans `range`.
fn scale(range: f64) -> f64 {
    HEADROOM * range.max(1e-3) / f64::from(u8::MAX)
}

impl Ops for &Int8Network {
    type Tensor = Activations;
    type Error = tch::TchError;

    const IS_TRAINING: bool = false;

    fn conv_relu(
        &mut self,
        layer: Conv,
        board: &Activations,
        skip: Option<&Activations>,
    ) -> Result<Activations> {
        let Activations::Bytes(board) = board else {
            return Err(tch::TchError::Kind(format!("{} follows no convolution", layer.name)));
        };
        let (convolution, range) = &self.convolutions[&layer.name];
        let skip = skip.map(|skip| skip.to_skip(board, range.skip)).transpose()?;
        convolution.apply(board, skip, scale(range.output)).map(Activations::Bytes)
    }

    fn linear(&mut self, layer: Linear, input: &Activations) -> Result<Activations> {
        let Activations::Bytes(board) = input else {
            return (&self.float).linear(layer, &input.float()?).map(Activations::Float);
        };
        // There are fewer weights than activations to scale.
        let (weight, bias) = &self.float.layers[&layer.name];
        let weight = weight.f_mul_scalar(board.scale)?;
        board.unscaled()?.f_linear(&weight, Some(bias)).map(Activations::Float)
    }

    fn relu(&mut self, input: Activations) -> Result<Activations> {
        layers::relu(input.float()?).map(Activations::Float)
    }

    fn global_pool(&mut self, board: &Activations) -> Result<Activations> {
        board.through(layers::pool).map(Activations::Float)
    }

    fn broadcast(&mut self, vector: &Activations, _: &Activations) -> Result<Activations> {
        vector.float().map(Activations::Float)
    }
}
