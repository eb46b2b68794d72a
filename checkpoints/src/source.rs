use std::path::Path;

use anyhow::Result;
use sparring_errors::refuse;

use crate::{Checkpoint, RunFolder, pretrained};

/// Loads what the user calls a checkpoint: a file, a run folder's newest, or a shipped player.
pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
    let path = Path::new(source);
    if path.is_dir() {
        return RunFolder::open(path)?.read_newest_checkpoint(warn);
    }
    if path.is_file() && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("onnx")) {
        refuse!(
            "{source} is an export, which can only play; give the checkpoint that it was made of"
        );
    }
    if path.exists() {
        return Checkpoint::read(path);
    }
    if let Some(game) = source.to_lowercase().strip_prefix("pretrained:") {
        return pretrained::shipped_player(game);
    }
    refuse!("there is no run folder or checkpoint file '{source}'")
}

/// Returns the folder `RUN` of a `source` of the form `RUN:best`, unless a path has that whole name.
pub fn run_of_best(source: &str) -> Option<&Path> {
    let (folder, word) = source.rsplit_once(':')?;
    let is_best = word.eq_ignore_ascii_case("best") && !Path::new(source).exists();
    Some(Path::new(folder)).filter(|folder| is_best && folder.is_dir())
}

/// Returns the file or the folder that a `source` names.
pub fn path_of_source(source: &str) -> &Path {
    run_of_best(source).unwrap_or(Path::new(source))
}

impl RunFolder {
    /// Returns the run that holds the checkpoint which a user calls `source`, if one does.
    pub fn of_source(source: &str) -> Result<Option<Self>> {
        let path = path_of_source(source);
        if path.is_dir() { Self::open(path).map(Some) } else { Ok(Self::of_checkpoint(path)) }
    }
}
