use prost::Message;
use sparring_games::Shape;
use sparring_network::Folded;
use sparring_search::Parameters;

use crate::graph::{int, ints, port};
use crate::ops::GraphOps;
use crate::proto::{Entry, Graph, Model, OperatorSet};
use crate::{CHECKSUM_DIGITS, VERSION, checksum};

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;

/// Returns the ONNX file of a `network` at this training `step`, for the `game` with this `shape`. Sparring's
/// players of the file will `search` with these parameters.
pub fn write(
    network: &Folded,
    search: &Parameters,
    step: u64,
    game: &str,
    shape: &Shape,
) -> Vec<u8> {
    let layout = format!(
        "index = (rank * {} + file) * {} + move plane, from 0",
        shape.files, shape.move_planes
    );
    let metadata = [
        ("sparring_version", VERSION.to_string()),
        ("game", game.into()),
        ("step", step.to_string()),
        ("planes", serde_json::json!(shape.planes).to_string()),
        ("move_planes", shape.move_planes.to_string()),
        ("policy_layout", layout),
        ("network", serde_json::json!(network.architecture).to_string()),
        ("search", search.to_options()),
        ("crc32", "0".repeat(CHECKSUM_DIGITS)),
    ];
    let model = Model {
        ir_version: IR_VERSION,
        producer_name: "sparring".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        graph: Some(network_graph(shape, network)),
        opset_import: vec![OperatorSet { domain: Some(String::new()), version: OPSET }],
        metadata_props: metadata.map(|(key, value)| Entry { key: key.into(), value }).into(),
    };
    let mut bytes = model.encode_to_vec();
    bytes.truncate(bytes.len() - CHECKSUM_DIGITS);
    bytes.extend(checksum(&bytes).bytes());
    bytes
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

    let margin = graph.columns(&heads.value, &[3]);
    let unit = graph.floats("margin_unit", &[1], &[shape.margin_unit()]);
    graph.add("Mul", &[&margin, &unit], Vec::new());
    graph.expose("margin", &[1]);
    graph
}
