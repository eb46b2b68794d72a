//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir};

/// The prefix of the name of a file or folder that is still being written.
pub const PARTIAL: &str = ".partial-";

/// A file being written under another name. Dropping it removes it.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

/// Returns the folder that holds `path`, which is `.` for a bare file name.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The context of an error in writing `target`.
pub fn failure(target: &Path) -> String {
    format!("cannot write {}", target.display())
}

/// Returns the prefix of the names of the drafts and the lock that lie beside `target` while it is written.
pub(crate) fn hidden_name(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default().as_encoded_bytes();
    format!("{PARTIAL}{:08x}", crc32fast::hash(name))
}

/// Removes the drafts of `target` that a killed writer left, and returns the prefix of a draft's name. A live
/// writer holds a lock on its draft, which is therefore spared.
fn clear_drafts(target: &Path) -> String {
    let prefix = hidden_name(target) + "-";
    for entry in fs::read_dir(parent(target)).into_iter().flatten().flatten() {
        let is_stale = entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && lockable(&entry.path()).is_ok_and(|draft| draft.try_lock().is_ok());
        if is_stale {
            // What cannot be removed does no harm to the new draft.
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
    prefix
}

/// Opens the file whose lock shows that a draft is in use. Not every system can lock a folder, so a folder has
/// such a file inside it.
fn lockable(draft: &Path) -> std::io::Result<File> {
    if draft.is_dir() {
        File::create(draft.join(format!("{PARTIAL}lock")))
    } else {
        File::open(draft)
    }
}

/// A folder beside `target`, for the work that leads to it. Dropping it removes it.
pub struct Scratch {
    /// The lock keeps another writer from removing the folder as stale. It is closed before the folder goes.
    _lock: File,
    folder: TempDir,
}

impl Scratch {
    pub fn new(target: &Path) -> Result<Self> {
        let create = || -> std::io::Result<Self> {
            fs::create_dir_all(parent(target))?;
            let folder = TempDir::with_prefix_in(clear_drafts(target), parent(target))?;
            let lock = lockable(folder.path())?;
            let _ = lock.try_lock();
            Ok(Self { folder, _lock: lock })
        };
        create().with_context(|| failure(target))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Draft {
    pub fn new(target: &Path) -> Result<Self> {
        if target.is_dir() {
            sparring_errors::refuse!("{} is a folder, and a file name is needed", target.display());
        }
        fs::create_dir_all(parent(target)).with_context(|| failure(target))?;
        // Unlike a temporary file, this gets the usual permissions.
        let file = tempfile::Builder::new()
            .prefix(&clear_drafts(target))
            .make_in(parent(target), |path| File::create_new(path))
            .with_context(|| failure(target))?;
        // Where there are no locks, no draft is ever taken for stale.
        let _ = file.as_file().try_lock();
        Ok(Self { file, target: target.into() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.as_file().write_all(bytes).with_context(|| failure(&self.target))
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Syncs the file, renames it to its target, and syncs the folder, so that it survives a crash.
    pub fn commit(self) -> Result<()> {
        let Self { file, target } = self;
        let commit = || {
            file.as_file().sync_all()?;
            file.persist(&target)?;
            // Windows has no way to sync a folder.
            if cfg!(unix) { File::open(parent(&target))?.sync_all() } else { Ok(()) }
        };
        commit().with_context(|| failure(&target))
    }
}

pub fn write(target: &Path, bytes: &[u8]) -> Result<()> {
    let mut draft = Draft::new(target)?;
    draft.write(bytes)?;
    draft.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_writer_removes_a_stale_scratch_folder_and_spares_a_live_one() {
        let folder = tempfile::tempdir().unwrap();
        let target = &folder.path().join("games.npz");
        let live = Scratch::new(target).unwrap();
        let killed = Scratch::new(target).unwrap();
        fs::write(killed.path().join("games"), "half").unwrap();
        let stale = killed.folder.keep();
        drop(killed._lock);
        write(target, b"whole").unwrap();
        assert!(live.path().exists() && !stale.exists());
    }
}
