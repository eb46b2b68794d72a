//! The network's tensors, and where each lies in one flat list of numbers.

use std::ops::Range;

use crate::Architecture;
use crate::trace::{Layer, LayerKind};

/// The kinds are listed in the order of storage, and each kind is one slice of the weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ParameterKind {
    /// The weight of any convolution but the stem.
    Trunk,
    /// The weight of the stem or of a linear layer. It is trained as the trunk's are, and is a kind of its own
    /// only because stored networks have it after them.
    Matrix,
    /// Batch norm's γ.
    Scale,
    /// Batch norm's β, or a linear layer's bias.
    Bias,
    /// Batch norm's running mean. This and the variance are not trained.
    Mean,
    Variance,
}

/// One tensor. A convolution is `[out, rank, file, in]`, and a linear layer `[out, in]`; after
/// pooling, `in` is `[2, channels]` for the mean and the maximum.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
    pub shape: Vec<usize>,
    /// Its place in [`Weights::values`](crate::Weights::values).
    pub range: Range<usize>,
    pub(crate) init: Init,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Init {
    /// A normal distribution with a mean of zero and this standard deviation.
    Normal(f32),
    Constant(f32),
}

/// Consecutive numbers that the optimiser treats alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParameterGroup {
    pub range: Range<usize>,
    pub algorithm: Algorithm,
    /// Whether weight decay applies.
    pub decays: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Adam,
    /// The group consists of one or more whole matrices of this size.
    Muon {
        rows: usize,
        columns: usize,
    },
}

impl Architecture {
    /// Lists the tensors in the order of storage, which checkpoints' checksums and saved states depend on.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut layers = self.layers::<true>();
        // Convolutions of one shape lie together, so that Muon takes them as one batch.
        layers.sort_by_key(|layer| match layer.kind {
            LayerKind::Conv { is_stem: false, .. } => (0, layer.shape.clone()),
            LayerKind::Conv { is_stem: true, .. } => (1, Vec::new()),
            LayerKind::Linear { .. } => (2, Vec::new()),
        });
        let mut parameters: Vec<_> = layers.iter().flat_map(parameters_of).collect();
        parameters.sort_by_key(|parameter| parameter.kind);
        let mut end = 0;
        for parameter in &mut parameters {
            parameter.range = end..end + parameter.shape.iter().product::<usize>();
            end = parameter.range.end;
        }
        parameters
    }

    /// How many numbers the network holds.
    pub fn size(&self) -> usize {
        self.parameters().last().map_or(0, |parameter| parameter.range.end)
    }

    /// How many of them are trained. These come first.
    pub fn trainable(&self) -> usize {
        self.parameter_groups().last().map_or(0, |group| group.range.end)
    }

    /// Assigns Muon to the matrices and AdamW to the vectors.
    ///
    /// The linear layers need Muon most. Their inputs are all positive, so AdamW's step would move a whole row one
    /// way, and swing its output by the rate times the sum of the inputs.
    pub fn parameter_groups(&self) -> Vec<ParameterGroup> {
        let mut groups: Vec<ParameterGroup> = Vec::new();
        for Parameter { kind, shape, range, .. } in self.parameters() {
            let (algorithm, decays) = match kind {
                ParameterKind::Trunk | ParameterKind::Matrix => {
                    (Algorithm::Muon { rows: shape[0], columns: range.len() / shape[0] }, true)
                }
                ParameterKind::Scale | ParameterKind::Bias => (Algorithm::Adam, false),
                ParameterKind::Mean | ParameterKind::Variance => break,
            };
            match groups.last_mut() {
                Some(last) if (last.algorithm, last.decays) == (algorithm, decays) => {
                    last.range.end = range.end;
                }
                _ => groups.push(ParameterGroup { range, algorithm, decays }),
            }
        }
        groups
    }
}

/// Lists a layer's tensors. Their ranges are left empty for the caller to fill in.
fn parameters_of(Layer { name, kind, shape }: &Layer) -> Vec<Parameter> {
    use ParameterKind::{Bias, Matrix, Mean, Scale, Trunk, Variance};
    let tensor = |tensor: &str, kind, shape: &[usize], init| {
        let name = format!("{name}.{tensor}");
        Parameter { name, kind, shape: shape.into(), range: 0..0, init }
    };
    let vector = |name, kind, value| tensor(name, kind, &shape[..1], Init::Constant(value));
    // He initialisation (He et al., 2015) gives a variance of 2 / fan-in.
    let deviation = (2.0 * shape[0] as f32 / shape.iter().product::<usize>() as f32).sqrt();
    match *kind {
        LayerKind::Conv { initial_scale, is_stem } => vec![
            tensor("weight", if is_stem { Matrix } else { Trunk }, shape, Init::Normal(deviation)),
            vector("scale", Scale, initial_scale),
            vector("bias", Bias, 0.0),
            vector("mean", Mean, 0.0),
            vector("variance", Variance, 1.0),
        ],
        LayerKind::Linear { gain } => vec![
            tensor("weight", Matrix, shape, Init::Normal(gain * deviation)),
            vector("bias", Bias, 0.0),
        ],
    }
}
