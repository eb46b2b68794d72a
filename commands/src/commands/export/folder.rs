use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sparring_errors::refuse;
use sparring_storage::atomic::{self, Scratch};
use sparring_storage::{Seal, WriteLock};

use crate::console;

const MANIFEST: &str = "sparring-export.json";
/// Version 2 adds the checksums.
const VERSION: u32 = 2;
const SEAL: Seal = Seal { marker: "\"crc32\": \"" };

/// An export folder that is built beside its place and then moved there whole.
pub struct Folder {
    target: PathBuf,
    /// Holds the new folder, and the old one while they change places.
    scratch: Scratch,
    files: Vec<String>,
    _lock: WriteLock,
}

impl Folder {
    /// Refuses a target that holds anything but the unchanged files of an earlier export.
    pub fn prepare(target: &Path) -> Result<Self> {
        if target.is_file() {
            refuse!(
                "{} is a file, and this export is a folder; give another --out",
                target.display()
            );
        }
        check_holds_an_export(target)?;
        let target = target.canonicalize().unwrap_or_else(|_| target.into());
        let _lock = WriteLock::take(&target)?;
        let scratch = Scratch::new(&target)?;
        fs::create_dir(scratch.path().join("new"))
            .with_context(|| format!("cannot write {}", target.display()))?;
        Ok(Self { target, scratch, files: Vec::new(), _lock })
    }

    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        atomic::write(&self.place(name), bytes)
    }

    /// Returns the copy's path in the scratch folder.
    pub fn copy(&mut self, program: &Path, name: &str) -> Result<PathBuf> {
        let place = self.place(name);
        fs::copy(program, &place).with_context(|| {
            format!("cannot copy {} into {}", program.display(), self.target.display())
        })?;
        Ok(place)
    }

    fn place(&mut self, name: &str) -> PathBuf {
        self.files.push(name.into());
        self.scratch.path().join("new").join(name)
    }

    pub fn commit(mut self, description: Value) -> Result<()> {
        let [new, old] = ["new", "old"].map(|name| self.scratch.path().join(name));
        let checksums = self.files.iter().map(|name| (name, checksum(&new.join(name))));
        let checksums: Value = checksums.collect();
        let place = self.place(MANIFEST);
        let contents = json!({
            "version": VERSION, "files": self.files, "checksums": checksums, "crc32": Seal::BLANK,
        });
        let manifest = console::joined(contents, description);
        atomic::write(&place, &SEAL.applied_to(format!("{manifest:#}\n")))?;
        // Building the new folder may have taken minutes.
        check_holds_an_export(&self.target)?;
        let swap = || {
            if self.target.exists() {
                fs::rename(&self.target, &old)?;
            }
            fs::rename(&new, &self.target).inspect_err(|_| drop(fs::rename(&old, &self.target)))
        };
        swap().with_context(|| format!("cannot write {}", self.target.display()))
    }
}

fn checksum(file: &Path) -> Option<u32> {
    fs::read(file).ok().map(|bytes| crc32fast::hash(&bytes))
}

fn check_holds_an_export(target: &Path) -> Result<()> {
    let manifest = fs::read(target.join(MANIFEST)).unwrap_or_default();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let is_sealed = SEAL.is_intact(&target.join(MANIFEST));
    for entry in fs::read_dir(target).into_iter().flatten() {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let folder = target.display();
        if !manifest["files"].as_array().is_some_and(|ours| ours.contains(&json!(name))) {
            refuse!("{folder} holds {name}, which no export wrote; give a new or empty folder");
        }
        if !is_sealed {
            refuse!(
                "nothing shows that the export in {folder} is unchanged; give another folder, or delete this one"
            );
        }
        if name != MANIFEST && manifest["checksums"][&name] != json!(checksum(&target.join(&name)))
        {
            refuse!(
                "{name} in {folder} was changed after its export; give another folder, or delete that file"
            );
        }
    }
    Ok(())
}
