//! The operations that training and inference share. Activations are `[batch, channels, ranks,
//! files]` with the channels innermost in memory, which is what oneDNN and cuDNN run fastest.

use sparring_games::Shape;
use tch::{Kind, TchError, Tensor};

pub type Result<T> = std::result::Result<T, TchError>;

/// Views `[outer, ranks, files, channels]` in libtorch's order without moving anything.
pub fn channels_last(tensor: &Tensor) -> Result<Tensor> {
    tensor.f_permute([0, 3, 1, 2])
}

/// Turns the bytes of [`Game::encode`](sparring_games::Game::encode) into activations.
pub fn board(bytes: &Tensor, shape: &Shape, kind: Kind) -> Result<Tensor> {
    let size = [-1, shape.ranks as i64, shape.files as i64, shape.planes.len() as i64];
    channels_last(&bytes.f_to_kind(kind)?.f_view(size)?)
}

pub fn convolve(input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    input.f_conv2d(weight, bias, [1, 1], [1, 1], [1, 1], 1)
}

/// `[batch, squares, channels]`.
pub fn by_square(input: &Tensor) -> Result<Tensor> {
    input.f_permute([0, 2, 3, 1])?.f_flatten(1, 2)
}

/// Each channel's mean over the board, then each one's maximum.
pub fn pool(input: &Tensor) -> Result<Tensor> {
    let squares = by_square(input)?;
    Tensor::f_cat(&[squares.f_mean_dim(1, false, None)?, squares.f_amax(1, false)?], 1)
}

/// Lets `[batch, channels]` be added to every square.
pub fn spread(per_channel: &Tensor) -> Result<Tensor> {
    per_channel.f_unsqueeze(2)?.f_unsqueeze(3)
}
