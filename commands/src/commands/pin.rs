use anyhow::Result;
use serde_json::json;
use sparring_arena::load_checkpoint;
use sparring_checkpoints::{RunFolder, Series};
use sparring_errors::refuse;

use crate::console::{self, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder (its newest), RUN:best, or a file in RUN/checkpoints
    checkpoint: String,
    /// Let the run delete it again
    #[arg(long)]
    remove: bool,
}

pub fn run(Arguments { checkpoint: source, remove }: &Arguments) -> Result<Output> {
    let checkpoint = load_checkpoint(source, &mut console::warn)?;
    let Some(run) = RunFolder::of_source(source)? else {
        refuse!("{source} is in no run, so nothing will delete it");
    };
    let step = checkpoint.description.step;
    run.set_pinned(step, !remove)?;
    let path = run.path(Series::Checkpoints, step);
    let text = format!("{} is {}pinned.", path.display(), if *remove { "not " } else { "" });
    let pinned = run.numbers(Series::Pins)?;
    Ok(Output::new(text, json!({ "checkpoint": path.to_string_lossy(), "pinned": pinned })))
}
