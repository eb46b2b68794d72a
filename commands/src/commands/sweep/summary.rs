//! A sweep's table and report.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use sparring_arena::stats::Elo;
use sparring_checkpoints::Series;
use sparring_errors::refuse;
use sparring_storage::atomic;
use sparring_training::Machine;

use super::intervals::{half_width, mean, widened};
use crate::commands::puzzles;
use crate::commands::report::{self, Report, Scale};
use crate::console::{self, Output};
use crate::history::History;
use crate::{Catalog, html};

const PUZZLE_SIMULATIONS: [u32; 2] = [0, 200];

/// `runs` has the seeds of the first of `names`, then those of the next.
pub fn write(
    catalog: &dyn Catalog,
    page: &mut html::Page,
    names: &[String],
    runs: &[PathBuf],
    puzzles: Option<&Path>,
    machine: &Machine,
) -> Result<Output> {
    let mut histories: Vec<_> = runs.iter().map(|run| History::read(run)).collect::<Result<_>>()?;
    for (history, run) in histories.iter_mut().zip(runs) {
        history.name = run.file_name().unwrap_or_default().to_string_lossy().into();
    }
    let seeds = runs.len() / names.len();
    let scales = &Scale::of(&histories, None)?;
    let Some(scale) = scales.first().filter(|scale| scale.members.len() == runs.len()) else {
        refuse!(
            "the runs in {} cannot be put on one scale; give a longer --time",
            atomic::parent(page.path()).display()
        );
    };
    let by_setting =
        |values: Vec<f64>| -> Vec<Vec<f64>> { values.chunks(seeds).map(Vec::from).collect() };
    let positions =
        by_setting(histories.iter().map(|run| run.description.positions as f64).collect());
    let elos = elos(scale, seeds);

    let mut rows = vec![["setting", "positions", "Elo (95%)"].map(String::from).to_vec()];
    let mut listed = Vec::new();
    for (at, name) in names.iter().enumerate() {
        let elo = elos[at];
        let positions = mean(&positions[at]);
        rows.push(vec![
            name.clone(),
            format!("{positions:.0}"),
            if at == 0 { "0".into() } else { elo.to_string() },
        ]);
        let own: Vec<_> =
            runs[at * seeds..][..seeds].iter().map(|run| run.to_string_lossy()).collect();
        let rest = json!({ "positions": positions, "runs": own, "puzzles": [] });
        listed.push(console::joined(console::joined(json!({ "name": name }), json!(elo)), rest));
    }
    for (file, simulations) in
        puzzles.iter().flat_map(|file| PUZZLE_SIMULATIONS.map(|count| (file, count)))
    {
        let score = |&(run, checkpoint): &(usize, &crate::history::Rated)| {
            let path = histories[run].run.path(Series::Checkpoints, checkpoint.step);
            puzzles::score(catalog, &super::player(&path, Some(simulations)), file, None, machine)
        };
        let scores = by_setting(scale.members.iter().map(score).collect::<Result<_>>()?);
        rows[0].push(format!("puzzles at sims={simulations}"));
        for (at, accuracy) in scores.iter().map(|scores| mean(scores)).enumerate() {
            let half_width = half_width(&scores);
            let shown = half_width
                .map(|half_width| format!(" ± {:.1}", 100.0 * half_width))
                .unwrap_or_default();
            rows[at + 1].push(console::percent(accuracy) + &shown);
            let [low, high] = [-1.0, 1.0].map(|sign| {
                half_width.map(|half_width| (accuracy + sign * half_width).clamp(0.0, 1.0))
            });
            let entry = json!({ "sims": simulations, "accuracy": accuracy, "accuracy_low": low, "accuracy_high": high });
            listed[at]["puzzles"]
                .as_array_mut()
                .into_iter()
                .for_each(|list| list.push(entry.clone()));
        }
    }

    let time = console::duration(scale.members[0].1.seconds);
    let game = &histories[0].description.game;
    let note = match seeds {
        1 => format!(
            "{game}, {time} a run. With one seed, an interval leaves out how much runs differ by chance."
        ),
        _ => format!(
            "{game}, {seeds} seeds of {time} each. An interval covers the spread between seeds."
        ),
    };
    let key = |(at, name): (usize, &String)| {
        format!("<span class=\"key\" {}>{}</span> ", report::border(at), html::escape(name))
    };
    let top = format!(
        "<h1>Sweep</h1>{}<p class=\"quiet\">{}</p><p>{}</p>",
        html::table(&rows),
        html::escape(&note),
        names.iter().enumerate().map(key).collect::<String>()
    );
    Report { runs: &histories, seeds, scales }.write(catalog, page, &top)?;
    let out = page.path();
    Ok(Output::new(
        format!("{}{note}\nWrote {}", console::table(&rows, false), out.display()),
        json!({ "settings": listed, "seeds": seeds, "report": out.to_string_lossy() }),
    ))
}

/// Returns each setting's Elo against the first.
fn elos(scale: &Scale<'_>, seeds: usize) -> Vec<Elo> {
    let identities: Vec<&str> = scale.members.iter().map(|(_, rated)| &*rated.identity).collect();
    let ratings: Vec<_> =
        scale.members.iter().filter_map(|(_, rated)| Some(scale.elo(rated)?.elo)).collect();
    let half_width = half_width(&ratings.chunks(seeds).map(Vec::from).collect::<Vec<_>>());
    let against_first = |(at, own): (usize, &[&str])| {
        let by_games =
            scale.ratings.difference_of_means(own, &identities[..seeds]).filter(|_| at > 0);
        by_games
            .map_or(Elo { elo: 0.0, low: 0.0, high: 0.0 }, |by_games| widened(by_games, half_width))
    };
    identities.chunks(seeds).enumerate().map(against_first).collect()
}
