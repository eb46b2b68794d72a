//! Reads an export's layers, so that the SIMD kernels can run them instead of rten.

use std::collections::HashMap;

use rten_onnx::onnx::ModelProto;
use sparring_network::{Architecture, Folded, transposed};

/// `None` if the file does not name its layers: it is an earlier release's, or another program has
/// rewritten it.
pub fn read(model: ModelProto) -> Option<Folded> {
    let entry =
        model.metadata_props.iter().find(|entry| entry.key.as_deref() == Some("network"))?;
    let architecture: Architecture = serde_json::from_str(entry.value.as_ref()?).ok()?;
    architecture.check_limits().ok()?;
    let constants = model.graph?.initializer.into_iter();
    let tensors: HashMap<_, _> = constants
        .filter_map(|tensor| Some((tensor.name?, tensor.raw_data?.into_inner())))
        .collect();
    Folded::from_tensors(architecture, |name, shape| {
        let bytes = tensors.get(name)?.as_chunks().0;
        let numbers: Vec<_> = bytes.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        // ONNX has a filter's inputs before its taps.
        let &[_, ranks, files, inputs] = shape else { return Some(numbers) };
        let filters = numbers.chunks_exact(ranks * files * inputs);
        Some(filters.flat_map(|filter| transposed(filter, ranks * files)).collect())
    })
}
