use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sparring_errors::refuse;
use sparring_storage::Damaged;
use sparring_storage::atomic::{self, PARTIAL};

use crate::{Checkpoint, thinning};

const LOCK: &str = "lock";

/// Numbered files of one kind in a run.
#[derive(Clone, Copy, Debug)]
pub enum Series {
    /// Checkpoints are numbered by training step.
    Checkpoints,
    /// An empty file beside a checkpoint keeps it from being thinned away.
    Pins,
    /// The trainer's states are numbered by a count of the saves.
    States,
    /// A replay file has the number of the save that wrote it.
    Replay,
}

impl Series {
    fn naming(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Checkpoints => ("checkpoints", "step-", ".safetensors"),
            Self::Pins => ("checkpoints", "step-", ".pinned"),
            Self::States => ("state", "save-", ".state"),
            Self::Replay => ("replay", "save-", ".games"),
        }
    }
}

/// Its holder is the run's only trainer. The system releases the lock however the process ends.
pub struct RunLock {
    _file: File,
}

/// The paths of one run's files.
#[derive(Clone, Debug)]
pub struct RunFolder {
    root: PathBuf,
}

impl RunFolder {
    /// Accepts an existing run, or a new or empty folder where one can start. Nothing is written.
    pub fn for_training(root: &Path) -> Result<Self> {
        let run = Self { root: root.into() };
        if root.exists() && !root.is_dir() {
            refuse!("{} is a file; give a run's folder, or a new one", root.display());
        }
        let is_ours =
            |name: &String| name == LOCK || name == "lost+found" || name.starts_with(PARTIAL);
        if !run.exists()
            && let Some(other) = names_in(root)?.iter().find(|name| !is_ours(name))
        {
            let root = root.display();
            refuse!(
                "{root} is not a run and holds other files ({other}); give a new or empty folder"
            );
        }
        Ok(run)
    }

    pub fn open(root: &Path) -> Result<Self> {
        let run = Self { root: root.into() };
        if !run.exists() {
            refuse!("{} is not a run folder; `sparring train` makes one", root.display());
        }
        Ok(run)
    }

    /// Returns whether the folder is a run. A `config.toml` alone proves nothing: other programs have them too.
    pub fn exists(&self) -> bool {
        let has = |series| self.numbers(series).is_ok_and(|numbers| !numbers.is_empty());
        (self.config().is_file() && self.root.join(LOCK).is_file())
            || has(Series::States)
            || has(Series::Checkpoints)
    }

