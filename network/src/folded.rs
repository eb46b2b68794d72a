use std::collections::{BTreeMap, HashMap};

use crate::trace::Layer;
use crate::{Architecture, Weights};

/// Batch norm's ε, which is added to the variance.
pub const NORM_EPSILON: f32 = 1e-5;
/// Each batch moves batch norm's running statistics this share of the way to its own.
pub const NORM_MOMENTUM: f64 = 0.1;

/// A convolution or linear layer, shaped as [`Parameter`](crate::Parameter) describes.
#[derive(Clone, Debug)]
pub struct FoldedLayer {
    pub shape: Vec<usize>,
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

/// A network for inference, with each batch norm folded into the convolution before it:
/// `w′ = k·w` and `b′ = β − k·mean`, where `k = γ / √(variance + ε)`.
#[derive(Clone, Debug)]
pub struct Folded {
    pub architecture: Architecture,
    /// Every layer that play needs, by its name.
    pub layers: BTreeMap<String, FoldedLayer>,
}

impl Folded {
    pub fn new(weights: &Weights) -> Self {
        let parameters = weights.architecture.parameters().into_iter();
        let tensors: HashMap<_, _> =
            parameters.map(|tensor| (tensor.name, &weights.values[tensor.range])).collect();
        let fold = |Layer { name, shape, .. }| {
            let tensor = |tensor| *tensors.get(&format!("{name}.{tensor}")).unwrap_or(&&[][..]);
            let mut weight = tensor("weight").to_vec();
            let mut bias = tensor("bias").to_vec();
            let inputs = weight.len() / bias.len();
            let norm = tensor("scale").iter().zip(tensor("mean")).zip(tensor("variance"));
            for (channel, ((scale, mean), variance)) in norm.enumerate() {
                let factor = scale / (variance + NORM_EPSILON).sqrt();
                weight[channel * inputs..][..inputs].iter_mut().for_each(|w| *w *= factor);
                bias[channel] -= mean * factor;
            }
            (name, FoldedLayer { shape, weight, bias })
        };
        let layers = weights.architecture.layers::<false>().into_iter().map(fold);
        Self { architecture: weights.architecture, layers: layers.collect() }
    }

    /// Builds a network by calling `tensor` with each name, such as `stem.weight`, and the expected shape.
    /// Returns `None` if a tensor is missing or has another size.
    pub fn from_tensors(
        architecture: Architecture,
        tensor: impl Fn(&str, &[usize]) -> Option<Vec<f32>>,
    ) -> Option<Self> {
        let read = |Layer { name, shape, .. }| {
            let sized = |part: &str, shape: &[usize]| {
                let numbers = tensor(&format!("{name}.{part}"), shape)?;
                (numbers.len() == shape.iter().product::<usize>()).then_some(numbers)
            };
            let weight = sized("weight", &shape)?;
            let bias = sized("bias", &shape[..1])?;
            Some((name, FoldedLayer { shape, weight, bias }))
        };
        let layers = architecture.layers::<false>().into_iter().map(read);
        Some(Self { architecture, layers: layers.collect::<Option<_>>()? })
    }
}

/// Yields the elements of a row-major `matrix` in column-major order.
pub fn transposed(matrix: &[f32], columns: usize) -> impl Iterator<Item = f32> {
    (0..columns).flat_map(move |column| matrix[column..].iter().step_by(columns).copied())
}
