//! The block types. A new one is a file with a `forward`, and a variant here.
//!
//! A block keeps the trunk's width, gives no negative number, and starts as the identity.

mod bottleneck;
mod residual;

use serde::{Deserialize, Serialize};

use crate::{Linear, Ops};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BlockType {
    /// Two 3×3 convolutions.
    #[default]
    Residual,
    /// Two residual blocks at half the width, between 1×1 convolutions.
    Bottleneck,
    /// A 3×3 convolution, then a 1×1.
    Pointwise,
}

impl BlockType {
    /// The type that this one becomes if its kernels grow.
    pub fn widened(self) -> Self {
        if self == Self::Pointwise { Self::Residual } else { self }
    }

    pub(crate) fn forward<O: Ops>(
        self,
        ops: &mut O,
        index: usize,
        channels: usize,
        trunk: &O::Tensor,
    ) -> Result<O::Tensor, O::Error> {
        let name = &format!("block{index}");
        let is_pooled = index % 2 == 1;
        match self {
            Self::Residual => residual::forward(ops, name, channels, 3, is_pooled, trunk),
            Self::Pointwise => residual::forward(ops, name, channels, 1, is_pooled, trunk),
            Self::Bottleneck => bottleneck::forward(ops, name, channels, is_pooled, trunk),
        }
    }
}

/// KataGo's global pooling bias (Wu, 2019): a linear function of the pooled board, to be added at
/// every square, so that a convolution sees more than its neighbourhood.
fn pooling_bias<O: Ops>(
    ops: &mut O,
    block: &str,
    channels: usize,
    board: &O::Tensor,
) -> Result<O::Tensor, O::Error> {
    let pooled = ops.global_pool(board)?;
    let bias = ops.linear(Linear::new(format!("{block}.pool"), channels).small_init(), &pooled)?;
    ops.broadcast(&bias, board)
}
