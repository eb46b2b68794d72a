//! The network behind a player: a checkpoint or an export.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use sparring_arena::{Brain, Limit, PlayerSpec, Quantisation, load_checkpoint, simd_evaluators};
use sparring_checkpoints::checkpoint::Checkpoint;
use sparring_games::{BadInput, Game, refuse};
use sparring_model::Precision;
use sparring_player::OnnxNetwork;

use crate::Machine;

pub enum PlayerNetwork {
    Checkpoint(Checkpoint),
    Export { network: OnnxNetwork, fingerprint: u32 },
}

impl PlayerNetwork {
    /// `source` is an `.onnx` file, or whatever names a checkpoint.
    pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Self> {
        if !source.to_lowercase().ends_with(".onnx") {
            return load_checkpoint(source, warn).map(Self::Checkpoint);
        }
        let network = OnnxNetwork::read(Path::new(source))?;
        Ok(Self::Export { network, fingerprint: crc32fast::hash(&std::fs::read(source)?) })
    }

    /// The name of the game that it was trained on, or exported for.
    pub fn game(&self) -> &str {
        match self {
            Self::Checkpoint(checkpoint) => &checkpoint.description.game,
            Self::Export { network, .. } => network.game(),
        }
    }

    /// An export is made for one size of board, and a checkpoint plays its rules on any.
    pub fn has_fixed_board(&self) -> bool {
        matches!(self, Self::Export { .. })
    }

    /// It plays `game` as `spec` asks, searching to `default` unless that has a limit.
    pub fn brain<G: Game>(
        &self,
        game: &G,
        spec: &PlayerSpec,
        default: Limit,
        machine: &Machine,
    ) -> Result<Brain, BadInput> {
        let is_on_gpu = machine.main_device().is_gpu() && !self.has_fixed_board();
        let is_timed = spec.limit.unwrap_or(default).is_timed();
        // Unless the user says, a CPU uses its fastest arithmetic under a clock.
        let quantisation = match spec.int8() {
            Some(int8) => int8.then_some(Quantisation::Int8),
            None => Quantisation::fastest().filter(|_| !is_on_gpu && is_timed),
        };
        // It goes into the fingerprint, so that ratings keep a network's arithmetics apart.
        let mark = match quantisation {
            None => 0,
            Some(Quantisation::Int8) => 1,
            Some(Quantisation::Int16) => 2,
        };
        match self {
            Self::Checkpoint(checkpoint @ Checkpoint { weights, .. }) => {
                checkpoint.check_plays(game)?;
                // Every GPU is fast in f16; older ones are not in bf16.
                let precision = if is_on_gpu { Precision::F16 } else { Precision::F32 };
                let evaluator = match quantisation {
                    Some(_) => simd_evaluators(weights, quantisation),
                    None => machine.evaluators(weights, game.plane_kinds(), precision),
                };
                Ok(Brain::Network { evaluator, fingerprint: weights.fingerprint() ^ mark })
            }
            Self::Export { network, fingerprint } => {
                if network.game() != game.name() {
                    refuse!("the export plays {}, not {}", network.game(), game.name());
                }
                let make = network.fast_evaluators(game.shape(), quantisation);
                let evaluator = Arc::new(move |_| Ok(make()));
                Ok(Brain::Network { evaluator, fingerprint: fingerprint ^ mark })
            }
        }
    }
}
