//! What the runs of a sweep start from. The sweep holds its own copy, since the original may train on.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use sparring_checkpoints::{Checkpoint, RunFolder, Series};
use sparring_errors::refuse;
use sparring_storage::atomic::Scratch;
use sparring_training::Parent;

use crate::console;

const FOLDER: &str = "parent";
const NETWORK: &str = "network.safetensors";

pub fn is_held(sweep: &Path) -> bool {
    sweep.join(FOLDER).exists()
}

/// The copy of `source` in the folder of the `sweep`.
pub fn held(sweep: &Path, source: &str) -> Result<Parent> {
    let folder = sweep.join(FOLDER);
    let checkpoint = Checkpoint::read(&folder.join(NETWORK))?;
    let name = format!("{source} at step {}", checkpoint.description.step);
    let run = RunFolder::open(&folder).ok();
    // Every run of the sweep inherits the same time, so it is left out.
    Ok(Parent { checkpoint, name, run, gives_games: true, seconds: 0.0 })
}

/// Copies `parent` into the folder of the `sweep`.
pub fn hold(sweep: &Path, parent: &Parent) -> Result<()> {
    let target = sweep.join(FOLDER);
    let scratch = Scratch::new(&target)?;
    let copy = scratch.path().join(FOLDER);
    parent.checkpoint.write(&copy.join(NETWORK))?;
    if let Some(run) = &parent.run {
        run.copy_for_new_run(&copy, parent.gives_games)?;
    }
    if let Some(earlier) = first_checkpoint(sweep)? {
        let own = &parent.checkpoint;
        if earlier.age != own.age && earlier.weights != own.weights {
            refuse!(
                "the runs in {} started from another network than {}; give another --dir",
                sweep.display(),
                parent.name
            );
        }
        // Those runs are from before sweeps held a copy, and did not keep their parent's settings.
        let _ = fs::remove_dir_all(copy.join("state"));
    }
    fs::rename(&copy, &target).with_context(|| format!("cannot write {}", target.display()))
}

/// The network with which any run in the folder of the `sweep` began.
fn first_checkpoint(sweep: &Path) -> Result<Option<Checkpoint>> {
    let entries =
        fs::read_dir(sweep).with_context(|| format!("cannot list {}", sweep.display()))?;
    for run in entries.flatten().flat_map(|entry| RunFolder::open(&entry.path())) {
        if run.numbers(Series::Checkpoints)?.first() == Some(&0) {
            return run.read_checkpoint(0, &mut console::warn);
        }
    }
    Ok(None)
}
