/// A convolution without a bias, and the batch norm after it.
#[derive(Clone, Debug)]
pub struct Conv {
    pub name: String,
    /// The side of the kernel: 1 or 3.
    pub kernel: usize,
    pub outputs: usize,
    /// The initial value of batch norm's γ.
    pub(crate) initial_scale: f32,
}

impl Conv {
    pub(crate) fn new(name: impl Into<String>, kernel: usize, outputs: usize) -> Self {
        Self { name: name.into(), kernel, outputs, initial_scale: 1.0 }
    }

    /// Makes the output zero at the start. A block that ends in such a layer starts as the identity,
    /// which is what lets a trained network take more blocks.
    pub(crate) fn zero_init(self) -> Self {
        Self { initial_scale: 0.0, ..self }
    }
}

/// A linear layer with a bias.
#[derive(Clone, Debug)]
pub struct Linear {
    pub name: String,
    pub outputs: usize,
    /// Whether it is a head with an output for each move plane at each square. No other linear layer
    /// is applied to a board, and none follows such a head.
    pub is_per_move: bool,
    /// Multiplies the initial weights.
    pub(crate) gain: f32,
}

impl Linear {
    pub(crate) fn new(name: impl Into<String>, outputs: usize) -> Self {
        Self { name: name.into(), outputs, is_per_move: false, gain: 1.0 }
    }

    pub(crate) fn small_init(self) -> Self {
        Self { gain: 0.1, ..self }
    }
}

/// A way to run the network. A tensor is either a "board", with channels for each square of each position, or a
/// "vector", with channels for each position.
pub trait Ops {
    type Tensor;
    type Error;

    /// Whether the heads that only help training are wanted.
    const IS_TRAINING: bool;

    /// Computes `relu(batch_norm(conv(board)) + skip)`, padded to keep the board's size. It is one operation so
    /// that a backend can fuse it.
    fn conv_relu(
        &mut self,
        layer: Conv,
        board: &Self::Tensor,
        skip: Option<&Self::Tensor>,
    ) -> Result<Self::Tensor, Self::Error>;

    /// Applies the layer to a vector, or to each square of a board.
    fn linear(&mut self, layer: Linear, input: &Self::Tensor) -> Result<Self::Tensor, Self::Error>;

    fn relu(&mut self, input: Self::Tensor) -> Result<Self::Tensor, Self::Error>;

    /// A vector of each channel's mean over the board, then each one's maximum. The board must not
    /// be negative.
    fn global_pool(&mut self, board: &Self::Tensor) -> Result<Self::Tensor, Self::Error>;

    /// Makes a vector the `skip` of a convolution over `board`, the same at every square.
    fn broadcast(
        &mut self,
        vector: &Self::Tensor,
        board: &Self::Tensor,
    ) -> Result<Self::Tensor, Self::Error>;
}
