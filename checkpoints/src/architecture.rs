//! The network's tensors: their names, shapes and order. `docs/methods.md` draws the network.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sparring_games::{BadInput, Shape, refuse};

/// Nothing here depends on the size of the board, so weights move freely between sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    pub planes: usize,
    pub move_planes: usize,
    pub blocks: usize,
    pub channels: usize,
}

/// In the order in which tensors are stored, so that each role is one slice of the weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The blocks' convolutions, which all have one shape.
    Trunk,
    Matrix,
    Scale,
    Bias,
    Mean,
    Variance,
}

/// One tensor. A convolution is `[out, rank, file, in]`, and a linear layer `[out, in]`; after
/// pooling, `in` is `[2, channels]` for the mean and the maximum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub role: Role,
    pub shape: Vec<usize>,
    pub range: Range<usize>,
}

impl Architecture {
    pub const MAX_BLOCKS: usize = 64;
    pub const MAX_CHANNELS: usize = 512;
    const MAX_PLANES: usize = 1024;
    /// Win, draw, loss and margin.
    pub const VALUE_OUTPUTS: usize = 4;

    pub fn new(shape: &Shape, blocks: usize, channels: usize) -> Self {
        Self { planes: shape.planes.len(), move_planes: shape.move_planes, blocks, channels }
    }

    pub fn check_limits(&self) -> Result<(), BadInput> {
        for (name, size, most) in [
            ("blocks", self.blocks, Self::MAX_BLOCKS),
            ("channels", self.channels, Self::MAX_CHANNELS),
            ("planes", self.planes, Self::MAX_PLANES),
            ("move planes", self.move_planes, Self::MAX_PLANES),
        ] {
            if !(1..=most).contains(&size) {
                refuse!("a network has 1 to {most} {name}, not {size}");
            }
        }
        Ok(())
    }

    /// Whether a block is also shown the whole board, pooled.
    pub fn pools(block: usize) -> bool {
        block % 2 == 1
    }

    pub fn parts(&self) -> Vec<Part> {
        let Self { planes, move_planes, blocks, channels } = *self;
        let mut parts = Vec::new();
        let mut add = |layer: &str, tensor: &str, role, shape: &[usize]| {
            let name = format!("{layer}.{tensor}");
            parts.push(Part { name, role, shape: shape.into(), range: 0..0 });
        };
        let trunk = (0..blocks).flat_map(|block| [1, 2].map(|n| format!("block{block}.conv{n}")));
        let convolutions = trunk.map(|layer| (layer, Role::Trunk, channels));
        for (layer, role, inputs) in convolutions.chain([("stem".into(), Role::Matrix, planes)]) {
            add(&layer, "weight", role, &[channels, 3, 3, inputs]);
            add(&layer, "scale", Role::Scale, &[channels]);
            add(&layer, "bias", Role::Bias, &[channels]);
            add(&layer, "mean", Role::Mean, &[channels]);
            add(&layer, "variance", Role::Variance, &[channels]);
        }
        let pools = (0..blocks).filter(|&block| Self::pools(block));
        let linear = pools.map(|block| (format!("block{block}.pool"), vec![channels, 2, channels]));
        for (layer, shape) in linear.chain([
            ("policy".into(), vec![move_planes, channels]),
            ("move_values".into(), vec![move_planes, channels]),
            ("value.hidden".into(), vec![2 * channels, 2, channels]),
            ("value.output".into(), vec![Self::VALUE_OUTPUTS, 2 * channels]),
        ]) {
            add(&layer, "weight", Role::Matrix, &shape);
            add(&layer, "bias", Role::Bias, &shape[..1]);
        }
        parts.sort_by_key(|part| part.role);
        let mut end = 0;
        for part in &mut parts {
            part.range = end..end + part.shape.iter().product::<usize>();
            end = part.range.end;
        }
        parts
    }

    /// How many numbers come before those of `role`.
    pub fn offset(&self, role: Role) -> usize {
        self.parts().iter().filter(|part| part.role < role).map(|part| part.range.len()).sum()
    }

    /// How many numbers the network holds.
    pub fn size(&self) -> usize {
        self.parts().last().map_or(0, |part| part.range.end)
    }
}

/// A network's numbers, in the order of [`Architecture::parts`].
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    pub architecture: Architecture,
    pub values: Vec<f32>,
}

impl Weights {
    /// Tells networks apart, whatever their files are called.
    pub fn fingerprint(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        self.values.iter().for_each(|value| hasher.update(&value.to_le_bytes()));
        hasher.finalize()
    }
}
