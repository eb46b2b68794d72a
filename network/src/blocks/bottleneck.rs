//! KataGo's nested bottleneck block: a 1×1 convolution to half the width, two residual blocks
//! there, and a 1×1 convolution back. It is twice as deep as a residual block, at 56% of the cost.

use super::residual;
use crate::{Conv, Ops};

pub fn forward<O: Ops>(
    ops: &mut O,
    name: &str,
    channels: usize,
    is_pooled: bool,
    input: &O::Tensor,
) -> Result<O::Tensor, O::Error> {
    let layer = |layer| format!("{name}.{layer}");
    let half = channels.div_ceil(2);
    let inner = ops.conv_relu(Conv::new(layer("reduce"), 1, half), input, None)?;
    let inner = residual::forward(ops, &layer("inner1"), half, 3, is_pooled, &inner)?;
    let inner = residual::forward(ops, &layer("inner2"), half, 3, false, &inner)?;
    ops.conv_relu(Conv::new(layer("expand"), 1, channels).zero_init(), &inner, Some(input))
}
