//! The folder in which a distillation keeps its labels and its student.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sparring_errors::refuse;
use sparring_games::random;
use sparring_storage::{WriteLock, atomic};

use crate::labels::{Labels, Shard};
use crate::{Cost, History, Student, Variant};

const STUDENT: &str = "student";
const LABELS: &str = "labels";

pub struct Folder {
    path: PathBuf,
    pub(crate) variant: Variant,
    _lock: WriteLock,
}

impl Folder {
    /// Opens a folder for the labels of the network whose fingerprint is `teacher`, and returns it with its
    /// student. In a new folder, that is `first`, or else an untrained one.
    pub fn open(
        path: &Path,
        variant: Variant,
        teacher: u32,
        first: Option<Student>,
    ) -> Result<(Self, Student)> {
        let shown = path.display();
        if path.is_file() {
            refuse!("{shown} is a file, and the labels need a folder");
        }
        let file = path.join(STUDENT);
        if !file.exists()
            && let Some(name) = entries(path)?.first().and_then(|entry| entry.file_name())
        {
            let name = name.display();
            refuse!("{shown} holds {name}, which no export wrote; give a new or empty folder");
        }
        let folder = Self { path: path.into(), variant, _lock: WriteLock::take(&file)? };
        if !file.exists() {
            let mut student = first.unwrap_or_else(|| Student::new(variant));
            let inherited = student.history.all_labels();
            let samples = student.history.samples;
            student.history = History { teacher, inherited, samples, ..History::default() };
            folder.save(&student)?;
            return Ok((folder, student));
        }
        let student = Student::read(&file)?;
        if student.variant != variant {
            refuse!("{shown} holds labels of {}; give another folder", student.variant.game());
        }
        if student.history.teacher != teacher {
            refuse!(
                "{shown} holds the labels of another checkpoint; name that one, or give a new folder and \
                 --from {shown}"
            );
        }
        folder.remove_drafts()?;
        Ok((folder, student))
    }

    /// Reads the student of the folder at `path`, which may be in use.
    pub fn student_in(path: &Path) -> Result<Student> {
        let file = path.join(STUDENT);
        if !file.is_file() {
            refuse!("{} holds no student; give the --dir of an earlier export", path.display());
        }
        Student::read(&file)
    }

    pub(crate) fn save(&self, student: &Student) -> Result<()> {
        atomic::write(&self.path.join(STUDENT), &student.to_bytes()?)
    }

    pub(crate) fn add_shard(&self, cost: Cost, held_out: &Labels, training: &Labels) -> Result<()> {
        let name = format!("{:016x}.{LABELS}", random::fresh_seed());
        Shard::write(&self.path.join(LABELS).join(name), cost, held_out, training)
    }

    /// Returns the files of labels. Their names are random, and so is their order.
    pub(crate) fn shards(&self) -> Result<Vec<PathBuf>> {
        let mut shards = entries(&self.path.join(LABELS))?;
        shards.retain(|path| path.extension().is_some_and(|extension| extension == LABELS));
        Ok(shards)
    }

    /// Adds up the labels that the folder holds.
    pub fn cost(&self) -> Result<Cost> {
        let add = |sum, path: &PathBuf| Ok(sum + Shard::open(path)?.cost);
        self.shards()?.iter().try_fold(Cost::default(), add)
    }

    /// No shard's name is written twice, so no later write would remove what a killed one left.
    fn remove_drafts(&self) -> Result<()> {
        for entry in fs::read_dir(self.path.join(LABELS)).into_iter().flatten() {
            let path = entry?.path();
            if is_draft(&path) {
                fs::remove_file(&path).with_context(|| atomic::failure(&path))?;
            }
        }
        Ok(())
    }
}

fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(atomic::PARTIAL))
}

/// Lists a folder in order, without drafts and locks. One that does not exist is empty.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>();
    let mut paths = list().with_context(|| format!("cannot read {}", folder.display()))?;
    paths.retain(|path| !is_draft(path));
    paths.sort();
    Ok(paths)
}
