//! Run folders, and the file formats that Sparring stores. `docs/formats.md` describes them.

pub mod atomic;
pub mod checkpoint;
mod compat;
pub mod container;
mod destination;
pub mod onnx;
mod pretrained;
mod run_facts;
mod run_folder;
mod seal;
mod thinning;

pub use checkpoint::Description;
#[allow(deprecated)]
pub use compat::{
    Architecture, Block, Checkpoint, Folded, Layer, NORM_EPSILON, Part, Role, Weights, load, sealed,
};
pub use destination::{Destination, WriteLock};
pub use run_facts::{STATE_FORMAT, read_counters};
pub use run_folder::{RunFolder, RunLock, Series, set_aside};
pub use seal::Seal;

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
