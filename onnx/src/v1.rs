//! Reads the earliest exports, whose tensors have no names. Their order tells which layer each is of.
//!
//! A file has one of two graphs. That of `--format onnx` has `Conv` nodes. That of an engine or a page
//! gathers each square's neighbours, and has a `MatMul` and then an `Add` in the place of each.

use std::collections::HashMap;

use sparring_games::{Game, GameSpec, with_game};
use sparring_network::{Architecture, Folded, FoldedLayer, transposed};

use crate::proto::Graph;

/// `game` must be one of Sparring's own, since no other could be exported then.
pub fn layers(graph: &Graph, game: &str) -> Option<Folded> {
    let shape = with_game!(game.parse::<GameSpec>().ok()?, game => game.shape());
    let mut layers = layers_in_order(graph)?;

    // The margin had a layer of its own, whose output was in points.
    let margin = layers.pop()?;
    let value = layers.last_mut()?;
    let unit = shape.margin_unit().max(1.0);
    value.weight.extend(margin.weight.iter().map(|weight| weight / unit));
    value.bias.extend(margin.bias.iter().map(|bias| bias / unit));

    // Every two blocks have five layers, of which one pools. The stem and the heads have four.
    let blocks = (2 * layers.len().checked_sub(4)?).div_ceil(5);
    let architecture = Architecture::new(&shape, blocks, layers[0].bias.len());
    architecture.check_limits().ok()?;
    let names = names_in_order(blocks);
    if names.len() != layers.len() {
        return None;
    }
    let layers: HashMap<_, _> = names.iter().map(String::as_str).zip(layers).collect();
    Folded::from_tensors(architecture, |name, _| match name.rsplit_once('.')? {
        (layer, "weight") => Some(layers.get(layer)?.weight.clone()),
        (layer, _) => Some(layers.get(layer)?.bias.clone()),
    })
}

fn names_in_order(blocks: usize) -> Vec<String> {
    let mut names = vec!["stem".to_owned()];
    for block in 0..blocks {
        let layers: &[_] =
            if block % 2 == 1 { &["conv1", "pool", "conv2"] } else { &["conv1", "conv2"] };
        names.extend(layers.iter().map(|layer| format!("block{block}.{layer}")));
    }
    names.extend(["policy", "value.hidden", "value.output"].map(String::from));
    names
}

/// Reads each layer's weights as `[outputs, taps, inputs]`. The shapes are left empty.
fn layers_in_order(graph: &Graph) -> Option<Vec<FoldedLayer>> {
    let tensors: HashMap<_, _> =
        graph.initializer.iter().map(|tensor| (&tensor.name, tensor)).collect();
    let mut layers = Vec::new();
    for (index, node) in graph.node.iter().enumerate() {
        let bias = match node.op_type.as_str() {
            "Conv" | "Gemm" => node.input.get(2)?,
            "MatMul" => graph.node.get(index + 1)?.input.get(1)?,
            _ => continue,
        };
        let bias = tensors.get(bias)?.floats();
        let stored = tensors.get(node.input.get(1)?)?;
        let numbers = stored.floats();
        let row_length = numbers.len().checked_div(bias.len()).filter(|&length| length > 0)?;
        let weight = match (node.op_type.as_str(), &stored.dims[..]) {
            ("MatMul", _) => transposed(&numbers, bias.len()).collect(),
            ("Conv", [_, _, 3, 3]) if row_length % 9 == 0 => {
                numbers.chunks_exact(row_length).flat_map(|filter| transposed(filter, 9)).collect()
            }
            _ => numbers,
        };
        layers.push(FoldedLayer { shape: Vec::new(), weight, bias });
        if layers.len() > 3 * Architecture::MAX_BLOCKS {
            return None;
        }
    }
    Some(layers)
}
