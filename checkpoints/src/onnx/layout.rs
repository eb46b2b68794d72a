//! The operations that depend on how a board's activations are laid out.

use sparring_games::Shape;
use sparring_network::FoldedLayer;

use super::graph::{int, ints};
use super::proto::Graph;

/// Two graphs that compute the same, with the same inputs and outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// What most runtimes are tuned for.
    Convolutions,
    /// For rten, which spends as long unfolding a small image as multiplying it.
    MatrixProducts,
}

pub enum TensorLayout {
    /// `[batch, channels, ranks, files]`.
    Images,
    /// `[batch, squares, channels]`. `neighbours` lists the nine rows around each square.
    Rows { neighbours: String, squares: i64 },
}

impl TensorLayout {
    /// With the input planes in that layout.
    pub fn enter(graph: &mut Graph, style: Style, planes: &str, shape: &Shape) -> (Self, String) {
        if style == Style::Convolutions {
            return (Self::Images, planes.into());
        }
        let squares = shape.squares() as i64;
        let by_plane = graph.rearrange("Reshape", planes, &[0, 0, squares]);
        let rows = graph.add("Transpose", &[&by_plane], vec![ints("perm", &[0, 2, 1])]);
        (Self::Rows { neighbours: neighbours(graph, planes, shape), squares }, rows)
    }

    /// A convolution, or a linear layer applied to every square.
    pub fn convolve(&self, graph: &mut Graph, input: &str, layer: &FoldedLayer) -> String {
        let side = if layer.shape.len() == 4 { layer.shape[1] } else { 1 };
        let (outputs, taps) = (layer.bias.len(), side * side);
        let inputs = layer.weight.len() / outputs / taps;
        let bias = graph.floats(&[outputs], &layer.bias);
        let Self::Rows { neighbours, squares } = self else {
            let filters = layer.weight.chunks(taps * inputs);
            let weight: Vec<_> = filters.flat_map(|filter| transposed(filter, inputs)).collect();
            let weight = graph.floats(&[outputs, inputs, side, side], &weight);
            let window =
                [("kernel_shape", [side as i64; 2]), ("strides", [1; 2]), ("dilations", [1; 2])];
            let mut attributes = Vec::from(window.map(|(name, values)| ints(name, &values)));
            attributes.push(ints("pads", &[side as i64 / 2; 4]));
            return graph.add("Conv", &[input, &weight, &bias], attributes);
        };
        let mut patches = input.to_owned();
        if side > 1 {
            let rows = graph.rearrange("Reshape", input, &[-1, inputs as i64]);
            let off_board = graph.floats(&[1, inputs], &vec![0.0; inputs]);
            let rows = graph.add("Concat", &[&rows, &off_board], vec![int("axis", 0)]);
            let around = graph.add("Gather", &[&rows, neighbours], vec![int("axis", 0)]);
            patches = graph.rearrange("Reshape", &around, &[-1, *squares, (taps * inputs) as i64]);
        }
        let weight: Vec<_> = transposed(&layer.weight, taps * inputs).collect();
        let weight = graph.floats(&[taps * inputs, outputs], &weight);
        let product = graph.add("MatMul", &[&patches, &weight], Vec::new());
        graph.add("Add", &[&product, &bias], Vec::new())
    }

    /// Each channel's mean over the board, then each one's maximum.
    pub fn pool(&self, graph: &mut Graph, input: &str) -> String {
        let over_board = || vec![ints("axes", self.board_axes()), int("keepdims", 0)];
        let [mean, maximum] =
            ["ReduceMean", "ReduceMax"].map(|how| graph.add(how, &[input], over_board()));
        graph.add("Concat", &[&mean, &maximum], vec![int("axis", 1)])
    }

    /// Lets `[batch, channels]` be added to every square.
    pub fn broadcast(&self, graph: &mut Graph, per_channel: &str) -> String {
        graph.rearrange("Unsqueeze", per_channel, self.board_axes())
    }

    /// `[batch, squares × channels]`.
    pub fn flatten(&self, graph: &mut Graph, input: &str) -> String {
        let by_square = match self {
            Self::Images => graph.add("Transpose", &[input], vec![ints("perm", &[0, 2, 3, 1])]),
            Self::Rows { .. } => input.into(),
        };
        graph.add("Flatten", &[&by_square], vec![int("axis", 1)])
    }

    fn board_axes(&self) -> &'static [i64] {
        if matches!(self, Self::Images) { &[2, 3] } else { &[1] }
    }
}

fn transposed(matrix: &[f32], columns: usize) -> impl Iterator<Item = f32> {
    (0..columns).flat_map(move |column| matrix[column..].iter().step_by(columns).copied())
}

/// `[batch, 9 × squares]` row numbers within the whole batch; −1, the last row, is off the board.
fn neighbours(graph: &mut Graph, planes: &str, shape: &Shape) -> String {
    let (files, ranks) = (shape.files as i64, shape.ranks as i64);
    let around = |square: i64| {
        (0..9).map(move |tap| {
            let (rank, file) = (square / files + tap / 3 - 1, square % files + tap % 3 - 1);
            let is_on_board = (0..ranks).contains(&rank) && (0..files).contains(&file);
            if is_on_board { (rank * files + file, ranks * files) } else { (-1, 0) }
        })
    };
    let (firsts, strides): (Vec<_>, Vec<_>) = (0..ranks * files).flat_map(around).unzip();
    let [firsts, strides] = [firsts, strides].map(|list| graph.integers(&[list.len()], &list));
    let [zero, one] = [0, 1].map(|number| graph.integers(&[], &[number]));
    let sizes = graph.add("Shape", &[planes], Vec::new());
    let batch = graph.add("Gather", &[&sizes, &zero], vec![int("axis", 0)]);
    let positions = graph.add("Range", &[&zero, &batch, &one], Vec::new());
    let positions = graph.rearrange("Unsqueeze", &positions, &[1]);
    let offsets = graph.add("Mul", &[&positions, &strides], Vec::new());
    graph.add("Add", &[&offsets, &firsts], Vec::new())
}
