//! AlphaZero's residual block: `relu(x + conv(relu(conv(x))))`.

use super::pooling_bias;
use crate::{Conv, Ops};

pub fn forward<O: Ops>(
    ops: &mut O,
    name: &str,
    channels: usize,
    second_kernel: usize,
    is_pooled: bool,
    input: &O::Tensor,
) -> Result<O::Tensor, O::Error> {
    let conv = |layer, kernel| Conv::new(format!("{name}.{layer}"), kernel, channels);
    let bias = is_pooled.then(|| pooling_bias(ops, name, channels, input)).transpose()?;
    let inner = ops.conv_relu(conv("conv1", 3), input, bias.as_ref())?;
    ops.conv_relu(conv("conv2", second_kernel).zero_init(), &inner, Some(input))
}
