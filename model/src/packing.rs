//! Input planes in as few bytes as their [`PlaneKind`]s allow, for the trip to a device.
//!
//! A packed position is a list of bytes: for every eight squares, one for each binary plane; for
//! every square, one for each plane of counts; and one for each uniform plane.

use sparring_games::{PlaneKind, Shape};
use tch::Tensor;

use crate::layers::Result;
use crate::{Device, upload};

#[derive(Clone, Debug)]
pub struct Packing {
    shape: Shape,
    binary: Vec<usize>,
    /// The offsets, among a position's planes, of the bytes that are copied unchanged.
    copied: Vec<usize>,
    /// For each plane of each square: the byte of the packed position that holds it, and the shift
    /// and the mask that take it out.
    fields: Vec<(i64, u8, u8)>,
}

impl Packing {
    /// A plane that `kinds` leaves out is taken to hold counts.
    pub fn new(shape: Shape, kinds: &[PlaneKind]) -> Self {
        let squares = shape.squares();
        let planes = shape.planes.len();
        let binary: Vec<_> =
            (0..planes).filter(|&plane| kinds.get(plane) == Some(&PlaneKind::Binary)).collect();
        let mut copied = Vec::new();
        let mut fields = Vec::new();
        let first_copied = squares.div_ceil(8) * binary.len();
        for (square, plane) in (0..shape.input_len()).map(|at| (at / planes, at % planes)) {
            fields.push(if let Ok(rank) = binary.binary_search(&plane) {
                ((square / 8 * binary.len() + rank) as i64, square as u8 % 8, 1)
            } else if square > 0 && kinds.get(plane) == Some(&PlaneKind::Uniform) {
                fields[plane]
            } else {
                copied.push(square * planes + plane);
                ((first_copied + copied.len() - 1) as i64, 0, u8::MAX)
            });
        }
        Self { shape, binary, copied, fields }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Returns the size of one packed position.
    pub fn bytes(&self) -> usize {
        self.shape.squares().div_ceil(8) * self.binary.len() + self.copied.len()
    }

    /// Packs each position of `inputs`, until those or `packed` run out.
    pub fn pack(&self, inputs: &[u8], packed: &mut [u8]) {
        let planes = self.shape.planes.len();
        let mut bits = vec![0; planes];
        let positions = inputs.chunks_exact(self.shape.input_len());
        for (position, packed) in positions.zip(packed.chunks_exact_mut(self.bytes())) {
            let mut packed = packed.iter_mut();
            for squares in position.chunks(8 * planes) {
                // Going over all planes alike lets the compiler use vector instructions.
                bits.fill(0u8);
                for square in squares.chunks_exact(planes).rev() {
                    bits.iter_mut()
                        .zip(square)
                        .for_each(|(bits, value)| *bits = *bits << 1 | value);
                }
                self.binary.iter().zip(&mut packed).for_each(|(&plane, byte)| *byte = bits[plane]);
            }
            self.copied.iter().zip(packed).for_each(|(&at, byte)| *byte = position[at]);
        }
    }
}

/// Undoes a [`Packing`] on a device, in three launches.
pub struct Unpacker {
    packed_bytes: i64,
    bytes: Tensor,
    shifts: Tensor,
    masks: Tensor,
}

impl Unpacker {
    pub fn new(packing: &Packing, Device(device): Device) -> Result<Self> {
        let (bytes, shifts, masks): (Vec<_>, Vec<_>, Vec<_>) =
            packing.fields.iter().copied().collect();
        Ok(Self {
            packed_bytes: packing.bytes() as i64,
            bytes: upload(&bytes, device)?,
            shifts: upload(&shifts, device)?,
            masks: upload(&masks, device)?,
        })
    }

    /// Gives `[positions, squares × planes]`, as [`Game::encode`](sparring_games::Game::encode)
    /// wrote them.
    pub fn unpack(&self, packed: &Tensor) -> Result<Tensor> {
        let mut bytes = packed.f_view([-1, self.packed_bytes])?.f_index_select(1, &self.bytes)?;
        bytes.f_bitwise_right_shift_(&self.shifts)?.f_bitwise_and_tensor_(&self.masks)
    }
}

#[cfg(test)]
mod tests {
    use sparring_backend::Encoding;
    use sparring_games::{Crazyhouse, Game, GameSpec, with_game};

    use super::*;

    #[test]
    fn every_game_unpacks_to_its_own_planes() {
        for name in ["crazyhouse", "clobber:5x6", "cannibal:1x3", "san-jego:19x19"] {
            let spec: GameSpec = name.parse().unwrap();
            let (shape, kinds, inputs) = with_game!(spec, game => {
                (game.shape(), game.plane_kinds(), Encoding::of(&game).sample_batch(100, 0).inputs)
            });
            for packing in [Packing::new(shape, &kinds), Packing::new(shape, &[])] {
                let mut packed = vec![0xff; 100 * packing.bytes()];
                packing.pack(&inputs, &mut packed);
                let unpacker = Unpacker::new(&packing, Device::CPU).unwrap();
                let planes = unpacker.unpack(&Tensor::from_slice(&packed)).unwrap().view([-1]);
                assert!(Vec::<u8>::try_from(planes).unwrap() == inputs, "{name}");
            }
        }
    }

    #[test]
    fn crazyhouse_has_41_binary_planes_6_of_counts_and_17_uniform_ones() {
        let packing = Packing::new(Crazyhouse.shape(), &Crazyhouse.plane_kinds());
        assert_eq!(packing.bytes(), 41 * 8 + 6 * 64 + 17);
    }
}