    /// Takes the run for training, and clears away what a killed trainer left half written.
    pub fn lock(&self) -> Result<RunLock> {
        let failure = || format!("cannot write in {}", self.root.display());
        fs::create_dir_all(&self.root).with_context(failure)?;
        let file = File::create(self.root.join(LOCK)).with_context(failure)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                refuse!(
                    "another trainer is using {}; stop it, or give another folder",
                    self.root.display()
                )
            }
            locked => locked.with_context(failure)?,
        }
        for series in [Series::Checkpoints, Series::States, Series::Replay] {
            let folder = self.root.join(series.naming().0);
            for name in names_in(&folder)?.iter().filter(|name| name.starts_with(PARTIAL)) {
                fs::remove_file(folder.join(name)).with_context(failure)?;
            }
        }
        Ok(RunLock { _file: file })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn config(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    pub fn metrics(&self) -> PathBuf {
        self.root.join("metrics.jsonl")
    }

    pub fn ratings(&self) -> PathBuf {
        self.root.join("ratings.jsonl")
    }

    /// The positions that games start from, if they came from a file.
    pub fn starts(&self) -> PathBuf {
        self.root.join("starts.fen")
    }

    /// The checkpoint that teaches this run's network, if one does.
    pub fn teacher(&self) -> PathBuf {
        self.root.join("teacher.safetensors")
    }

    /// The nested run that trains on a smaller board before this one starts. It need not exist.
    pub fn small_board(&self) -> Self {
        Self { root: self.root.join("small-board") }
    }

    /// The run among whose checkpoints `file` lies, if any.
    pub fn of_checkpoint(file: &Path) -> Option<Self> {
        let file = file.canonicalize().ok()?;
        let folder =
            file.parent().filter(|folder| folder.ends_with(Series::Checkpoints.naming().0))?;
        let run = Self { root: folder.parent()?.into() };
        run.numbers(Series::States).is_ok_and(|saves| !saves.is_empty()).then_some(run)
    }

    /// Copies into `root` what a new run takes from this one besides a network: its settings, its starts
    /// and perhaps its games. A trainer may be deleting old files meanwhile.
    pub fn copy_for_new_run(&self, root: &Path, with_games: bool) -> Result<()> {
        let mut files = vec![self.config(), self.starts(), self.root.join(LOCK)];
        for series in [Series::States].into_iter().chain(with_games.then_some(Series::Replay)) {
            files.extend(self.numbers(series)?.into_iter().map(|number| self.path(series, number)));
        }
        for file in files {
            let copy = root.join(file.strip_prefix(&self.root)?);
            match fs::create_dir_all(atomic::parent(&copy)).and_then(|()| fs::copy(&file, &copy)) {
                Err(_) if !file.exists() => {}
                copied => drop(copied.with_context(|| atomic::failure(&copy))?),
            }
        }
        Ok(())
    }

    pub fn path(&self, series: Series, number: u64) -> PathBuf {
        let (folder, prefix, suffix) = series.naming();
        self.root.join(folder).join(format!("{prefix}{number:08}{suffix}"))
    }

    /// Returns the numbers of the files in a `series`, in ascending order.
    pub fn numbers(&self, series: Series) -> Result<Vec<u64>> {
        let (folder, prefix, suffix) = series.naming();
        let number = |name: &String| name.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok();
        let mut numbers: Vec<u64> =
            names_in(&self.root.join(folder))?.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub fn remove(&self, series: Series, number: u64) -> Result<()> {
        let path = self.path(series, number);
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
    }

    pub fn set_aside(&self, path: &Path) -> Result<PathBuf> {
        set_aside(&self.root, path)
    }

    /// Pins the checkpoint of this `step`, or removes its pin.
    pub fn set_pinned(&self, step: u64, is_pinned: bool) -> Result<()> {
        let pin = self.path(Series::Pins, step);
        if is_pinned {
            atomic::write(&pin, &[])?;
        } else if pin.exists() {
            self.remove(Series::Pins, step)?;
        }
        Ok(())
    }

    /// Deletes the checkpoints that a run has too many of. Those of the `needed` steps stay. So do the pinned
    /// ones, which do not count.
    pub fn thin_checkpoints(&self, needed: &[u64]) -> Result<()> {
        let pinned = self.numbers(Series::Pins)?;
        let mut steps = self.numbers(Series::Checkpoints)?;
        steps.retain(|step| !pinned.contains(step));
        let surplus = thinning::surplus(steps, needed);
        surplus.into_iter().try_for_each(|step| self.remove(Series::Checkpoints, step))
    }

    /// Returns `None` if a live trainer has just deleted the file, or, with a warning, if it is damaged.
    pub fn read_checkpoint(
        &self,
        step: u64,
        warn: &mut dyn FnMut(String),
    ) -> Result<Option<Checkpoint>> {
        let path = self.path(Series::Checkpoints, step);
        match Checkpoint::read(&path) {
            Err(_) if !path.exists() => Ok(None),
            Err(error) if error.is::<Damaged>() => {
                warn(format!("{error}; passing over it"));
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    pub fn read_newest_checkpoint(&self, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
        for step in self.numbers(Series::Checkpoints)?.into_iter().rev() {
            if let Some(checkpoint) = self.read_checkpoint(step, warn)? {
                return Ok(checkpoint);
            }
        }
        refuse!("{} has no usable checkpoint; `sparring train` writes one", self.root.display())
    }
}

/// Moves a file to `set-aside/` in `root`, under a name that is free, and returns where it now is.
pub fn set_aside(root: &Path, path: &Path) -> Result<PathBuf> {
    let folder = root.join("set-aside");
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut target = folder.join(&*name);
    for copy in 2.. {
        if !target.exists() {
            break;
        }
        target = folder.join(format!("{name}.{copy}"));
    }
    let moved = fs::create_dir_all(&folder).and_then(|()| fs::rename(path, &target));
    moved.with_context(|| format!("cannot set aside {}", path.display()))?;
    Ok(target)
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let name =
        |entry: std::io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    match fs::read_dir(folder).and_then(|entries| entries.map(name).collect()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        names => names.with_context(|| format!("cannot list {}", folder.display())),
    }
}
