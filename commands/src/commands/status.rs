use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use sparring_arena::rating::Standing;
use sparring_checkpoints::{Description, Series};
use sparring_metrics::{Phase, Row};

use crate::advice;
use crate::busy::Busy;
use crate::console::{self, Output};
use crate::history::History;
use crate::workers::Workers;

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's folder
    run: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Output> {
    describe(&arguments.run)
}

/// Describes the phase and its progress, or returns `None` once the run is at self-play.
pub fn describe_phase(row: &Row) -> Option<String> {
    let counts =
        row.imported_games.zip(row.imported_positions).filter(|_| row.phase == Phase::Imported);
    let counts =
        counts.map(|(games, positions)| format!(" ({games} games, {positions} positions)"));
    Some(format!(
        "{}: {:.0}%{}",
        row.phase,
        100.0 * row.phase_progress?,
        counts.unwrap_or_default()
    ))
}

/// What is known of the run's strength, as names and values.
pub fn describe_strength(row: &Row) -> Vec<(&'static str, String)> {
    let trend = row.standing().trend.map(|(trend, gain)| format!("{trend}, {gain} Elo lately"));
    let figures = [
        ("strength", trend),
        ("Elo over random", row.elo.map(|elo| format!("{elo:+.0}"))),
        ("Elo over the opponent", row.standing().against_opponent.map(|elo| elo.to_string())),
        ("puzzles", row.puzzle_accuracy.map(console::percent)),
        ("held-out moves", row.held_out_accuracy.map(console::percent)),
    ];
    figures.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// The counts as of the run's last save, its strength by all of its rating games, and its phase as of its
/// last row of metrics.
pub fn describe(folder: &Path) -> Result<Output> {
    let history = History::read(folder)?;
    let History { run, seconds, architecture, lineage, .. } = &history;
    let Description { game, step, games, positions } = &history.description;
    let checkpoint = run.path(Series::Checkpoints, *step);
    let mut latest = history.metrics.last().cloned().unwrap_or_default();
    let standing = Standing {
        elo: history.elo_over("random"),
        trend: history.trend.map(|trend| (trend.direction, trend.gain)),
        against_opponent: history.against_opponent(),
        ..latest.standing()
    };
    latest.set_standing(standing);
    let Row { elo, elo_low, elo_high, held_out_accuracy, .. } = latest;
    let mut rows = vec![
        ("game", game.clone()),
        ("network", architecture.to_string()),
        ("trained for", console::duration(*seconds)),
        ("games", games.to_string()),
        ("positions", positions.to_string()),
        ("steps", step.to_string()),
    ];
    rows.extend(history.describe_parent().map(|parent| ("started from", parent)));
    rows.extend(describe_phase(&latest).map(|phase| ("phase", phase)));
    rows.extend(describe_strength(&latest));
    let advice = advice::of(&history);
    rows.extend(advice.clone().map(|advice| ("advice", advice)));
    let busy = Busy::lately(&history.metrics);
    rows.extend(busy.describe().map(|busy| ("busy", busy)));
    let workers = Workers::read(run)?;
    rows.extend(workers.as_ref().map(|workers| ("workers", workers.summary())));
    rows.push(("checkpoint", checkpoint.display().to_string()));
    let pinned = run.numbers(Series::Pins)?;
    let steps: Vec<_> = pinned.iter().map(u64::to_string).collect();
    rows.extend((!steps.is_empty()).then(|| ("pinned steps", steps.join(", "))));
    let rows: Vec<_> = rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect();
    let json = json!({
        "game": game, "games": games, "positions": positions, "steps": step,
        "checkpoint": checkpoint.to_string_lossy(), "seconds": seconds, "parent": lineage.parent,
        "inherited_seconds": lineage.inherited_seconds, "changes": lineage.changes,
        "pinned": pinned, "advice": advice,
        "elo": elo, "elo_low": elo_low, "elo_high": elo_high, "held_out_accuracy": held_out_accuracy,
        "phase": latest.phase, "phase_progress": latest.phase_progress,
        "imported_games": latest.imported_games, "imported_positions": latest.imported_positions,
        "trend": latest.trend, "gain": standing.trend.map(|(_, gain)| gain),
        "opponent": standing.against_opponent,
        "puzzle_accuracy": latest.puzzle_accuracy,
        "device_busy": busy.device, "cores_busy": busy.cores,
    });
    let mut output = Output::new(console::table(&rows, true), json);
    if let Some(workers) = workers {
        output.text += &format!("\n{}", console::table(&workers.table(), false));
        output.json = console::joined(output.json, workers.to_json());
    }
    Ok(output)
}
