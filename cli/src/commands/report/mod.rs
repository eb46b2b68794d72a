mod chart;
mod history;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use sparring_arena::rating;
use sparring_checkpoints::{Description, atomic};
use sparring_games::refuse;
use sparring_training::metrics::Metrics;

use self::chart::Point;
use self::history::{History, Rated};
use crate::console::{self, Output};

const HEAD: &str =
    "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><title>Sparring report</title>";

type Figure = fn(&Metrics) -> Option<f64>;
const FIGURES: [(&str, Figure); 11] = [
    ("Policy loss", |line| line.policy_loss),
    ("Value loss", |line| line.value_loss),
    ("Margin loss", |line| line.margin_loss),
    ("Move value loss", |line| line.move_value_loss),
    ("Positions a second", |line| Some(line.positions_per_second)),
    ("Evaluations a second", |line| Some(line.evals_per_second).filter(|&rate| rate > 0.0)),
    ("Game length, in plies", |line| line.game_length),
    ("First player's share of the points", |line| line.first_player_score),
    ("Mean margin", |line| line.mean_margin),
    ("Workers", |line| line.workers.map(|workers| workers as f64)),
    ("Age of the workers' oldest weights, in seconds", |line| line.weights_age_seconds),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Several runs are drawn over each other
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// [default: report.html in the first run]
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<Output> {
    let runs: Vec<_> =
        arguments.runs.iter().map(|run| History::read(run)).collect::<Result<_>>()?;
    let out = arguments.out.clone().unwrap_or_else(|| arguments.runs[0].join("report.html"));
    let is_page = out
        .extension()
        .is_some_and(|ending| ["html", "htm"].iter().any(|e| ending.eq_ignore_ascii_case(e)));
    if !is_page
        && std::fs::read(&out).is_ok_and(|old| !old.is_empty() && !old.starts_with(HEAD.as_bytes()))
    {
        refuse!("{} exists and is not a report; give another --out", out.display());
    }
    atomic::write(&out, page(&runs)?.as_bytes())?;
    let trends: String =
        runs.iter().map(|run| format!("{}: {}\n", run.name, run.trend())).collect();
    let listed = runs
        .iter()
        .map(|run| json!({ "run": run.name, "rising": run.is_rising(), "trend": run.trend() }));
    let json = json!({ "out": out.to_string_lossy(), "runs": listed.collect::<Vec<_>>() });
    Ok(Output::new(format!("{trends}Wrote {}", out.display()), json))
}

fn page(runs: &[History]) -> Result<String> {
    let cards: String = runs.iter().enumerate().map(card).collect();
    Ok(format!(
        "{HEAD}<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <link rel=\"icon\" href=\"data:,\"><style>{}</style><main><h1>Training report</h1>{cards}\
         <div class=\"charts\">{}</div><p class=\"quiet\">Elo is measured at {} simulations a move, with a \
         random mover at 0. The band is the 95% interval against that anchor; the difference between two \
         checkpoints is known more closely.</p>{}{}</main></html>\n",
        include_str!("style.css"),
        charts(runs)?,
        rating::SIMULATIONS,
        runs.iter().flat_map(workers).collect::<String>(),
        settings(runs)
    ))
}

fn card((index, run): (usize, &History)) -> String {
    let Description { game, step, games, positions } = &run.description;
    let (time, colour) = (console::duration(run.seconds()), chart::colour(index));
    format!(
        "<section class=\"run\" style=\"border-color: rgb{colour:?}\"><p><b>{}</b> <span class=\"quiet\">{} · \
         {time} · {games} games · {positions} positions · {step} steps</span></p><p>{}</p></section>",
        escape(&run.name),
        escape(game),
        escape(&run.trend())
    )
}

fn charts(runs: &[History]) -> Result<String> {
    let (unit, seconds_per_unit) = match runs.iter().map(History::seconds).fold(0.0, f64::max) {
        ..180.0 => ("seconds", 1.0),
        ..10_800.0 => ("minutes", 60.0),
        _ => ("hours", 3600.0),
    };
    let mut html = String::new();
    let mut add =
        |title: &str, x_name: &str, curve: &dyn Fn(&History) -> Vec<Point>| -> Result<()> {
            let svg = chart::draw(&runs.iter().map(curve).collect::<Vec<_>>(), x_name)?;
            html.extend(
                svg.map(|svg| format!("<figure><figcaption>{title}</figcaption>{svg}</figure>")),
            );
            Ok(())
        };
    let strength = |run: &History, x: &dyn Fn(&Rated) -> f64| {
        run.strength
            .iter()
            .map(|at| Point { x: x(at), y: at.elo.elo, low: at.elo.low, high: at.elo.high })
            .collect()
    };
    add("Strength (Elo) by time", unit, &|run| {
        strength(run, &|rated| rated.seconds / seconds_per_unit)
    })?;
    add("Strength (Elo) by games", "games", &|run| strength(run, &|rated| rated.games))?;
    for (title, figure) in FIGURES {
        let point = |line: &Metrics| {
            figure(line).map(|y| Point { x: line.seconds / seconds_per_unit, y, low: y, high: y })
        };
        add(title, unit, &|run| run.metrics.iter().filter_map(point).collect())?;
    }
    Ok(html)
}

fn workers(run: &History) -> Option<String> {
    let workers = run.workers.as_ref()?;
    let rows =
        workers.table().into_iter().enumerate().map(|(index, cells)| {
            row(if index == 0 { "th" } else { "td" }, &cells[0], &cells[1..])
        });
    let (name, summary, rows) = (escape(&run.name), workers.summary(), rows.collect::<String>());
    Some(format!("<h2>Workers of {name}</h2><p>{summary}</p><table>{rows}</table>"))
}

fn settings(runs: &[History]) -> String {
    let mut keys: Vec<&str> =
        runs.iter().flat_map(|run| &run.settings).map(|(key, _)| &**key).collect();
    keys.sort_by_key(|key| (key.contains('.'), *key));
    keys.dedup();
    let (mut differing, mut shared) = (String::new(), String::new());
    for key in keys {
        let values = runs.iter().map(|run| {
            run.settings.iter().find(|entry| entry.0 == key).map_or("", |entry| &entry.1)
        });
        let values: Vec<&str> = values.collect();
        if values.iter().all(|value| *value == values[0]) {
            shared += &row("td", key, &values[..1]);
        } else {
            differing += &row("td", key, &values);
        }
    }
    if differing.is_empty() {
        return format!("<h2>Settings</h2><table>{shared}</table>");
    }
    let names = row("th", "", &runs.iter().map(|run| &*run.name).collect::<Vec<_>>());
    format!(
        "<h2>Settings that differ</h2><table>{names}{differing}</table><h2>Shared settings</h2><table>{shared}</table>"
    )
}

fn row(tag: &str, first: &str, others: &[impl AsRef<str>]) -> String {
    let cells = [first].into_iter().chain(others.iter().map(AsRef::as_ref));
    let cells: String = cells.map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect();
    format!("<tr>{cells}</tr>")
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
