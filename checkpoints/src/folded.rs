use std::collections::HashMap;

use crate::{Architecture, Weights};

/// Added to a batch norm's variance.
pub const NORM_EPSILON: f32 = 1e-5;

/// A convolution or linear layer, shaped as [`Part`](crate::Part) describes.
#[derive(Clone, Debug)]
pub struct Layer {
    pub shape: Vec<usize>,
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub first: Layer,
    pub pool: Option<Layer>,
    pub second: Layer,
}

/// A network for inference: each batch norm is folded into the convolution before it.
#[derive(Clone, Debug)]
pub struct Folded {
    pub stem: Layer,
    pub blocks: Vec<Block>,
    pub policy: Layer,
    pub value_hidden: Layer,
    pub value_output: Layer,
}

impl Folded {
    pub fn new(weights: &Weights) -> Self {
        let parts = weights.architecture.parts();
        let parts: HashMap<&str, _> = parts.iter().map(|part| (&*part.name, part)).collect();
        let layer = |name: &str| {
            let part = |tensor| parts.get(&*format!("{name}.{tensor}"));
            let values =
                |tensor| part(tensor).map_or(&[][..], |p| &weights.values[p.range.clone()]);
            let (mut weight, mut bias) = (values("weight").to_vec(), values("bias").to_vec());
            let inputs = weight.len() / bias.len();
            let norm = values("scale").iter().zip(values("mean")).zip(values("variance"));
            for (channel, ((scale, mean), variance)) in norm.enumerate() {
                let factor = scale / (variance + NORM_EPSILON).sqrt();
                weight[channel * inputs..][..inputs].iter_mut().for_each(|w| *w *= factor);
                bias[channel] -= mean * factor;
            }
            Layer { shape: parts[&*format!("{name}.weight")].shape.clone(), weight, bias }
        };
        let block = |index| Block {
            first: layer(&format!("block{index}.conv1")),
            pool: Architecture::pools(index).then(|| layer(&format!("block{index}.pool"))),
            second: layer(&format!("block{index}.conv2")),
        };
        Self {
            stem: layer("stem"),
            blocks: (0..weights.architecture.blocks).map(block).collect(),
            policy: layer("policy"),
            value_hidden: layer("value.hidden"),
            value_output: layer("value.output"),
        }
    }
}
