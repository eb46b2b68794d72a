//! Input planes in as few bytes as their [`PlaneKind`]s allow, for the trip to a device.
//!
//! A packed position holds one plane after another. A binary plane is a bitboard, with the lowest square in
//! the lowest bit of its first byte. A plane of counts has a byte for each square, and a uniform plane one byte.

use crate::{PlaneKind, Shape};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packing {
    shape: Shape,
    kinds: Vec<PlaneKind>,
    /// The byte at which each plane starts, and after those the length of a position.
    starts: Vec<usize>,
    uniform_planes: Vec<usize>,
}

/// Where a number lies in a packed position: it is `(packed[byte] >> shift) & mask`.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub byte: usize,
    pub shift: u8,
    pub mask: u8,
}

impl Packing {
    /// A plane that `kinds` leaves out is taken to hold counts.
    pub fn new(shape: Shape, kinds: &[PlaneKind]) -> Self {
        let mut kinds = kinds.to_vec();
        kinds.resize(shape.planes.len(), PlaneKind::Counts);
        let mut starts = vec![0];
        for (plane, kind) in kinds.iter().enumerate() {
            let length = match kind {
                PlaneKind::Binary => shape.squares().div_ceil(8),
                PlaneKind::Uniform => 1,
                PlaneKind::Counts => shape.squares(),
            };
            starts.push(starts[plane] + length);
        }
        let uniform_planes =
            (0..kinds.len()).filter(|&plane| kinds[plane] == PlaneKind::Uniform).collect();
        Self { shape, kinds, starts, uniform_planes }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Returns the size of one packed position.
    pub fn bytes(&self) -> usize {
        self.starts[self.kinds.len()]
    }

    pub(crate) fn start_of(&self, plane: usize) -> usize {
        self.starts[plane]
    }

    pub(crate) fn uniform_planes(&self) -> &[usize] {
        &self.uniform_planes
    }

    /// Lists the field of each byte that [`Game::encode`](crate::Game::encode) writes, in that order.
    pub fn fields(&self) -> impl Iterator<Item = Field> {
        (0..self.shape.squares()).flat_map(move |square| {
            self.kinds.iter().zip(&self.starts).map(move |(kind, &start)| match kind {
                PlaneKind::Binary => {
                    Field { byte: start + square / 8, shift: (square % 8) as u8, mask: 1 }
                }
                PlaneKind::Uniform => Field { byte: start, shift: 0, mask: u8::MAX },
                PlaneKind::Counts => Field { byte: start + square, shift: 0, mask: u8::MAX },
            })
        })
    }

    /// Packs one position's `planes`, which are as [`Game::encode`](crate::Game::encode) wrote them.
    pub fn pack(&self, planes: &[u8], packed: &mut [u8]) {
        let count = self.kinds.len();
        for (plane, (kind, &start)) in self.kinds.iter().zip(&self.starts).enumerate() {
            let value = |square: usize| planes[square * count + plane];
            let squares = 0..self.shape.squares();
            match kind {
                PlaneKind::Binary => {
                    for first in squares.clone().step_by(8) {
                        let eight = first..squares.end.min(first + 8);
                        packed[start + first / 8] =
                            eight.rfold(0, |bits, square| bits << 1 | value(square));
                    }
                }
                PlaneKind::Uniform => packed[start] = value(0),
                PlaneKind::Counts => {
                    squares.for_each(|square| packed[start + square] = value(square))
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Crazyhouse, Game};

    #[test]
    fn crazyhouse_has_41_binary_planes_6_of_counts_and_17_uniform_ones() {
        let packing = super::Packing::new(Crazyhouse.shape(), &Crazyhouse.plane_kinds());
        assert_eq!(packing.bytes(), 41 * 8 + 6 * 64 + 17);
    }
}
