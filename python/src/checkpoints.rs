//! A checkpoint as JSON and the bytes of its tensors.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pyo3::prelude::*;
use serde_json::json;
use sparring_arena::load_checkpoint;
use sparring_checkpoints::{Checkpoint, RunFolder};
use sparring_errors::{bad_input, refuse};
use sparring_games::{Game, GameSpec, with_game};
use sparring_network::{Architecture, Weights};
use sparring_search::Parameters;
use sparring_storage::Destination;

use crate::interpreter::{raise, with_warnings};
use crate::own_game::is_built_in;

/// A shape, and little-endian f32.
type Tensor = (Vec<usize>, Vec<u8>);

#[pyfunction]
pub fn read_checkpoint(py: Python<'_>, source: &str) -> PyResult<(String, Vec<(String, Tensor)>)> {
    let Checkpoint { description, weights, age, search, .. } =
        with_warnings(py, |warn| load_checkpoint(source, warn))?;
    let mut facts = json!(description);
    facts["age"] = json!(age);
    facts["search"] = json!(search.to_options());
    facts["network"] = json!(weights.architecture);
    let tensors = weights.architecture.parameters().into_iter().map(|parameter| {
        let bytes = weights.values[parameter.range].iter().flat_map(|value| value.to_le_bytes());
        (parameter.name, (parameter.shape, bytes.collect()))
    });
    Ok((facts.to_string(), tensors.collect()))
}

#[pyfunction]
pub fn write_checkpoint(
    path: PathBuf,
    facts: &str,
    tensors: HashMap<String, Tensor>,
) -> PyResult<()> {
    let write = || {
        let checkpoint = assemble(facts, tensors)?;
        if RunFolder::of_checkpoint(&path).is_some() {
            refuse!("{} belongs to a run; give another file", path.display());
        }
        let is_checkpoint = |path: &Path| Checkpoint::read(path).is_ok();
        Destination::claim(&path, "a checkpoint", is_checkpoint)?.write(&checkpoint.to_bytes()?)
    };
    write().map_err(raise)
}

fn assemble(facts: &str, mut tensors: HashMap<String, Tensor>) -> Result<Checkpoint> {
    let wrong = |error| bad_input!("the checkpoint's description is wrong: {error}");
    let facts: serde_json::Value = serde_json::from_str(facts).map_err(wrong)?;
    let architecture: Architecture =
        serde_json::from_value(facts["network"].clone()).map_err(wrong)?;
    architecture.check_limits()?;
    let mut values = Vec::new();
    for parameter in architecture.parameters() {
        let name = parameter.name;
        let wanted = parameter.shape;
        let Some((shape, bytes)) = tensors.remove(&name) else {
            refuse!("the tensor {name} is missing")
        };
        if shape != wanted || bytes.len() != 4 * parameter.range.len() {
            refuse!("the tensor {name} has the shape {shape:?}, and {wanted:?} is needed");
        }
        values.extend(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes));
        if !values[parameter.range].iter().all(|value| value.is_finite()) {
            refuse!("the tensor {name} is not finite");
        }
    }
    if let Some(name) = tensors.keys().min() {
        refuse!("a network of {architecture} has no tensor {name}");
    }
    let age = serde_json::from_value(facts["age"].clone()).map_err(wrong)?;
    let search: String = serde_json::from_value(facts["search"].clone()).map_err(wrong)?;
    let mut checkpoint = Checkpoint::new(
        serde_json::from_value(facts).map_err(wrong)?,
        Weights::new(architecture, values),
    );
    checkpoint.age = age;
    checkpoint.search = Parameters::from_options(&search)?;
    // A game in Python is not at hand, so its checkpoint is checked when it plays.
    let name = &checkpoint.description.game;
    if is_built_in(name) {
        let spec: GameSpec = name.parse()?;
        with_game!(spec, game => checkpoint.check_plays(&game.name(), &game.shape()))?;
    }
    Ok(checkpoint)
}
