//! Names and types of earlier releases. The old structs have no room for a block type or heads, so
//! they stand for networks with the default ones, and convert to their successors.

#![allow(deprecated)]

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparring_games::{BadInput, Game, GameSpec, Shape, refuse};
use sparring_network as network;
#[deprecated = "use `sparring_network::ParameterKind`"]
pub use sparring_network::ParameterKind as Role;

use crate::{Description, RunFolder, checkpoint};

#[deprecated = "renamed to `container`"]
pub mod sealed {
    pub use crate::container::{Format, Reader, Writer, pack};
}

#[deprecated = "use `sparring_network::NORM_EPSILON`"]
pub const NORM_EPSILON: f32 = network::NORM_EPSILON;

#[deprecated = "use `sparring_network::FoldedLayer`"]
pub type Layer = network::FoldedLayer;

#[deprecated = "use `sparring_network::Architecture`"]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Architecture {
    pub planes: usize,
    pub move_planes: usize,
    pub blocks: usize,
    pub channels: usize,
}

#[deprecated = "use `sparring_network::Parameter`"]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub name: String,
    pub role: Role,
    pub shape: Vec<usize>,
    pub range: Range<usize>,
}

impl From<Architecture> for network::Architecture {
    fn from(Architecture { planes, move_planes, blocks, channels }: Architecture) -> Self {
        Self::with_sizes(planes, move_planes, blocks, channels)
    }
}

impl Architecture {
    pub const MAX_BLOCKS: usize = network::Architecture::MAX_BLOCKS;
    pub const MAX_CHANNELS: usize = network::Architecture::MAX_CHANNELS;
    pub const VALUE_OUTPUTS: usize = network::Architecture::VALUE_OUTPUTS;

    pub fn new(shape: &Shape, blocks: usize, channels: usize) -> Self {
        Self { planes: shape.planes.len(), move_planes: shape.move_planes, blocks, channels }
    }

    pub fn check_limits(&self) -> Result<(), BadInput> {
        network::Architecture::from(*self).check_limits()
    }

    pub fn pools(block: usize) -> bool {
        block % 2 == 1
    }

    pub fn parts(&self) -> Vec<Part> {
        let part = |network::Parameter { name, kind: role, shape, range, .. }| Part {
            name,
            role,
            shape,
            range,
        };
        network::Architecture::from(*self).parameters().into_iter().map(part).collect()
    }

    pub fn offset(&self, role: Role) -> usize {
        self.parts().iter().filter(|part| part.role < role).map(|part| part.range.len()).sum()
    }

    pub fn size(&self) -> usize {
        network::Architecture::from(*self).size()
    }
}

#[deprecated = "use `sparring_network::Weights`"]
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    pub architecture: Architecture,
    pub values: Vec<f32>,
}

impl From<&Weights> for network::Weights {
    fn from(old: &Weights) -> Self {
        Self::new(old.architecture.into(), old.values.clone())
    }
}

impl Weights {
    pub fn fingerprint(&self) -> u32 {
        network::Weights::from(self).fingerprint()
    }
}

#[deprecated = "use `sparring_network::Folded`"]
#[derive(Clone, Debug)]
pub struct Block {
    pub first: Layer,
    pub pool: Option<Layer>,
    pub second: Layer,
}

#[deprecated = "use `sparring_network::Folded`"]
#[derive(Clone, Debug)]
pub struct Folded {
    pub stem: Layer,
    pub blocks: Vec<Block>,
    pub policy: Layer,
    pub value_hidden: Layer,
    pub value_output: Layer,
}

impl Folded {
    pub fn new(weights: &Weights) -> Self {
        let layers = network::Folded::new(&weights.into()).layers;
        let block = |index| Block {
            first: layers[&format!("block{index}.conv1")].clone(),
            pool: layers.get(&format!("block{index}.pool")).cloned(),
            second: layers[&format!("block{index}.conv2")].clone(),
        };
        let [stem, policy, value_hidden, value_output] =
            ["stem", "policy", "value.hidden", "value.output"].map(|name| layers[name].clone());
        let blocks = (0..weights.architecture.blocks).map(block).collect();
        Self { stem, blocks, policy, value_hidden, value_output }
    }
}

