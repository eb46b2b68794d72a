use std::path::Path;

use anyhow::Result;
use sparring_games::{GameSpec, refuse};

use crate::{Checkpoint, RunFolder};

/// The shipped players, by game. They are part of the binary, so an installed one has them too.
const PRETRAINED: &[(&str, &[u8])] = &[];

/// Loads what the user calls a checkpoint: a file, a run folder's newest, or `pretrained:GAME`.
pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
    let path = Path::new(source);
    if let Some(game) = source.strip_prefix("pretrained:") {
        let wanted = game.parse::<GameSpec>()?.short_name();
        let Some((_, bytes)) = PRETRAINED.iter().find(|(name, _)| *name == wanted) else {
            let shipped: Vec<_> = PRETRAINED.iter().map(|(name, _)| *name).collect();
            refuse!("no player is shipped for {wanted}; there are: {}", shipped.join(", "));
        };
        return Checkpoint::parse(bytes, path);
    }
    if path.is_dir() {
        return RunFolder::open(path)?.newest_checkpoint(warn);
    }
    if !path.exists() {
        refuse!("there is no run folder or checkpoint file '{source}'");
    }
    Checkpoint::read(path)
}
