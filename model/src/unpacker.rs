use sparring_backend::Device;
use sparring_games::Packing;
use tch::Tensor;

use crate::device::torch_device;
use crate::layers::Result;
use crate::upload;

/// Undoes a [`Packing`] on a device, in three launches.
pub struct Unpacker {
    packed_bytes: i64,
    bytes: Tensor,
    shifts: Tensor,
    masks: Tensor,
}

impl Unpacker {
    pub fn new(packing: &Packing, device: Device) -> Result<Self> {
        let device = torch_device(device);
        let fields = packing.fields().map(|field| (field.byte as i64, field.shift, field.mask));
        let (bytes, shifts, masks): (Vec<_>, Vec<_>, Vec<_>) = fields.collect();
        Ok(Self {
            packed_bytes: packing.bytes() as i64,
            bytes: upload(&bytes, device)?,
            shifts: upload(&shifts, device)?,
            masks: upload(&masks, device)?,
        })
    }

    /// Gives `[positions, squares × planes]`, as [`Game::encode`](sparring_games::Game::encode)
    /// writes them.
    pub fn unpack(&self, packed: &Tensor) -> Result<Tensor> {
        let mut bytes = packed.f_view([-1, self.packed_bytes])?.f_index_select(1, &self.bytes)?;
        bytes.f_bitwise_right_shift_(&self.shifts)?.f_bitwise_and_tensor_(&self.masks)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use sparring_backend::Encoding;
    use sparring_games::{GameSpec, with_game};

    use super::*;

    #[test]
    fn every_game_unpacks_to_its_own_planes() {
        for name in [
            "crazyhouse",
            "clobber:5x6",
            "clobber:8x8",
            "clobber:19x19",
            "cannibal:1x3",
            "san-jego:19x19",
        ] {
            let spec: GameSpec = name.parse().unwrap();
            let game = with_game!(spec, game => Encoding::of(&game));
            let plain = game.sample_batch(100, 0);
            let as_counts = Arc::new(Packing::new(game.shape, &[]));
            for (packing, mut batch) in [
                (&game.packing, game.packed_sample_batch(100, 0)),
                (&game.packing, plain.clone()),
                (&as_counts, plain.clone()),
            ] {
                batch.pack(packing);
                let unpacker = Unpacker::new(packing, Device::Cpu).unwrap();
                let planes = unpacker.unpack(&Tensor::from_slice(&batch.inputs)).unwrap();
                assert!(Vec::<u8>::try_from(planes.view([-1])).unwrap() == plain.inputs, "{name}");
            }
        }
    }
}
