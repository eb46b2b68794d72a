//! Writes a checkpoint as a standard ONNX model. `docs/export.md` describes what it computes.

mod graph;
mod layout;
mod proto;

use prost::Message;
use sparring_games::Game;

use self::graph::{int, port};
use self::layout::Layout;
pub use self::layout::Style;
use self::proto::{Entry, Graph, Model, OperatorSet};
use crate::{Checkpoint, Folded};

const VERSION: u32 = 1;
const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;

/// The model's bytes, for the board of `game`.
pub fn encode<G: Game>(game: &G, checkpoint: &Checkpoint, style: Style) -> Vec<u8> {
    let shape = game.shape();
    let layout = format!(
        "index = (rank * {} + file) * {} + move plane, from 0",
        shape.files, shape.move_planes
    );
    let metadata = [
        ("sparring_version", VERSION.to_string()),
        ("game", game.name()),
        ("step", checkpoint.description.step.to_string()),
        ("planes", serde_json::json!(shape.planes).to_string()),
        ("move_planes", shape.move_planes.to_string()),
        ("policy_layout", layout),
    ];
    let model = Model {
        ir_version: IR_VERSION,
        producer_name: "sparring".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        graph: Some(network_graph(game, &Folded::new(&checkpoint.weights), style)),
        opset_import: vec![OperatorSet { domain: Some(String::new()), version: OPSET }],
        metadata_props: metadata.map(|(key, value)| Entry { key: key.into(), value }).into(),
    };
    model.encode_to_vec()
}

fn network_graph<G: Game>(game: &G, network: &Folded, style: Style) -> Graph {
    let shape = game.shape();
    let input = vec![port("planes", &[shape.planes.len(), shape.ranks, shape.files])];
    let mut graph = Graph { name: "sparring".into(), input, ..Graph::default() };

    let (layout, planes) = Layout::enter(&mut graph, style, "planes", &shape);
    let stem = layout.convolve(&mut graph, &planes, &network.stem);
    let mut trunk = graph.relu(&stem);
    for block in &network.blocks {
        let mut inner = layout.convolve(&mut graph, &trunk, &block.first);
        if let Some(pool) = &block.pool {
            let pooled = layout.pool(&mut graph, &trunk);
            let summary = graph.linear(&pooled, &pool.weight, &pool.bias);
            let spread = layout.spread(&mut graph, &summary);
            inner = graph.add("Add", &[&inner, &spread], Vec::new());
        }
        let inner = graph.relu(&inner);
        let change = layout.convolve(&mut graph, &inner, &block.second);
        let sum = graph.add("Add", &[&change, &trunk], Vec::new());
        trunk = graph.relu(&sum);
    }

    let logits = layout.convolve(&mut graph, &trunk, &network.policy);
    layout.flatten(&mut graph, &logits);
    graph.expose("policy", &[shape.actions()]);

    let pooled = layout.pool(&mut graph, &trunk);
    let hidden = graph.linear(&pooled, &network.value_hidden.weight, &network.value_hidden.bias);
    let hidden = graph.relu(&hidden);
    let output = &network.value_output;
    let (chance_weights, margin_weights) = output.weight.split_at(3 * output.shape[1]);
    let logits = graph.linear(&hidden, chance_weights, &output.bias[..3]);
    graph.add("Softmax", &[&logits], vec![int("axis", 1)]);
    graph.expose("wdl", &[3]);

    let in_points =
        |values: &[f32]| values.iter().map(|x| x * shape.margin_unit()).collect::<Vec<_>>();
    graph.linear(&hidden, &in_points(margin_weights), &in_points(&output.bias[3..]));
    graph.expose("margin", &[1]);
    graph
}
