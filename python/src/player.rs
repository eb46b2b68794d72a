use anyhow::Result;
use pyo3::prelude::*;
use sparring_arena::{
    Brain, EvaluatorFactory, Limit, PlayerSpec, Quantisation, TunedPlayer, load_checkpoint,
    simd_evaluators,
};
use sparring_checkpoints::checkpoint::Checkpoint;
use sparring_games::{GameSpec, refuse, with_game};

use crate::interpreter::{interruptibly, with_warnings};
use crate::position::Position;

const DEFAULT_LIMIT: Limit = Limit::Count(800);

#[pyclass(frozen)]
pub struct Player {
    checkpoint: Checkpoint,
    evaluator: EvaluatorFactory,
}

impl Player {
    fn check_plays(&self, position: &Position) -> Result<()> {
        let Some(name) = position.0.describe()["game"].as_str().map(str::parse::<GameSpec>) else {
            refuse!("the position has no game");
        };
        Ok(with_game!(name?, game => self.checkpoint.check_plays(&game))?)
    }
}

#[pymethods]
impl Player {
    #[new]
    fn new(py: Python<'_>, source: &str) -> PyResult<Self> {
        let checkpoint = with_warnings(py, |warn| load_checkpoint(source, warn))?;
        Ok(Self { evaluator: simd_evaluators(&checkpoint.weights, None), checkpoint })
    }

    fn game(&self) -> &str {
        &self.checkpoint.description.game
    }

    /// `options` are those of a player on the command line, each as `KEY=VALUE`.
    fn analyse(
        &self,
        py: Python<'_>,
        position: &Position,
        options: Vec<String>,
    ) -> PyResult<String> {
        interruptibly(py, |stop| {
            self.check_plays(position)?;
            let spec: PlayerSpec = format!("network,{}", options.join(",")).parse()?;
            let evaluator = match spec.int8() {
                Some(true) => simd_evaluators(&self.checkpoint.weights, Some(Quantisation::Int8)),
                _ => self.evaluator.clone(),
            };
            let player = TunedPlayer::of_spec(&spec, DEFAULT_LIMIT, |_| {
                Ok(Brain::Network { evaluator, fingerprint: 0 })
            })?;
            Ok(position.0.analyse(&player, stop)?.to_string())
        })
    }

    fn evaluate(&self, py: Python<'_>, position: &Position) -> PyResult<String> {
        interruptibly(py, |_| {
            self.check_plays(position)?;
            Ok(position.0.evaluate(&self.evaluator)?.to_string())
        })
    }
}
