use std::fmt;

use serde::{Deserialize, Serialize};
use sparring_errors::{BadInput, refuse};
use sparring_games::Shape;

use crate::BlockType;

/// The choices that make a network. None depends on the size of the board, so weights move freely
/// between sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    /// The numbers of input planes and policy planes come from the game, so a run's settings leave them out.
    #[serde(default)]
    pub planes: usize,
    #[serde(default)]
    pub move_planes: usize,
    pub blocks: usize,
    pub channels: usize,
    /// The side of the first convolution's kernel: 1 or 3.
    #[serde(default = "full_kernel")]
    pub stem_kernel: usize,
    #[serde(default)]
    pub block: BlockType,
    #[serde(default)]
    pub policy_head: PolicyHead,
    /// Whether training also predicts each move's value. Play never uses that head.
    #[serde(default = "has_move_value_head")]
    pub move_value_head: bool,
    /// Whether training also predicts KataGo's soft policy. Play never uses that head either.
    #[serde(default)]
    pub soft_policy_head: bool,
}

// These are the defaults for stored networks that lack the fields.
fn full_kernel() -> usize {
    3
}

fn has_move_value_head() -> bool {
    true
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PolicyHead {
    /// One linear layer at each square.
    #[default]
    Linear,
    /// A 3×3 convolution before that layer.
    Conv,
}

impl Architecture {
    pub const MAX_BLOCKS: usize = 64;
    pub const MAX_CHANNELS: usize = 512;
    const MAX_PLANES: usize = 1024;
    /// The value head gives the win, draw and loss logits, and the margin.
    pub const VALUE_OUTPUTS: usize = 4;

    /// Makes the default architecture: residual blocks, a 3×3 stem and a linear policy head.
    pub fn new(shape: &Shape, blocks: usize, channels: usize) -> Self {
        Self::with_sizes(shape.planes.len(), shape.move_planes, blocks, channels)
    }

    /// Returns a small network of these blocks with every head, for comparing two ways of computing it.
    pub fn for_checks(shape: &Shape, block: BlockType) -> Self {
        Self { block, soft_policy_head: true, ..Self::new(shape, 2, 32) }
    }

    pub fn with_sizes(planes: usize, move_planes: usize, blocks: usize, channels: usize) -> Self {
        Self {
            planes,
            move_planes,
            blocks,
            channels,
            stem_kernel: full_kernel(),
            block: BlockType::Residual,
            policy_head: PolicyHead::Linear,
            move_value_head: has_move_value_head(),
            soft_policy_head: false,
        }
    }

    /// Whether the inputs and the policy are those of a game of this `shape`.
    pub fn fits(&self, shape: &Shape) -> bool {
        (self.planes, self.move_planes) == (shape.planes.len(), shape.move_planes)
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
        if ![1, 3].contains(&self.stem_kernel) {
            refuse!("a network's stem has a kernel of 1 or 3, not {}", self.stem_kernel);
        }
        Ok(())
    }

    /// Refuses a `larger` network that [`Weights::grown`](crate::Weights::grown) could not make
    /// play the same as this one.
    pub fn check_grows_into(&self, larger: &Self) -> Result<(), BadInput> {
        let blocks_fit = self.block == larger.block || self.block.widened() == larger.block;
        if !blocks_fit || self.policy_head != larger.policy_head {
            refuse!(
                "a trained network keeps its block type and policy head: {self} cannot become {larger}"
            );
        }
        if larger.blocks < self.blocks
            || larger.channels < self.channels
            || larger.stem_kernel < self.stem_kernel
        {
            refuse!("a network can grow, but not shrink from {self} to {larger}");
        }
        Ok(())
    }
}

/// Writes, for example, `6 blocks of 32` or `4 bottleneck blocks of 64`.
impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let block = match self.block {
            BlockType::Residual => String::new(),
            other => format!("{other:?} ").to_lowercase(),
        };
        let head = match (self.stem_kernel, self.policy_head) {
            (1, PolicyHead::Linear) => " with a 1x1 stem",
            (1, PolicyHead::Conv) => " with a 1x1 stem and a convolutional policy head",
            (_, PolicyHead::Linear) => "",
            (_, PolicyHead::Conv) => " with a convolutional policy head",
        };
        let plural = if self.blocks == 1 { "" } else { "s" };
        write!(f, "{} {block}block{plural} of {}{head}", self.blocks, self.channels)
    }
}
