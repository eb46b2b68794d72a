//! Numbers laid out for vector instructions.

use std::ops::{Deref, DerefMut, Range};

/// The f32 lanes of the widest vector, which fill a cache line.
pub const LANES: usize = 16;

/// Rounded up to whole vectors. Weights are zero in the padding, so activations are too.
pub fn padded(channels: usize) -> usize {
    channels.next_multiple_of(LANES)
}

/// A buffer in which no vector straddles two cache lines.
pub struct Aligned {
    allocation: Vec<f32>,
    used: Range<usize>,
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        let allocation = vec![0.0; padded(len) + LANES];
        let start = LANES - allocation.as_ptr().addr() / size_of::<f32>() % LANES;
        Self { allocation, used: start..start + padded(len) }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.allocation[self.used.clone()]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.allocation[self.used.clone()]
    }
}

/// Activations of `[positions, squares, padded(channels)]`. A vector has one square.
pub struct Tensor {
    pub values: Aligned,
    pub positions: usize,
    pub squares: usize,
    pub channels: usize,
}

impl Tensor {
    pub fn zeros(positions: usize, squares: usize, channels: usize) -> Self {
        let values = Aligned::zeros(positions * squares * padded(channels));
        Self { values, positions, squares, channels }
    }

    /// The numbers at each square.
    pub fn width(&self) -> usize {
        padded(self.channels)
    }

    pub fn position(&self, index: usize) -> &[f32] {
        let len = self.squares * self.width();
        &self.values[index * len..][..len]
    }

    pub fn position_mut(&mut self, index: usize) -> &mut [f32] {
        let len = self.squares * self.width();
        &mut self.values[index * len..][..len]
    }
}