impl From<&Folded> for network::Folded {
    fn from(Folded { stem, blocks, policy, value_hidden, value_output }: &Folded) -> Self {
        let (planes, move_planes, channels) = (stem.shape[3], policy.shape[0], stem.shape[0]);
        let architecture = Architecture { planes, move_planes, blocks: blocks.len(), channels };
        let ends = ["stem", "policy", "value.hidden", "value.output"].map(String::from);
        let mut layers: Vec<_> =
            ends.into_iter().zip([stem, policy, value_hidden, value_output]).collect();
        for (index, Block { first, pool, second }) in blocks.iter().enumerate() {
            let parts =
                ["conv1", "conv2", "pool"].into_iter().zip([first, second].into_iter().chain(pool));
            layers.extend(parts.map(|(name, layer)| (format!("block{index}.{name}"), layer)));
        }
        let layers = layers.into_iter().map(|(name, layer)| (name, layer.clone()));
        Self::from_layers(architecture.into(), layers.collect())
    }
}

#[deprecated = "use `checkpoint::Checkpoint`"]
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub description: Description,
    pub weights: Weights,
}

impl From<&Checkpoint> for checkpoint::Checkpoint {
    fn from(old: &Checkpoint) -> Self {
        Self::new(old.description.clone(), (&old.weights).into())
    }
}

impl TryFrom<checkpoint::Checkpoint> for Checkpoint {
    type Error = anyhow::Error;

    fn try_from(
        checkpoint::Checkpoint { description, weights, .. }: checkpoint::Checkpoint,
    ) -> Result<Self> {
        let network::Architecture { planes, move_planes, blocks, channels, .. } =
            weights.architecture;
        let architecture = Architecture { planes, move_planes, blocks, channels };
        // 1×1 kernels are padded, so that the networks of a default run can still be loaded.
        if weights.architecture.check_grows_into(&architecture.into()).is_err() {
            refuse!("only `checkpoint::Checkpoint` can hold this network's block type and heads");
        }
        let weights = weights.grown(network::Weights::initial(architecture.into(), 0));
        Ok(Self { description, weights: Weights { architecture, values: weights.values } })
    }
}

impl Checkpoint {
    pub fn write(&self, path: &Path) -> Result<()> {
        checkpoint::Checkpoint::from(self).write(path)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        checkpoint::Checkpoint::from(self).to_bytes()
    }

    pub fn read(path: &Path) -> Result<Self> {
        checkpoint::Checkpoint::read(path)?.try_into()
    }

    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        checkpoint::Checkpoint::parse(bytes, path)?.try_into()
    }

    pub fn spec(&self) -> Result<GameSpec, BadInput> {
        self.description.game.parse()
    }

    pub fn check_plays<G: Game>(&self, game: &G) -> Result<(), BadInput> {
        checkpoint::Checkpoint::from(self).check_plays(game)
    }
}

#[deprecated = "use `checkpoint::load`"]
pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
    checkpoint::load(source, warn)?.try_into()
}

#[deprecated = "use `checkpoint::Checkpoint::to_onnx`"]
pub fn encode<G: Game>(game: &G, checkpoint: &Checkpoint, _style: Style) -> Vec<u8> {
    checkpoint::Checkpoint::from(checkpoint).to_onnx(game)
}

impl RunFolder {
    #[deprecated = "use `read_checkpoint`"]
    pub fn checkpoint(
        &self,
        step: u64,
        warn: &mut dyn FnMut(String),
    ) -> Result<Option<Checkpoint>> {
        self.read_checkpoint(step, warn)?.map(Checkpoint::try_from).transpose()
    }

    #[deprecated = "use `read_newest_checkpoint`"]
    pub fn newest_checkpoint(&self, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
        self.read_newest_checkpoint(warn)?.try_into()
    }
}

/// Both now give the same graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Convolutions,
    MatrixProducts,
}
