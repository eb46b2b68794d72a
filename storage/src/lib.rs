//! How Sparring writes a file: whole or not at all, under a checksum and a version, and never over
//! somebody's work. `docs/formats.md` describes the container and the seals.

pub mod atomic;
pub mod container;
mod destination;
mod seal;

use std::path::{Path, PathBuf};

pub use destination::{Destination, WriteLock};
pub use seal::Seal;
use sparring_errors::{BadInput, refuse};

/// A stored file whose contents do not add up. Unlike one of a newer format, it may be set aside.
#[derive(Debug, thiserror::Error)]
#[error("{path} is damaged or not a Sparring file: {cause}")]
pub struct Damaged {
    path: PathBuf,
    cause: String,
}

impl Damaged {
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }
}

/// Refuses a file that a later release wrote.
pub fn check_version(path: &Path, found: impl Into<u64>, known: u32) -> Result<(), BadInput> {
    let found = found.into();
    if found > known.into() {
        refuse!(
            "{} has format version {found}, and this Sparring reads up to {known}; upgrade Sparring",
            path.display()
        );
    }
    Ok(())
}
