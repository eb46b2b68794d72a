//! The tables of workers, of changes and of settings at the end of a report.

use anyhow::Result;
use sparring_training::Change;

use crate::console;
use crate::history::History;
use crate::html::{self, escape, row};
use crate::workers::Workers;

pub fn workers(run: &History) -> Result<String> {
    let Some(workers) = Workers::read(&run.run)? else { return Ok(String::new()) };
    let name = escape(&run.name);
    let summary = workers.summary();
    let table = html::table(&workers.table());
    Ok(format!("<h2>Workers of {name}</h2><p>{summary}</p>{table}"))
}

pub fn changes(run: &History) -> String {
    let line = |Change { seconds, setting, from, to, trial_score }: &Change| {
        let time = console::duration(run.lineage.total_seconds(*seconds));
        let score = trial_score.map(console::percent).unwrap_or_default();
        row("td", [&*time, setting, from, to, &score])
    };
    let lines: String = run.lineage.changes.iter().map(line).collect();
    if lines.is_empty() {
        return lines;
    }
    format!(
        "<h2>Changes in {}</h2><p class=\"quiet\">The charts mark them with dashed lines.</p><table>{}{lines}</table>",
        escape(&run.name),
        row("th", ["at", "setting", "from", "to", "score on trial"])
    )
}

pub fn settings(runs: &[&History]) -> String {
    let mut keys: Vec<&str> =
        runs.iter().flat_map(|run| &run.settings).map(|(key, _)| &**key).collect();
    keys.sort_by_key(|key| (key.contains('.'), *key));
    keys.dedup();
    let mut differing = String::new();
    let mut shared = String::new();
    for key in keys {
        let values = runs.iter().map(|run| run.setting(key).unwrap_or(""));
        let values: Vec<&str> = values.collect();
        if values.iter().all(|value| *value == values[0]) {
            shared += &row("td", [key, values[0]]);
        } else {
            differing += &row("td", [key].into_iter().chain(values));
        }
    }
    if differing.is_empty() {
        return format!("<h2>Settings</h2><table>{shared}</table>");
    }
    let names = row("th", [""].into_iter().chain(runs.iter().map(|run| &*run.name)));
    format!(
        "<h2>Settings that differ</h2><table>{names}{differing}</table><h2>Shared settings</h2><table>{shared}</table>"
    )
}
