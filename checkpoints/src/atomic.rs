//! Files that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Begins the name of a file or folder that is still being written.
pub const PARTIAL: &str = ".partial-";

/// A file being written under another name. Dropping it removes it.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn failure(target: &Path) -> String {
    format!("cannot write {}", target.display())
}

/// Begins the names of the drafts of `target`. Those that a killed writer left are removed: a live one
/// holds a lock on its own.
#[doc(hidden)]
pub fn clear_drafts(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default().as_encoded_bytes();
    let prefix = format!("{PARTIAL}{:08x}-", crc32fast::hash(name));
    for entry in fs::read_dir(parent(target)).into_iter().flatten().flatten() {
        let is_stale = entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && File::open(entry.path()).is_ok_and(|draft| draft.try_lock().is_ok());
        if is_stale {
            // What cannot be removed does no harm to the new draft.
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
    prefix
}

impl Draft {
    pub fn new(target: &Path) -> Result<Self> {
        if target.is_dir() {
            sparring_games::refuse!("{} is a folder, and a file name is needed", target.display());
        }
        fs::create_dir_all(parent(target)).with_context(|| failure(target))?;
        let file = tempfile::Builder::new()
            .prefix(&clear_drafts(target))
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(parent(target))
            .with_context(|| failure(target))?;
        // Where there are no locks, no draft is ever taken for stale.
        let _ = file.as_file().try_lock();
        Ok(Self { file, target: target.into() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.as_file().write_all(bytes).with_context(|| failure(&self.target))
    }

    /// For a writer that has to seek.
    #[doc(hidden)]
    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Gives the file its name, durably.
    pub fn commit(self) -> Result<()> {
        let Self { file, target } = self;
        let commit = || {
            file.as_file().sync_all()?;
            file.persist(&target)?;
            File::open(parent(&target))?.sync_all()
        };
        commit().with_context(|| failure(&target))
    }
}

pub fn write(target: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = Draft::new(target)?;
    draft.write(bytes)?;
    draft.commit()
}
