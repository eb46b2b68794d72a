//! Numbers laid out for vector instructions.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut, Range};

use crate::vectorised;

/// The f32 lanes of the widest vector, which fill a cache line.
pub const LANES: usize = 16;

/// Rounds `channels` up to whole vectors. Weights are zero in the padding, so activations are too.
pub fn padded(channels: usize) -> usize {
    channels.next_multiple_of(LANES)
}

thread_local! {
    /// The memory of boards that this thread is done with. New memory would have to be zeroed first.
    static SPARE: RefCell<Vec<Vec<f32>>> = const { RefCell::new(Vec::new()) };
}

/// A buffer in which no vector straddles two cache lines.
pub struct Aligned {
    allocation: Vec<f32>,
    used: Range<usize>,
    is_recycled: bool,
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        Self::within(Vec::new(), len, false)
    }

    fn within(mut allocation: Vec<f32>, len: usize, is_recycled: bool) -> Self {
        allocation.resize(allocation.len().max(padded(len) + LANES), 0.0);
        let start = LANES - allocation.as_ptr().addr() / size_of::<f32>() % LANES;
        Self { allocation, used: start..start + padded(len), is_recycled }
    }

    /// Copies `numbers`, and pads them with zeros to a whole vector.
    pub fn padded_copy(numbers: &[f32]) -> Self {
        let mut buffer = Self::zeros(numbers.len());
        buffer[..numbers.len()].copy_from_slice(numbers);
        buffer
    }
}

impl Drop for Aligned {
    fn drop(&mut self) {
        if self.is_recycled {
            SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.allocation)));
        }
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

    /// Reuses memory without clearing it, so the caller must overwrite every element, the padding too.
    pub fn recycled(positions: usize, squares: usize, channels: usize) -> Self {
        let allocation = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        let values = Aligned::within(allocation, positions * squares * padded(channels), true);
        Self { values, positions, squares, channels }
    }

    pub fn zeros_like(&self) -> Self {
        Self::zeros(self.positions, self.squares, self.channels)
    }

    /// Copies `numbers` of `[positions, squares, channels]`, and pads the channels.
    pub fn new<T: Copy + Into<f32>>(numbers: &[T], squares: usize, channels: usize) -> Self {
        let positions = numbers.len() / (squares * channels);
        // Without padding it is one long run, which converts faster than many short ones.
        let (mut tensor, from, to) = match channels == padded(channels) && squares > 1 {
            true => (Self::recycled(positions, squares, channels), usize::MAX, usize::MAX),
            false => (Self::zeros(positions, squares, channels), channels, padded(channels)),
        };
        vectorised(
            #[inline(always)]
            || {
                for (run, given) in tensor.values.chunks_mut(to).zip(numbers.chunks(from)) {
                    for (number, &given) in run.iter_mut().zip(given) {
                        *number = given.into();
                    }
                }
            },
        );
        tensor
    }

    /// Returns the elements as `[positions, squares, channels]`, without padding.
    pub fn unpadded(&self) -> Vec<f32> {
        let squares = self.values.chunks(self.width()).map(|square| &square[..self.channels]);
        squares.collect::<Vec<_>>().concat()
    }

    /// Returns the number of channels with their padding.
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

/// Computes `sum += factor · term`, for use in [`vectorised`] code.
#[inline(always)]
pub fn add_scaled(sum: &mut [f32], factor: f32, term: &[f32]) {
    for (sum, term) in sum.iter_mut().zip(term) {
        *sum += factor * term;
    }
}
