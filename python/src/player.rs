use anyhow::Result;
use pyo3::prelude::*;
use sparring_arena::{self as arena, Limit, Network, PlayerSpec};

use crate::interpreter::{interruptibly, with_warnings};
use crate::position::Position;

const DEFAULT_LIMIT: Limit = Limit::Count(800);

#[pyclass(frozen)]
pub struct Player {
    source: String,
    network: Network,
}

impl Player {
    /// `options` are those of a player on the command line, each as `KEY=VALUE`.
    fn with_options(&self, options: &[String]) -> Result<arena::Player> {
        let mut spec: PlayerSpec = format!("network,{}", options.join(",")).parse()?;
        spec.text.clone_from(&self.source);
        Ok(arena::Player::of_network(self.network.clone(), &spec, DEFAULT_LIMIT, None))
    }
}

#[pymethods]
impl Player {
    #[new]
    fn new(py: Python<'_>, source: String) -> PyResult<Self> {
        Ok(Self { network: with_warnings(py, |warn| Network::load(&source, warn))?, source })
    }

    fn game(&self) -> &str {
        &self.network.game
    }

    fn analyse(
        &self,
        py: Python<'_>,
        position: &Position,
        options: Vec<String>,
    ) -> PyResult<String> {
        interruptibly(py, |stop| {
            Ok(position.0.analyse(&self.with_options(&options)?, stop)?.to_string())
        })
    }

    fn evaluate(&self, py: Python<'_>, position: &Position) -> PyResult<String> {
        interruptibly(py, |_| Ok(position.0.evaluate(&self.with_options(&[])?)?.to_string()))
    }
}
