use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sparring_checkpoints::atomic::{self, Scratch};
use sparring_games::refuse;

use crate::console;

const MANIFEST: &str = "sparring-export.json";
const VERSION: u32 = 1;

/// An export folder that is built beside its place and then moved there whole.
pub struct Folder {
    target: PathBuf,
    /// Holds the new folder, and the old one while they change places.
    scratch: Scratch,
    files: Vec<String>,
}

impl Folder {
    /// Refuses a target that holds anything which an earlier export did not put there.
    pub fn prepare(target: &Path) -> Result<Self> {
        if target.is_file() {
            refuse!(
                "{} is a file, and this export is a folder; give another --out",
                target.display()
            );
        }
        let manifest = fs::read(target.join(MANIFEST)).unwrap_or_default();
        let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
        for entry in fs::read_dir(target).into_iter().flatten() {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if !manifest["files"].as_array().is_some_and(|ours| ours.contains(&json!(name))) {
                refuse!(
                    "{} holds {name}, which no export wrote; give a new or empty folder",
                    target.display()
                );
            }
        }
        let target = target.canonicalize().unwrap_or_else(|_| target.into());
        let scratch = Scratch::new(&target)?;
        fs::create_dir(scratch.path().join("new"))
            .with_context(|| format!("cannot write {}", target.display()))?;
        Ok(Self { target, scratch, files: Vec::new() })
    }

    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        atomic::write(&self.place(name), bytes)
    }

    /// Returns where the copy is for now.
    pub fn copy(&mut self, program: &Path, name: &str) -> Result<PathBuf> {
        let place = self.place(name);
        let copied = fs::copy(program, &place)
            .and_then(|_| fs::set_permissions(&place, Permissions::from_mode(0o755)));
        copied.with_context(|| {
            format!("cannot copy {} into {}", program.display(), self.target.display())
        })?;
        Ok(place)
    }

    fn place(&mut self, name: &str) -> PathBuf {
        self.files.push(name.into());
        self.scratch.path().join("new").join(name)
    }

    pub fn commit(mut self, description: Value) -> Result<()> {
        let place = self.place(MANIFEST);
        let manifest =
            console::joined(json!({ "version": VERSION, "files": self.files }), description);
        atomic::write(&place, format!("{manifest:#}\n").as_bytes())?;
        let [new, old] = ["new", "old"].map(|name| self.scratch.path().join(name));
        let swap = || {
            if self.target.exists() {
                fs::rename(&self.target, &old)?;
            }
            fs::rename(&new, &self.target).inspect_err(|_| drop(fs::rename(&old, &self.target)))
        };
        swap().with_context(|| format!("cannot write {}", self.target.display()))
    }
}
