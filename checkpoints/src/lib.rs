//! Run folders, and the file formats that Sparring stores. `docs/formats.md` describes them.

mod architecture;
pub mod atomic;
mod checkpoint;
mod folded;
pub mod onnx;
mod pretrained;
mod run_folder;
pub mod sealed;
mod source;
mod thinning;

pub use architecture::{Architecture, Part, Role, Weights};
pub use checkpoint::{Checkpoint, Description};
pub use folded::{Block, Folded, Layer, NORM_EPSILON};
pub use run_folder::{RunFolder, RunLock, Series};
pub use source::load;

/// A stored file whose contents do not add up. Unlike one of a newer format, it may be set aside.
#[derive(Debug, thiserror::Error)]
#[error("{path} is damaged or not a Sparring file: {cause}")]
pub struct Damaged {
    path: std::path::PathBuf,
    cause: String,
}

impl Damaged {
    pub fn new(path: &std::path::Path, cause: impl ToString) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }
}

/// As [`check_version`], for a JSON object with the field `version`.
pub fn check_json_version(
    path: &std::path::Path,
    fields: &serde_json::Value,
    known: u32,
) -> anyhow::Result<()> {
    let found = fields["version"].as_u64().unwrap_or(0);
    check_version(path, found.try_into().unwrap_or(u32::MAX), known)
}

/// Refuses a file that a later release wrote.
pub fn check_version(path: &std::path::Path, found: u32, known: u32) -> anyhow::Result<()> {
    if found > known {
        sparring_games::refuse!(
            "{} has format version {found}, and this Sparring reads up to {known}; upgrade Sparring",
            path.display()
        );
    }
    Ok(())
}
