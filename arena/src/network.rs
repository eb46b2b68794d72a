use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use sparring_backend::{Backend, EvaluatorFactory};
use sparring_checkpoints::Checkpoint;
use sparring_network::{Folded, Weights};
use sparring_onnx::Export;
use sparring_search::Parameters;
use sparring_simd::Quantisation;

use crate::load_checkpoint;

/// The network behind a player.
#[derive(Clone)]
pub struct Network {
    /// The name of the game that it was trained on, or exported for.
    pub game: String,
    /// An export is made for one size of board, and a checkpoint plays its rules on any.
    pub has_fixed_board: bool,
    pub layers: Arc<Folded>,
    /// The search parameters that its file gives it.
    pub search: Parameters,
    /// A checksum of the weights and the quantisation, which does not depend on the file's name.
    pub fingerprint: u32,
    pub evaluators: EvaluatorFactory,
}

impl Network {
    /// `source` is an `.onnx` file, or whatever names a checkpoint. It evaluates on the CPU, in f32.
    pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Self> {
        if !source.to_lowercase().ends_with(".onnx") {
            return Ok(Self::of_checkpoint(&load_checkpoint(source, warn)?));
        }
        let Export { game, network, search, fingerprint } = Export::read(Path::new(source))?;
        Ok(Self { has_fixed_board: true, ..Self::new(game, network, search, fingerprint) })
    }

    pub fn of_checkpoint(Checkpoint { description, weights, search, .. }: &Checkpoint) -> Self {
        Self { search: *search, ..Self::of_weights(description.game.clone(), weights) }
    }

    /// Makes a network that searches with the default parameters.
    pub fn of_weights(game: String, weights: &Weights) -> Self {
        Self::new(game, Folded::new(weights), Parameters::PLAY, weights.fingerprint())
    }

    fn new(game: String, layers: Folded, search: Parameters, fingerprint: u32) -> Self {
        let layers = Arc::new(layers);
        let evaluators = sparring_simd::evaluators(layers.clone(), None);
        Self { game, has_fixed_board: false, layers, search, fingerprint, evaluators }
    }

    #[must_use]
    pub fn on(self, backend: &dyn Backend) -> Self {
        Self { evaluators: backend.evaluators(self.layers.clone()), ..self }
    }

    #[must_use]
    pub fn quantised(self, quantisation: Quantisation) -> Self {
        let mark = match quantisation {
            Quantisation::Int8 => 1,
            Quantisation::Int16 => 2,
        };
        let evaluators = sparring_simd::evaluators(self.layers.clone(), Some(quantisation));
        Self { evaluators, fingerprint: self.fingerprint ^ mark, ..self }
    }
}
