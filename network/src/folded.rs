use std::collections::{BTreeMap, HashMap};

use crate::trace::Layer;
use crate::{Architecture, Weights};

/// Added to a batch norm's variance.
pub const NORM_EPSILON: f32 = 1e-5;
/// How quickly batch norm's running statistics follow the batches.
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
#[non_exhaustive]
pub struct Folded {
    pub architecture: Architecture,
    /// By name: every layer that play needs.
    pub layers: BTreeMap<String, FoldedLayer>,
}

impl Folded {
    pub fn new(weights: &Weights) -> Self {
        let parameters = weights.architecture.parameters().into_iter();
        let tensors: HashMap<_, _> =
            parameters.map(|tensor| (tensor.name, &weights.values[tensor.range])).collect();
        let fold = |Layer { name, shape, .. }| {
            let tensor = |tensor| *tensors.get(&format!("{name}.{tensor}")).unwrap_or(&&[][..]);
            let (mut weight, mut bias) = (tensor("weight").to_vec(), tensor("bias").to_vec());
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
        Self::from_layers(weights.architecture, layers.collect())
    }

    /// `tensor` is given a name such as `stem.weight`, and the shape that is expected. `None` if it has no
    /// such tensor, or one of another size.
    #[doc(hidden)]
    pub fn from_tensors(
        architecture: Architecture,
        tensor: impl Fn(&str, &[usize]) -> Option<Vec<f32>>,
    ) -> Option<Self> {
        let read = |Layer { name, shape, .. }| {
            let sized = |part: &str, shape: &[usize]| {
                let numbers = tensor(&format!("{name}.{part}"), shape)?;
                (numbers.len() == shape.iter().product::<usize>()).then_some(numbers)
            };
            let (weight, bias) = (sized("weight", &shape)?, sized("bias", &shape[..1])?);
            Some((name, FoldedLayer { shape, weight, bias }))
        };
        let layers = architecture.layers::<false>().into_iter().map(read);
        Some(Self::from_layers(architecture, layers.collect::<Option<_>>()?))
    }

    #[doc(hidden)]
    pub fn from_layers(architecture: Architecture, layers: BTreeMap<String, FoldedLayer>) -> Self {
        Self { architecture, layers }
    }
}

/// A matrix that is by rows, by columns.
pub fn transposed(matrix: &[f32], columns: usize) -> impl Iterator<Item = f32> {
    (0..columns).flat_map(move |column| matrix[column..].iter().step_by(columns).copied())
}
