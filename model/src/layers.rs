//! The operations that training and inference share.
//!
//! Activations are `[groups, ranks, files, group size, channels]`, for a batch of `groups × group
//! size` positions. On a GPU the group size is 1, which is plain channels-last. A CPU gets two large
//! groups, convolved as a third dimension with a kernel of width 1: oneDNN's inner loop then runs
//! along the batch instead of along a short rank, and skips the padding around the board.

use sparring_games::Shape;
use tch::{Device, Kind, TchError, Tensor};

pub type Result<T> = std::result::Result<T, TchError>;

/// With a single group, libtorch would take the input for too small to give to oneDNN.
const CPU_GROUPS: usize = 2;

pub fn group_size(shape: &Shape, positions: usize, device: Device) -> usize {
    // oneDNN 3.13 gets the bf16 weight gradient wrong when the outermost dimension is 2 long.
    let splits = device == Device::Cpu && positions.is_multiple_of(CPU_GROUPS) && shape.ranks != 2;
    if splits { positions / CPU_GROUPS } else { 1 }
}

/// Turns the bytes of [`Game::encode`](sparring_games::Game::encode) into activations.
pub fn board(bytes: &Tensor, shape: &Shape, kind: Kind) -> Result<Tensor> {
    let group_size = group_size(shape, bytes.numel() / shape.input_len(), bytes.device());
    let [group_size, ranks, files, planes] =
        [group_size, shape.ranks, shape.files, shape.planes.len()].map(|size| size as i64);
    let by_position = bytes.f_view([-1, group_size, ranks, files, planes])?;
    // libtorch moves short runs of bytes slowly, and the same bytes as one word quickly.
    let words =
        by_position.f_view_dtype(if planes % 8 == 0 { Kind::Int64 } else { Kind::Uint8 })?;
    let by_square = words.f_permute([0, 2, 3, 1, 4])?.f_reshape([-1])?.f_contiguous()?;
    by_square
        .f_view_dtype(Kind::Uint8)?
        .f_view([-1, ranks, files, group_size, planes])?
        .f_to_kind(kind)
}

/// `weight` is `[out, 3, 3, in]` or `[out, 1, 1, in]`.
pub fn convolve(input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    if weight.size()[1] == 1 {
        return input.f_linear(&weight.f_flatten(1, -1)?, bias);
    }
    let output = if input.size()[3] == 1 {
        let [input, weight] = [&input.f_squeeze_dim(3)?, weight].map(|t| t.f_permute([0, 3, 1, 2]));
        input?.f_conv2d(&weight?, bias, [1, 1], [1, 1], [1, 1], 1)?.f_unsqueeze(4)?
    } else {
        let [input, weight] =
            [input, &weight.f_unsqueeze(3)?].map(|t| t.f_permute([0, 4, 1, 2, 3]));
        input?.f_conv3d(&weight?, bias, [1, 1, 1], [1, 1, 0], [1, 1, 1], 1)?
    };
    output.f_permute([0, 2, 3, 4, 1])?.f_contiguous()
}

/// Computes `relu(convolve(input) + residual)` in one cuDNN launch. The group size must be 1, and `weight` must
/// be `[channels, 3, 3, channels]`.
pub fn fused_convolve_relu(
    input: &Tensor,
    weight: &Tensor,
    bias: &Tensor,
    residual: Option<&Tensor>,
) -> Result<Tensor> {
    let image = |activations: &Tensor| activations.f_squeeze_dim(3)?.f_permute([0, 3, 1, 2]);
    // `cudnn_convolution_relu` adds zero times uninitialised memory, which may hold a NaN. So without
    // a residual, this adds zero times the input.
    let (added, factor) = residual.map_or((input, 0), |residual| (residual, 1));
    let added = image(&added.f_expand_as(input)?.f_contiguous()?)?;
    let weight = weight.f_permute([0, 3, 1, 2])?;
    let ones = [1, 1];
    let output = image(input)?.f_cudnn_convolution_add_relu(
        &weight,
        &added,
        factor,
        Some(bias),
        ones,
        ones,
        ones,
        1,
    )?;
    output.f_unsqueeze(4)?.f_permute([0, 2, 3, 4, 1])?.f_contiguous()
}

/// A CPU has no bf16 comparisons, but the same bits read as integers are in the same order from
/// zero up, and negative below it.
fn as_ordered_integers(input: &Tensor) -> Result<Option<Tensor>> {
    let applies = input.f_kind()? == Kind::BFloat16
        && input.device() == Device::Cpu
        && !input.requires_grad();
    applies.then(|| input.f_view_dtype(Kind::Int16)).transpose()
}

pub fn relu(mut input: Tensor) -> Result<Tensor> {
    match as_ordered_integers(&input)? {
        Some(mut integers) => integers.f_clamp_min_(0).map(|_| input),
        None if input.requires_grad() => input.f_relu(),
        None => input.f_relu_(),
    }
}

/// Returns `[positions, 2 × channels]`: each channel's mean over the board, then each one's maximum. The input
/// must not be negative.
pub fn pool(input: &Tensor) -> Result<Tensor> {
    let (_, ranks, files, _, channels) = input.size5()?;
    let image = input.f_flatten(3, 4)?.f_permute([0, 3, 1, 2])?;
    let board = [ranks, files];
    let squares = [1, 2].as_slice();
    let on_cpu = input.device() == Device::Cpu;
    // A sum over a large board overflows f16. On a CPU, `mean` first copies bf16 to f32.
    let mean = if on_cpu && input.f_kind()? != Kind::Half {
        input.f_sum_dim_intlist(squares, false, None)?.f_div_scalar(ranks * files)?
    } else {
        input.f_mean_dim(squares, false, None)?
    };
    let maximum = match as_ordered_integers(input)? {
        Some(integers) => {
            integers.f_flatten(1, 2)?.f_amax(1, false)?.f_view_dtype(Kind::BFloat16)?
        }
        None if !on_cpu && !input.requires_grad() => input.f_amax(squares, false)?,
        None => image.f_max_pool2d(board, board, [0, 0], [1, 1], false)?,
    };
    Tensor::f_cat(&[mean.f_reshape([-1, channels])?, maximum.f_reshape([-1, channels])?], 1)
}

/// Lets `[positions, channels]` be added to every square of `activations`.
pub fn broadcast(per_channel: &Tensor, activations: &Tensor) -> Result<Tensor> {
    let (groups, _, _, group_size, channels) = activations.size5()?;
    per_channel.f_view([groups, 1, 1, group_size, channels])
}

/// Rearranges activations as `[positions, squares × channels]`.
pub fn by_position(activations: &Tensor) -> Result<Tensor> {
    activations.f_permute([0, 3, 1, 2, 4])?.f_flatten(2, 4)?.f_flatten(0, 1)
}

/// Where one position's policy entry lies among activations.
pub fn policy_index(shape: &Shape, group_size: usize, position: usize, action: usize) -> usize {
    let square = action / shape.move_planes;
    let plane = action % shape.move_planes;
    let group = position / group_size;
    let member = position % group_size;
    ((group * shape.squares() + square) * group_size + member) * shape.move_planes + plane
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooling_the_largest_board_does_not_overflow_f16() {
        let activations = Tensor::full([1, 19, 19, 1, 2], 1000, (Kind::Half, Device::Cpu));
        let pooled = pool(&activations).unwrap().to_kind(Kind::Float).view([-1]);
        assert_eq!(Vec::<f32>::try_from(pooled).unwrap(), [1000.0; 4]);
    }
}
