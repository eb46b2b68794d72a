//! The gradient of one thread's share of a batch.

use sparring_games::Shape;
use sparring_model::{Mode, Network, Unpacker};
use sparring_network::{Architecture, Heads, NORM_MOMENTUM};
use sparring_simd::{Gradient, SimdBackprop};
use tch::{TchError, Tensor};

use crate::loss::Targets;
use crate::settings::TrainingSettings;

/// The network, as one thread sees it. Its tensors are views of the optimiser's weights.
pub enum Shard {
    /// In a pipeline the planes come packed.
    Libtorch { network: Network, unpacker: Option<Unpacker> },
    /// For a CPU in f32. libtorch only works out the loss.
    Simd { backprop: SimdBackprop, trainable: Tensor, statistics: Tensor },
}

impl Shard {
    pub fn simd(
        architecture: Architecture,
        weights: &Tensor,
        shape: Shape,
    ) -> Result<Self, TchError> {
        let end = architecture.trainable() as i64;
        Ok(Self::Simd {
            backprop: SimdBackprop::new(architecture, shape),
            trainable: weights.f_slice(0, 0, end, 1)?,
            statistics: weights.f_slice(0, end, None, 1)?,
        })
    }

    /// The gradient and the four losses.
    pub fn gradient(
        &self,
        targets: &Targets,
        mode: Mode,
        settings: &TrainingSettings,
    ) -> Result<(Tensor, Tensor), TchError> {
        match self {
            Self::Libtorch { network, unpacker } => {
                let unpacked = unpacker.as_ref().map(|unpacker| unpacker.unpack(&targets.inputs));
                let heads = network
                    .all_heads(unpacked.transpose()?.as_ref().unwrap_or(&targets.inputs), mode)?;
                let (total, losses) = targets.loss(&targets.of_legal_moves(heads)?, settings)?;
                Ok((network.gradient(&total)?, losses))
            }
            Self::Simd { backprop, trainable, statistics } => {
                let (actions, rows) = (targets.actions()?, targets.rows());
                let (weights, inputs) =
                    (Vec::try_from(trainable)?, Vec::try_from(&targets.inputs)?);
                let mut losses = Tensor::new();
                let loss = |heads: Heads<Vec<f32>>| {
                    let heads = heads.try_map(|head| {
                        Tensor::f_from_slice(head)?.f_view([rows, -1])?.f_set_requires_grad(true)
                    })?;
                    let total;
                    (total, losses) = targets.loss(&heads, settings)?;
                    let leaves: Vec<_> = heads.iter().collect();
                    let gradients = Tensor::f_run_backward(&[total], &leaves, false, false)?;
                    gradients.iter().map(|matrix| Vec::try_from(matrix.f_reshape([-1])?)).collect()
                };
                let Gradient { trainable, statistics: of_batch } =
                    backprop.gradient::<TchError>(&weights, &inputs, &actions, loss)?;
                if mode == Mode::Train {
                    let of_batch = Tensor::f_from_slice(&of_batch)?;
                    drop(statistics.shallow_clone().f_lerp_(&of_batch, NORM_MOMENTUM)?);
                }
                Ok((Tensor::f_from_slice(&trainable)?, losses))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;
    use sparring_games::{Crazyhouse, Game, SanJego, random};
    use sparring_model::{Precision, relative_error};
    use sparring_network::{BlockType, PolicyHead, Weights};

    use super::*;
    use crate::learner::random_games;
    use crate::samples::Sampler;
    use crate::{Config, Machine};

    fn compare<G: Game>(game: &G, positions: usize, change: impl Fn(&mut Architecture)) {
        let (shape, buffer) = (game.shape(), &random_games(game).unwrap());
        let settings = Config::defaults(game, &Machine::new("cpu", None).unwrap(), 0);
        let mut architecture = settings.architecture(&shape);
        architecture.blocks = 2;
        change(&mut architecture);
        let sampler = Sampler { game, buffer, window: 2000, symmetries: true, td_lambda: 0.9 };
        let random = &mut random::stream(0, "", &[]);
        let mut samples = sampler.draw(positions, random);
        // Real planes repeat a pattern, which makes many squares tie for a maximum.
        samples.inputs.fill_with(|| random.random_range(0..3));
        let targets = Targets::upload(&samples, tch::Device::Cpu).unwrap();
        let [actual, expected] = [true, false].map(|is_simd| {
            let weights = Tensor::from_slice(&Weights::for_checks(architecture).values);
            let network = Network::new(architecture, &weights, shape, Precision::F32).unwrap();
            let shard = match is_simd {
                true => Shard::simd(architecture, &weights, shape).unwrap(),
                false => Shard::Libtorch { network, unpacker: None },
            };
            let (gradient, losses) =
                shard.gradient(&targets, Mode::Train, &settings.training).unwrap();
            let statistics = weights.slice(0, architecture.trainable() as i64, None, 1);
            [Tensor::cat(&[gradient, statistics], 0), losses]
                .map(|t| Vec::<f32>::try_from(t).unwrap())
        });
        assert!(relative_error(&actual[1], &expected[1]) < 1e-5);
        for part in architecture.parameters() {
            let error = relative_error(&actual[0][part.range.clone()], &expected[0][part.range]);
            // Rounding puts a few inputs of a ReLU on the other side of zero.
            assert!(error < 0.01, "{} of {architecture} in {}: {error}", part.name, game.name());
        }
    }

    #[test]
    fn the_simd_gradients_and_statistics_are_libtorchs() {
        compare(&Crazyhouse, 21, |_| {});
        // Every size of tile, whole and cut short, and channels that need padding.
        for (board, channels) in [("1x3", 16), ("5x6", 54), ("10x12", 20), ("13x4", 80)] {
            let game = &SanJego::<3>::new(format!("san-jego:{board}").parse().unwrap());
            compare(game, 9, |network| network.channels = channels);
            compare(game, 9, |network| {
                (network.channels, network.block) = (channels, BlockType::Bottleneck);
                (network.policy_head, network.move_value_head) = (PolicyHead::Conv, false);
            });
        }
    }
}
