use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use rten::{Model, ModelOptions, NodeId, RunOptions, ThreadPool, ValueView};
use sparring_games::{BadInput, Game, GameSpec, Shape, bad_input, refuse, with_game};
use sparring_network::Folded;
use sparring_search::{Batch, Evaluator};
use sparring_simd::{Quantisation, SimdNetwork};

/// Version 2 ends with a checksum.
const VERSION: u32 = 2;
/// An ONNX file cannot be larger.
const MAX_BYTES: u64 = 1 << 31;

/// A network that `sparring export` wrote, for one of Sparring's own games. Clones share it.
#[derive(Clone)]
pub struct Network {
    pub(crate) onnx: OnnxNetwork,
    game: GameSpec,
}

impl Network {
    pub fn read(path: &Path) -> Result<Self, BadInput> {
        Self::try_from(OnnxNetwork::read(path)?).map_err(|error| error.at(path.display()))
    }

    pub fn parse(bytes: Vec<u8>) -> Result<Self, BadInput> {
        OnnxNetwork::parse(bytes)?.try_into()
    }

    pub fn game(&self) -> GameSpec {
        self.game
    }

    pub fn evaluator(&self, threads: usize) -> NetworkEvaluator {
        self.onnx.evaluator(with_game!(self.game, game => game.shape()), threads)
    }
}

impl TryFrom<OnnxNetwork> for Network {
    type Error = BadInput;

    fn try_from(onnx: OnnxNetwork) -> Result<Self, BadInput> {
        Ok(Self { game: onnx.game.parse()?, onnx })
    }
}

/// A network that `sparring export` wrote, for any game. Clones share it.
#[derive(Clone)]
pub struct OnnxNetwork {
    model: Arc<Model>,
    layers: Option<Arc<Folded>>,
    game: String,
    input: NodeId,
    outputs: [NodeId; 3],
}

impl OnnxNetwork {
    pub fn read(path: &Path) -> Result<Self, BadInput> {
        if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
            refuse!("{} is too large to be an ONNX file", path.display());
        }
        let bytes = std::fs::read(path)
            .map_err(|error| bad_input!("cannot read {}: {error}", path.display()))?;
        Self::parse(bytes).map_err(|error| error.at(path.display()))
    }

    pub fn parse(bytes: Vec<u8>) -> Result<Self, BadInput> {
        let foreign = |cause: &dyn std::fmt::Display| {
            bad_input!("not a whole ONNX export of Sparring: {cause}")
        };
        let decoded = crate::protobuf::decode(&bytes).map_err(|error| foreign(error.kind()))?;
        let field = |key: &str| {
            let mut entries = decoded.metadata_props.iter();
            entries.find(|entry| entry.key.as_deref() == Some(key))?.value.clone()
        };
        let required = |key| field(key).ok_or_else(|| foreign(&format!("it has no '{key}'")));
        let version = required("sparring_version")?;
        if version.parse().is_ok_and(|version: u32| version > VERSION) {
            refuse!(
                "its format version is {version}, and this Sparring reads up to {VERSION}; upgrade Sparring"
            );
        }
        if (version != "1" || field("crc32").is_some()) && !ends_with_checksum(&bytes) {
            refuse!("it is damaged, or was changed after its export: its checksum does not match");
        }
        let game = required("game")?;
        let layers = crate::layers::read(decoded).map(Arc::new);
        // Those that any release has exported. All of rten's would add megabytes to each program.
        let operators = rten::op_registry!(
            Add, Concat, Conv, Flatten, Gather, Gemm, MatMul, Mul, Range, ReduceMax, ReduceMean,
            Relu, Reshape, Shape, Softmax, Transpose, Unsqueeze
        );
        let model = ModelOptions::with_ops(operators)
            .prepack_weights(true)
            .load(bytes)
            .map_err(|e| foreign(&e))?;
        let node = |name| model.node_id(name).map_err(|error| foreign(&error));
        let (input, outputs) = (node("planes")?, [node("policy")?, node("wdl")?, node("margin")?]);
        Ok(Self { game, input, outputs, layers, model: Arc::new(model) })
    }

    /// The [`Game::name`] of the game that it plays.
    pub fn game(&self) -> &str {
        &self.game
    }

    /// Makes evaluators that share their weights, and use the SIMD kernels if the file allows it.
    #[doc(hidden)]
    pub fn fast_evaluators(
        &self,
        shape: Shape,
        quantisation: Option<Quantisation>,
    ) -> impl Fn() -> Box<dyn Evaluator> + Send + Sync + use<> {
        let layers = self.layers.as_ref().filter(|layers| layers.architecture.fits(&shape));
        let (simd, onnx) =
            (layers.map(|layers| SimdNetwork::new(layers, shape, quantisation)), self.clone());
        move || match &simd {
            Some(network) => Box::new(network.clone()),
            None => Box::new(onnx.evaluator(shape, 1)),
        }
    }

    /// Runs the file's own graph. `shape` is that game's.
    pub fn evaluator(&self, shape: Shape, threads: usize) -> NetworkEvaluator {
        NetworkEvaluator {
            network: self.clone(),
            shape,
            pool: Arc::new(ThreadPool::with_num_threads(threads)),
            planes: Vec::new(),
        }
    }
}

/// Whether the last eight bytes are the CRC-32 of the others, in hexadecimal.
fn ends_with_checksum(bytes: &[u8]) -> bool {
    let Some((rest, digits)) = bytes.split_last_chunk::<8>() else { return false };
    format!("{:08x}", crc32fast::hash(rest)).as_bytes() == digits
}

/// Runs a network through rten.
pub struct NetworkEvaluator {
    network: OnnxNetwork,
    shape: Shape,
    pool: Arc<ThreadPool>,
    planes: Vec<f32>,
}

impl Evaluator for NetworkEvaluator {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        let Self { network, shape, planes, .. } = self;
        let depth = shape.planes.len();
        planes.clear();
        for position in batch.inputs.chunks(shape.input_len()) {
            for plane in 0..depth {
                planes.extend(position[plane..].iter().step_by(depth).map(|&byte| f32::from(byte)));
            }
        }
        let input = ValueView::from_shape([batch.len(), depth, shape.ranks, shape.files], planes)?;
        let mut options = RunOptions::default();
        options.thread_pool = Some(self.pool.clone());
        let outputs = network.model.run_n(
            vec![(network.input, input.into())],
            network.outputs,
            Some(options),
        );
        let matrix =
            |output: rten::Value| output.into_shape_vec::<f32, 2>().map(|(_, values)| values);
        let [policy, chances, margins] =
            outputs.map_err(|error| anyhow!("the network failed: {error}"))?.map(matrix);
        let (policy, chances, margins) = (policy?, chances?, margins?);
        let sizes = [shape.actions(), 3, 1].map(|width| width * batch.len());
        ensure!(
            [policy.len(), chances.len(), margins.len()] == sizes,
            "the network's outputs do not fit its game"
        );

        batch.logits = batch.flat_actions(shape.actions()).map(|at| policy[at]).collect();
        let unit = shape.margin_unit().max(1.0);
        let value =
            |(&[win, draw, loss], margin): (&[f32; 3], f32)| [win, draw, loss, margin / unit];
        batch.values = chances.as_chunks().0.iter().zip(margins).map(value).collect();
        Ok(())
    }

    fn batch_for_play(&self) -> usize {
        16
    }
}
