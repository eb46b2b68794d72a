use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use sparring_errors::{BadInput, refuse};
use sparring_games::Shape;
use sparring_network::{Architecture, Weights};
use sparring_search::Parameters;
use sparring_storage::{Damaged, atomic, check_version};

/// Version 2 adds the block type and the heads, and version 3 adds the search parameters and puts all of the
/// metadata under the checksum.
const VERSION: u32 = 3;
const CHECKSUM_KEY: &str = "crc32";
const METADATA_KEY: &str = "sparring";
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// This is enough for the largest network that [`Architecture`] allows.
const MAX_FILE_BYTES: u64 = 1 << 31;

/// What a checkpoint says of itself. It has no clock time, so equal runs give equal files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub game: String,
    pub step: u64,
    pub games: u64,
    pub positions: u64,
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    version: u32,
    #[serde(flatten)]
    description: Description,
    network: Architecture,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    age: Option<u64>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    search: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    finished: bool,
}

/// A trained network, stored as safetensors.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub description: Description,
    pub weights: Weights,
    /// The number of positions that the network has learned from, including imported games and the earlier runs
    /// that this run started from.
    pub age: u64,
    /// What the network searches with in play, unless a player's options say otherwise.
    pub search: Parameters,
    /// Whether `sparring finish` wrote it, and so may replace it.
    pub is_finished: bool,
}

impl Checkpoint {
    pub fn new(description: Description, weights: Weights) -> Self {
        let age = description.positions;
        Self { description, weights, age, search: Parameters::PLAY, is_finished: false }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        atomic::write(path, &self.to_bytes()?)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Weights { architecture, values, .. } = &self.weights;
        ensure!(values.iter().all(|value| value.is_finite()), "the weights are not finite");
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let mut tensors = Vec::new();
        for parameter in architecture.parameters() {
            let data = &bytes[4 * parameter.range.start..4 * parameter.range.end];
            tensors.push((parameter.name, TensorView::new(Dtype::F32, parameter.shape, data)?));
        }
        let mut metadata = serde_json::to_value(Metadata {
            version: VERSION,
            description: self.description.clone(),
            network: *architecture,
            age: Some(self.age).filter(|&age| age != self.description.positions),
            search: self.search.to_options(),
            finished: self.is_finished,
        })?;
        metadata[CHECKSUM_KEY] = checksum(&metadata.to_string(), &bytes).into();
        let metadata = HashMap::from([(METADATA_KEY.into(), metadata.to_string())]);
        Ok(safetensors::serialize(tensors, Some(metadata))?)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let failure = || format!("cannot read {}", path.display());
        let mut file = File::open(path).with_context(failure)?;
        let mut bytes = Vec::new();
        (&mut file).take(8).read_to_end(&mut bytes).with_context(failure)?;
        let header = bytes.first_chunk().map_or(u64::MAX, |&length| u64::from_le_bytes(length));
        if header > MAX_HEADER_BYTES
            || file.metadata().with_context(failure)?.len() > MAX_FILE_BYTES
        {
            return Err(
                Damaged::new(path, "it does not have a checkpoint's header and size").into()
            );
        }
        file.read_to_end(&mut bytes).with_context(failure)?;
        Self::parse(&bytes, path)
    }

    /// `path` names the bytes in errors.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let damaged = |error: anyhow::Error| Damaged::new(path, error);
        let metadata = read_metadata(bytes).map_err(damaged)?;
        check_version(path, metadata["version"].as_u64().unwrap_or(0), VERSION)?;
        Ok(Self::unpack(bytes, metadata).map_err(damaged)?)
    }

    fn unpack(bytes: &[u8], mut metadata: serde_json::Value) -> Result<Self> {
        let stored = metadata.as_object_mut().and_then(|fields| fields.shift_remove(CHECKSUM_KEY));
        let Metadata { version, description, network, age, search, finished } =
            Metadata::deserialize(&metadata)?;
        let Description { game, step, games, positions } = &description;
        let covered = match version {
            ..=2 => format!("{game} {step} {games} {positions}"),
            _ => metadata.to_string(),
        };
        network.check_limits()?;
        let tensors = SafeTensors::deserialize(bytes)?;
        let mut data = Vec::new();
        for parameter in network.parameters() {
            let tensor = tensors.tensor(&parameter.name)?;
            let fits = tensor.dtype() == Dtype::F32 && tensor.shape() == parameter.shape;
            ensure!(fits, "tensor {} is not f32 of shape {:?}", parameter.name, parameter.shape);
            data.extend_from_slice(tensor.data());
        }
        ensure!(stored == Some(checksum(&covered, &data).into()), "its checksum does not match");
        let values: Vec<f32> = data.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        ensure!(values.iter().all(|value| value.is_finite()), "its weights are not finite");
        let age = age.unwrap_or(description.positions);
        let search = Parameters::from_options(&search)?;
        let weights = Weights::new(network, values);
        Ok(Self { description, weights, age, search, is_finished: finished })
    }

    /// Accepts the same rules on any size of board.
    pub fn check_plays(&self, wanted: &str, shape: &Shape) -> Result<(), BadInput> {
        let trained = &self.description.game;
        let same_rules = trained.split(':').next() == wanted.split(':').next();
        if !same_rules || !self.weights.architecture.fits(shape) {
            refuse!("the checkpoint was trained on {trained} and cannot play {wanted}");
        }
        Ok(())
    }
}

fn read_metadata(bytes: &[u8]) -> Result<serde_json::Value> {
    let (_, header) = SafeTensors::read_metadata(bytes)?;
    let text = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
    Ok(serde_json::from_str(text.ok_or_else(|| anyhow!("it has no '{METADATA_KEY}' metadata"))?)?)
}

fn checksum(metadata: &str, tensors: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(metadata.as_bytes());
    hasher.update(tensors);
    hasher.finalize()
}
