//! Writes a checkpoint as a standard ONNX model. `docs/export.md` describes what it computes.

mod graph;
mod ops;
mod proto;

use prost::Message;
use sparring_games::{Game, Shape};
use sparring_network::Folded;

use self::graph::{int, ints, port};
use self::ops::GraphOps;
use self::proto::{Entry, Graph, Model, OperatorSet};
use crate::Seal;
use crate::checkpoint::Checkpoint;
#[allow(deprecated)]
pub use crate::compat::{Style, encode};

/// The value of the last entry of the metadata, which ends the file. Protobuf puts a field's tag and
/// length between the key and the value.
pub const SEAL: Seal = Seal { marker: "crc32\x12\x08" };
/// Version 2 adds the checksum.
const VERSION: u32 = 2;
const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;

impl Checkpoint {
    /// An ONNX model's bytes, for the board of `game`.
    pub fn to_onnx<G: Game>(&self, game: &G) -> Vec<u8> {
        let shape = game.shape();
        let layout = format!(
            "index = (rank * {} + file) * {} + move plane, from 0",
            shape.files, shape.move_planes
        );
        let metadata = [
            ("sparring_version", VERSION.to_string()),
            ("game", game.name()),
            ("step", self.description.step.to_string()),
            ("planes", serde_json::json!(shape.planes).to_string()),
            ("move_planes", shape.move_planes.to_string()),
            ("policy_layout", layout),
            ("network", serde_json::json!(self.weights.architecture).to_string()),
            ("crc32", Seal::BLANK.into()),
        ];
        let model = Model {
            ir_version: IR_VERSION,
            producer_name: "sparring".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: Some(network_graph(&shape, &Folded::new(&self.weights))),
            opset_import: vec![OperatorSet { domain: Some(String::new()), version: OPSET }],
            metadata_props: metadata.map(|(key, value)| Entry { key: key.into(), value }).into(),
        };
        SEAL.applied_to(model.encode_to_vec())
    }
}

fn network_graph(shape: &Shape, network: &Folded) -> Graph {
    let input = vec![port("planes", &[shape.planes.len(), shape.ranks, shape.files])];
    let mut graph = Graph { name: "sparring".into(), input, ..Graph::default() };
    let mut ops = GraphOps { graph: &mut graph, network };
    let Ok(heads) = network.architecture.forward(&mut ops, &"planes".into());

    let by_square = graph.add("Transpose", &[&heads.policy], vec![ints("perm", &[0, 2, 3, 1])]);
    graph.add("Flatten", &[&by_square], vec![int("axis", 1)]);
    graph.expose("policy", &[shape.actions()]);

    let logits = graph.columns(&heads.value, &[0, 1, 2]);
    graph.add("Softmax", &[&logits], vec![int("axis", 1)]);
    graph.expose("wdl", &[3]);

    let (margin, unit) = (
        graph.columns(&heads.value, &[3]),
        graph.floats("margin_unit", &[1], &[shape.margin_unit()]),
    );
    graph.add("Mul", &[&margin, &unit], Vec::new());
    graph.expose("margin", &[1]);
    graph
}
