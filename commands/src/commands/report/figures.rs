//! Which charts a report has.

use anyhow::Result;
use sparring_arena::rating::usual_search;
use sparring_arena::stats::Elo;
use sparring_metrics::Row;

use super::chart::{self, Curve, Point};
use super::{Report, Scale};
use crate::history::{History, Rated};
use crate::html::escape;

/// The share of the time that the chart of recent strength leaves out: most of the Elo is gained in it.
const EARLY: f64 = 1.0 / 3.0;

type Figure = (&'static str, fn(&Row) -> Option<f64>);

const LEARNING: [Figure; 11] = [
    ("Puzzles solved by the bare policy", |row| row.puzzle_accuracy),
    ("Held-out move accuracy", |row| row.held_out_accuracy),
    ("Policy loss", |row| row.policy_loss),
    ("Held-out policy loss", |row| row.held_out_policy_loss),
    ("KL from the prior to the target", |row| row.policy_kl),
    ("Value loss", |row| row.value_loss),
    ("Held-out value loss", |row| row.held_out_value_loss),
    ("Policy entropy", |row| row.policy_entropy),
    ("Margin loss", |row| row.margin_loss),
    ("Move value loss", |row| row.move_value_loss),
    ("Gradient norm", |row| row.gradient_norm),
];

const SELF_PLAY: [Figure; 12] = [
    ("Game length, in plies", |row| row.game_length),
    ("First player's share of the points", |row| row.first_player_score),
    ("Share of proved positions", |row| row.proved_share),
    ("Mean margin", |row| row.mean_margin),
    ("Positions a second", |row| Some(row.positions_per_second).filter(|&rate| rate > 0.0)),
    ("Evaluations a second", |row| Some(row.evals_per_second).filter(|&rate| rate > 0.0)),
    ("Share of the time in self-play", |row| row.selfplay_time_share),
    ("Share of the time in training", |row| row.training_time_share),
    ("Share of the time that the GPU is busy", |row| row.device_busy),
    ("Share of the time that the cores are busy", |row| row.cores_busy),
    ("Workers", |row| row.workers.map(|workers| workers as f64)),
    ("Age of the workers' oldest weights, in seconds", |row| row.weights_age_seconds),
];

pub fn strength_and_learning(report: &Report<'_>) -> Result<String> {
    let strength = report.scales.iter().map(|scale| strength(report, scale));
    let (unit, seconds) = time_unit(report);
    let against = |run: &History| {
        let point = |row: &Row| {
            Some(banded(
                run.lineage.total_seconds(row.seconds) / seconds,
                row.standing().against_opponent?,
            ))
        };
        run.metrics.iter().filter_map(point).collect()
    };
    let opponent = figure("Elo against the run's opponent", "", unit, &curves(report, against))?;
    let strength = strength.collect::<Result<String>>()? + &opponent;
    let learning = by_time(report, &LEARNING)?;
    Ok(section("Strength", &strength) + &section("Learning", &learning))
}

pub fn self_play(report: &Report<'_>) -> Result<String> {
    Ok(section("Self-play", &by_time(report, &SELF_PLAY)?))
}

fn section(title: &str, figures: &str) -> String {
    if figures.is_empty() {
        String::new()
    } else {
        format!("<h2>{title}</h2><div class=\"charts\">{figures}</div>")
    }
}

fn strength(report: &Report<'_>, scale: &Scale<'_>) -> Result<String> {
    let (unit, seconds) = time_unit(report);
    let curves = |x: &dyn Fn(&Rated) -> Option<f64>, is_time: bool| -> Vec<Curve> {
        let point = |rated: &Rated| Some(banded(x(rated)?, scale.elo(rated)?));
        let curve = |&(run, _): &(usize, &Rated)| Curve {
            colour: run / report.seeds,
            points: report.runs[run].rated.iter().filter_map(point).collect(),
            marks: if is_time { changes(&report.runs[run], seconds) } else { Vec::new() },
        };
        scale.members.iter().map(curve).collect()
    };
    let (first, at) = scale.members[0];
    let ledger = &report.runs[first].ledger;
    let openings =
        ledger.scale().split_once(' ').map_or(String::new(), |(_, from)| format!(" {from}"));
    let note = &format!("0 is {}; {}{openings}; 95% intervals", scale.anchor.1, usual_search());
    let recent = curves(
        &|rated| (rated.seconds >= EARLY * at.seconds).then_some(rated.seconds / seconds),
        true,
    );
    let has_recent = recent.iter().any(|curve| curve.points.len() > 1);
    Ok([
        figure(
            "Strength (Elo) by time",
            note,
            unit,
            &curves(&|rated| Some(rated.seconds / seconds), true),
        )?,
        figure("Recent strength (Elo)", note, unit, if has_recent { &recent } else { &[] })?,
        figure(
            "Strength (Elo) by games",
            note,
            "games",
            &curves(&|rated| Some(rated.games), false),
        )?,
    ]
    .concat())
}

fn by_time(report: &Report<'_>, figures: &[Figure]) -> Result<String> {
    let (unit, seconds) = time_unit(report);
    let draw = |(title, read): &Figure| {
        let points = |run: &History| {
            let point = |row: &Row| {
                let x = run.lineage.total_seconds(row.seconds) / seconds;
                read(row).map(|y| Point { x, y, low: y, high: y })
            };
            run.metrics.iter().filter_map(point).collect()
        };
        figure(title, "", unit, &curves(report, points))
    };
    figures.iter().map(draw).collect()
}

fn curves(report: &Report<'_>, points: impl Fn(&History) -> Vec<Point>) -> Vec<Curve> {
    let (_, seconds) = time_unit(report);
    let curve = |(index, run)| Curve {
        colour: index / report.seeds,
        points: points(run),
        marks: changes(run, seconds),
    };
    report.runs.iter().enumerate().map(curve).collect()
}

/// The times at which the run's settings changed, in units of so many `seconds`.
fn changes(run: &History, seconds: f64) -> Vec<f64> {
    run.lineage
        .changes
        .iter()
        .map(|change| run.lineage.total_seconds(change.seconds) / seconds)
        .collect()
}

fn banded(x: f64, Elo { elo, low, high }: Elo) -> Point {
    Point { x, y: elo, low, high }
}

/// Returns an empty string if there is nothing to draw.
fn figure(title: &str, note: &str, x_name: &str, curves: &[Curve]) -> Result<String> {
    let note = if note.is_empty() {
        String::new()
    } else {
        format!("<br><span class=\"quiet\">{}</span>", escape(note))
    };
    let svg = chart::draw(curves, x_name)?;
    Ok(svg
        .map(|svg| format!("<figure><figcaption>{title}{note}</figcaption>{svg}</figure>"))
        .unwrap_or_default())
}

/// Returns the name of the time axis's unit, and its length in seconds.
fn time_unit(report: &Report<'_>) -> (&'static str, f64) {
    match report.runs.iter().map(|run| run.lineage.total_seconds(run.seconds)).fold(0.0, f64::max) {
        ..180.0 => ("seconds", 1.0),
        ..10_800.0 => ("minutes", 60.0),
        _ => ("hours", 3600.0),
    }
}
