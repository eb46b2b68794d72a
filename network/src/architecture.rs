use std::fmt;

use serde::{Deserialize, Serialize};
use sparring_games::{BadInput, Shape, refuse};

use crate::BlockType;

/// The choices that make a network. None depends on the size of the board, so weights move freely
/// between sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Architecture {
    pub planes: usize,
    pub move_planes: usize,
    pub blocks: usize,
    pub channels: usize,
    #[serde(default)]
    pub block: BlockType,
    #[serde(default)]
    pub policy_head: PolicyHead,
    /// Whether training also predicts each move's value. Play never uses that head.
    #[serde(default = "has_move_value_head")]
    pub move_value_head: bool,
}

/// For stored networks that do not say.
fn has_move_value_head() -> bool {
    true
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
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
    /// Win, draw, loss and margin.
    pub const VALUE_OUTPUTS: usize = 4;

    /// With the default block type and heads.
    pub fn new(shape: &Shape, blocks: usize, channels: usize) -> Self {
        Self::with_sizes(shape.planes.len(), shape.move_planes, blocks, channels)
    }

    #[doc(hidden)]
    pub fn with_sizes(planes: usize, move_planes: usize, blocks: usize, channels: usize) -> Self {
        let (block, policy_head) = Default::default();
        Self { planes, move_planes, blocks, channels, block, policy_head, move_value_head: true }
    }

    /// Whether the block type and the heads are those of [`Architecture::new`].
    pub fn has_default_layers(&self) -> bool {
        *self == Self::with_sizes(self.planes, self.move_planes, self.blocks, self.channels)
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
        Ok(())
    }

    /// Refuses a `larger` network that [`Weights::grown`](crate::Weights::grown) could not make
    /// play the same as this one.
    pub fn check_grows_into(&self, larger: &Self) -> Result<(), BadInput> {
        if (self.block, self.policy_head) != (larger.block, larger.policy_head) {
            refuse!(
                "a trained network keeps its block type and policy head: {self} cannot become {larger}"
            );
        }
        if larger.blocks < self.blocks || larger.channels < self.channels {
            refuse!("a network can grow, but not shrink from {self} to {larger}");
        }
        Ok(())
    }
}

/// Such as `6 blocks of 32` or `4 bottleneck blocks of 64`.
impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let block = match self.block {
            BlockType::Residual => String::new(),
            other => format!("{other:?} ").to_lowercase(),
        };
        let head = match self.policy_head {
            PolicyHead::Linear => "",
            PolicyHead::Conv => " with a convolutional policy head",
        };
        let plural = if self.blocks == 1 { "" } else { "s" };
        write!(f, "{} {block}block{plural} of {}{head}", self.blocks, self.channels)
    }
}
