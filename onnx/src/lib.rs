//! A network as a standard ONNX model. `docs/export.md` describes what the model computes.
//!
//! Sparring never runs the graph. It reads the layers back out of it, for its own kernels.

mod graph;
mod ops;
mod proto;
mod read;
mod v1;
mod write;

pub use read::Export;
pub use write::write;

/// Version 2 ends with a checksum.
const VERSION: u32 = 2;
/// What precedes the checksum. Protobuf puts a field's tag and length between the last key of the
/// metadata and its value, which ends the file.
pub const CHECKSUM_MARKER: &str = "crc32\x12\x08";
const CHECKSUM_DIGITS: usize = 8;

/// The CRC-32 of all that comes before it in a file, in hexadecimal.
fn checksum(bytes: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(bytes))
}
