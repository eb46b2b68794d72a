use std::path::Path;

use anyhow::Result;
use sparring_games::refuse;

use crate::{Checkpoint, RunFolder};

/// Loads what the user calls a checkpoint: a file, or a run folder's newest.
pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
    let path = Path::new(source);
    if path.is_dir() {
        return RunFolder::open(path)?.newest_checkpoint(warn);
    }
    if path.exists() {
        return Checkpoint::read(path);
    }
    if let Some(game) = source.strip_prefix("pretrained:") {
        refuse!("this release ships no trained players; make one with `sparring train {game}`");
    }
    refuse!("there is no run folder or checkpoint file '{source}'")
}
