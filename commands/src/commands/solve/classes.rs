//! `solve` for boards in the notation of combinatorial game theory: their outcome classes and values.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::HumanCount;
use serde_json::{Value, json};
use sparring_games::{BoardValue, Side};
use sparring_solver::LongSearch;

use super::boards::{Boards, Named};
use super::certificate::Certificate;
use super::progress::Progress;
use super::{Arguments, warn_of_unchecked_results};
use crate::console::{self, Output};
use crate::signals;

const SIDES: [Side; 2] = [Side::White, Side::Black];
/// In a table, a board that has taken this long is reported at once.
const SLOW: Duration = Duration::from_secs(5);
/// A table shows no longer value than this, though its JSON does.
const WIDEST_VALUE: usize = 60;

struct Solved<'a> {
    named: &'a Named,
    /// Whether X and whether O wins by moving first.
    wins: [Option<bool>; 2],
    value: Option<BoardValue>,
    nodes: u64,
    time: Duration,
}

impl Boards {
    /// All the boards share one table, and so one folder.
    pub fn solve(&self, arguments: &Arguments) -> Result<Output> {
        let threads = arguments.machine.resolve()?.threads;
        let only = self.list.first().filter(|_| !self.is_table).map(|named| named.board.clone());
        let certificate = arguments
            .certificate
            .as_deref()
            .map(|path| Certificate::claim(path, only))
            .transpose()?;
        let stop = signals::watch_for(arguments.time)?;
        let progress = Progress::new();
        let watch = progress.watch(&stop);
        let mut search = LongSearch::new(&self.rules, &arguments.options(threads), &watch)?;
        warn_of_unchecked_results(&search);

        let mut value_bytes = (arguments.value_memory as usize) << 20;
        let mut rows = Vec::new();
        for named in &self.list {
            let began = Instant::now();
            let nodes_before = search.nodes();
            let value = named.board.value(value_bytes, &stop);
            if value.is_none() && self.is_family {
                value_bytes = 0;
            }
            // A certificate is read off the search, so the value does not save that.
            let wins = match value.as_ref().filter(|_| certificate.is_none()) {
                Some(value) => value.wins.map(Some),
                None => [
                    search.mover_wins(&named.board, Side::White)?,
                    search.mover_wins(&named.board, Side::Black)?,
                ],
            };
            let row = Solved {
                named,
                wins,
                value,
                nodes: search.nodes() - nodes_before,
                time: began.elapsed(),
            };
            if self.is_table && row.time >= SLOW {
                progress.say(format!("{}: {}", row.name(), outcome_class(row.wins)));
            }
            rows.push(row);
        }

        let mut output = match &rows[..] {
            [only] if !self.is_table => Output::new(only.describe(), only.to_json()),
            _ => table(&rows),
        };
        output.failure = search.save().err();
        if let Some((certificate, row)) = certificate.zip(rows.first()) {
            let results =
                SIDES.into_iter().map(|side| Some((side, row.wins[side as usize]?))).collect();
            certificate.write(&mut search, results, &progress, &mut output);
        }
        Ok(output)
    }
}

/// Names the class by whether Left and whether Right wins by moving first.
pub fn outcome_class(wins: [Option<bool>; 2]) -> &'static str {
    match wins {
        [Some(true), Some(false)] => "L",
        [Some(false), Some(true)] => "R",
        [Some(true), Some(true)] => "N",
        [Some(false), Some(false)] => "P",
        _ => "unknown",
    }
}

/// Says what is known of each side that moves first, in a line each.
pub fn describe_results(wins: [Option<bool>; 2]) -> String {
    let describe = |(name, wins): (&str, Option<bool>)| {
        Some(format!("{name}, moving first, {}.\n", if wins? { "wins" } else { "loses" }))
    };
    ["X", "O"].into_iter().zip(wins).filter_map(describe).collect()
}

impl Solved<'_> {
    fn name(&self) -> &str {
        self.named.text.as_ref().unwrap_or(&self.named.game)
    }

    fn value_name(&self) -> Option<&str> {
        self.value.as_ref()?.name.as_deref()
    }

    fn describe(&self) -> String {
        let missing = if self.value.is_some() {
            "too large to write"
        } else {
            "beyond --value-memory or --time"
        };
        format!(
            "{}Outcome class: {}\nValue, with X as Left: {}\n{} nodes in {:.3} s",
            describe_results(self.wins),
            outcome_class(self.wins),
            self.value_name().unwrap_or(missing),
            HumanCount(self.nodes),
            self.time.as_secs_f64(),
        )
    }

    fn to_json(&self) -> Value {
        json!({
            "game": self.named.game, "board": self.named.text, "outcome_class": outcome_class(self.wins),
            "value": self.value_name(), "nodes": self.nodes, "seconds": self.time.as_secs_f64(),
        })
    }
}

fn table(rows: &[Solved<'_>]) -> Output {
    let mut cells =
        vec![["board", "class", "nodes", "seconds", "value"].map(String::from).to_vec()];
    cells.extend(rows.iter().map(|row| {
        let value = row.value_name().filter(|name| name.chars().count() <= WIDEST_VALUE);
        let value = value.unwrap_or(if row.value.is_some() { "(long)" } else { "" });
        let seconds = format!("{:.1}", row.time.as_secs_f64());
        [row.name(), outcome_class(row.wins), &HumanCount(row.nodes).to_string(), &seconds, value]
            .map(String::from)
            .to_vec()
    }));
    let boards: Vec<_> = rows.iter().map(Solved::to_json).collect();
    Output::new(console::table(&cells, true), json!({ "boards": boards }))
}
