//! The files that the user names for a command to write.
//!
//! Such a file is locked for as long as the command may write it, and is replaced only if it is exactly
//! what that command wrote before.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use same_file::Handle;
use sparring_errors::{BadInput, refuse};

use crate::atomic::{self, Draft};

/// Keeps every other command from writing to a path. The system releases it however the process ends.
///
/// It is a hidden file beside the path, because the file there is a new one after each write.
pub struct WriteLock {
    /// The path to write. For a symbolic link this is where it leads, so that the link is not replaced.
    target: PathBuf,
    lock_path: PathBuf,
    _file: File,
}

impl WriteLock {
    /// Refuses a path that another command has locked.
    pub fn take(path: &Path) -> Result<Self> {
        // `canonicalize` fails on a link to a file that does not exist yet, so such a link is read directly.
        let dangling = || Some(atomic::parent(path).join(path.read_link().ok()?));
        let linked = path.canonicalize().ok().filter(|_| path.is_symlink()).or_else(dangling);
        let target = linked.unwrap_or_else(|| path.into());
        let lock_path = atomic::parent(&target).join(atomic::hidden_name(&target) + ".lock");
        match lock(&lock_path) {
            Ok(_file) => Ok(Self { target, lock_path, _file }),
            Err(TryLockError::WouldBlock) => {
                refuse!("another command is writing {}; let it end first", path.display())
            }
            Err(TryLockError::Error(error)) => Err(error).context(atomic::failure(path)),
        }
    }

    /// Takes the lock, or returns `None` in a folder that cannot be written, where no command can replace the
    /// file either.
    pub fn take_if_possible(path: &Path) -> Result<Option<Self>> {
        match Self::take(path) {
            Err(error) if error.is::<BadInput>() => Err(error),
            taken => Ok(taken.ok()),
        }
    }
}

fn lock(path: &Path) -> Result<File, TryLockError> {
    fs::create_dir_all(atomic::parent(path)).map_err(TryLockError::Error)?;
    loop {
        let file = File::options().create(true).read(true).append(true).open(path);
        let file = file.map_err(TryLockError::Error)?;
        // Any other failure means that the file system has no locks, so the write goes ahead unlocked.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(TryLockError::WouldBlock);
        }
        // The last holder may have removed the file between its opening and its locking.
        let opened = file.try_clone().and_then(Handle::from_file).map_err(TryLockError::Error)?;
        if Handle::from_path(path).is_ok_and(|named| named == opened) {
            return Ok(file);
        }
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        // A lock file that stays behind is taken over by the next writer.
        let _ = fs::remove_file(&self.lock_path);
    }
}

/// A path that this command may write, as often as it likes.
pub struct Destination {
    path: PathBuf,
    lock: WriteLock,
    /// The file's length and time when it was last known to be ours. An editor heeds no lock.
    stamp: Option<(u64, SystemTime)>,
}

impl Destination {
    /// Refuses a file at `path` unless it is empty or `is_ours`. `kind` says what ours would be, as in
    /// "an earlier review".
    pub fn claim(path: &Path, kind: &str, is_ours: impl FnOnce(&Path) -> bool) -> Result<Self> {
        if path.is_dir() {
            refuse!("{} is a folder, and a file name is needed", path.display());
        }
        if path.exists() && !path.is_file() {
            refuse!("{} is a device or a pipe, and a file name is needed", path.display());
        }
        let destination = Self::under(WriteLock::take(path)?, path);
        if destination.stamp.is_some_and(|(length, _)| length > 0) && !is_ours(path) {
            refuse!(
                "{} exists and is not {kind}; move or delete it, or give another file",
                path.display()
            );
        }
        Ok(destination)
    }

    /// Takes over a file that the caller has locked, and has then found to be its own.
    pub fn under(lock: WriteLock, path: &Path) -> Self {
        Self { path: path.into(), stamp: stamp(path), lock }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn draft(&self) -> Result<Draft> {
        let draft = Draft::new(&self.lock.target)?;
        if let Ok(earlier) = self.path.metadata() {
            // A file that was private stays so. Some file systems have no permissions.
            let _ = draft.file().set_permissions(earlier.permissions());
        }
        Ok(draft)
    }

    /// Whether another program has written the file since it was last known to be ours.
    pub fn was_changed(&self) -> bool {
        stamp(&self.path).is_some_and(|now| Some(now) != self.stamp)
    }

    /// Puts `draft` in the file's place.
    pub fn commit(&mut self, draft: Draft) -> Result<()> {
        if self.was_changed() {
            refuse!("another program has changed {}, so it is left as it is", self.path.display());
        }
        draft.commit()?;
        self.stamp = stamp(&self.path);
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut draft = self.draft()?;
        draft.write(bytes)?;
        self.commit(draft)
    }
}

fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    #[test]
    fn a_file_is_locked_through_a_link_and_an_edit_meanwhile_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink(&file, &link).unwrap();
        let mut destination = Destination::claim(&link, "empty", |_| false).unwrap();
        assert!(WriteLock::take(&file).is_err());
        destination.write(b"first").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
        destination.write(b"second").unwrap();
        assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
        assert!(link.is_symlink() && fs::read(&file).unwrap() == b"second");

        fs::write(&file, "my notes").unwrap();
        assert!(destination.write(b"third").is_err());
        drop(destination);
        assert_eq!(fs::read(&file).unwrap(), b"my notes");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
