use std::path::Path;

use anyhow::Result;
use sparring_games::refuse;

use crate::{Checkpoint, RunFolder, pretrained};

/// Loads what the user calls a checkpoint: a file, a run folder's newest, or a shipped player.
pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
    let path = Path::new(source);
    if path.is_dir() {
        return RunFolder::open(path)?.newest_checkpoint(warn);
    }
    if path.exists() {
        return Checkpoint::read(path);
    }
    if let Some(game) = source.to_lowercase().strip_prefix("pretrained:") {
        return pretrained::load(game);
    }
    refuse!("there is no run folder or checkpoint file '{source}'")
}
