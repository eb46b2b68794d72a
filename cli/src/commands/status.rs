use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use sparring_checkpoints::checkpoint::Checkpoint;
use sparring_checkpoints::{Description, RunFolder, Series};
use sparring_training::metrics::{self, Metrics};

use crate::console::{self, Output};
use crate::workers::Workers;

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's folder
    run: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Output> {
    describe(&RunFolder::open(&arguments.run)?)
}

/// The run as of its last save.
pub fn describe(run: &RunFolder) -> Result<Output> {
    let Checkpoint { description, weights, .. } = run.read_newest_checkpoint(&mut console::warn)?;
    let Description { game, step, games, positions } = description;
    let checkpoint = run.path(Series::Checkpoints, step);
    let latest =
        metrics::read(run)?.into_iter().rfind(|line| line.steps <= step).unwrap_or_default();
    let Metrics { seconds, elo, elo_low, elo_high, held_out_accuracy, .. } = latest;
    let mut rows = vec![
        ("game", game.clone()),
        ("network", weights.architecture.to_string()),
        ("trained for", console::duration(seconds)),
        ("games", games.to_string()),
        ("positions", positions.to_string()),
        ("steps", step.to_string()),
    ];
    rows.extend(latest.rating().map(|elo| ("Elo over random", elo.to_string())));
    rows.extend(held_out_accuracy.map(|accuracy| ("held-out moves", console::percent(accuracy))));
    let workers = Workers::read(run)?;
    rows.extend(workers.as_ref().map(|workers| ("workers", workers.summary())));
    rows.push(("checkpoint", checkpoint.display().to_string()));
    let rows: Vec<_> = rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect();
    let json = json!({
        "game": game, "games": games, "positions": positions, "steps": step,
        "checkpoint": checkpoint.to_string_lossy(), "seconds": seconds,
        "elo": elo, "elo_low": elo_low, "elo_high": elo_high, "held_out_accuracy": held_out_accuracy,
    });
    let mut output = Output::new(console::table(&rows, true), json);
    if let Some(workers) = workers {
        output.text += &format!("\n{}", console::table(&workers.table(), false));
        output.json = console::joined(output.json, workers.to_json());
    }
    Ok(output)
}
