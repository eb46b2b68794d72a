//! Results go to stdout and everything else to stderr. Neither being closed is a reason to panic.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;

/// A command's result, for people and for programs.
pub struct Output {
    pub text: String,
    pub json: Value,
    /// With an error here, the result is printed and then the command fails.
    pub failure: Option<anyhow::Error>,
}

impl Output {
    pub fn new(text: impl Into<String>, json: Value) -> Self {
        Self { text: text.into(), json, failure: None }
    }

    /// Adds an error to the failure, which keeps any earlier one.
    pub fn fail(&mut self, error: anyhow::Error) {
        self.failure = Some(match self.failure.take() {
            Some(earlier) => anyhow::anyhow!("{earlier:#}; {error:#}"),
            None => error,
        });
    }

    pub fn print(self, as_json: bool) -> Result<()> {
        let text = if as_json { self.json.to_string() } else { harmless(self.text.trim_end()) };
        match writeln!(io::stdout(), "{text}") {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            written => written.context("cannot write the result")?,
        }
        self.failure.map_or(Ok(()), Err)
    }
}

/// Keeps text from users' files from steering the terminal.
pub fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

pub fn say(message: impl Display) {
    speaker()(message.to_string());
}

/// Returns a function with which other threads can [`say`] things for this thread's command.
pub fn speaker() -> impl Fn(String) + Send + Sync {
    let host = crate::host::current();
    move |message| match &host {
        Some(host) => host.say(harmless(&message)),
        None => drop(writeln!(io::stderr(), "{}", harmless(&message))),
    }
}

pub fn warn(message: String) {
    say(format!("warning: {message}"));
}

/// The bar is shown on a terminal only, and is cleared when dropped.
pub fn progress_bar(length: u64, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Aligns the first column to the left and the others to the right, except a last one of prose.
pub fn table(rows: &[Vec<String>], last_is_prose: bool) -> String {
    let columns = rows.first().map_or(0, Vec::len);
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns).map(width).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| {
        let is_left = column == 0 || (last_is_prose && column + 1 == columns);
        if is_left { format!("{text:width$}") } else { format!("{text:>width$}") }
    };
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).enumerate().map(cell).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Formats a time such as `2h05m`, `3m20s` or `45s`.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        whole @ ..60 => format!("{whole}s"),
        whole @ ..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole => format!("{}h{:02}m", whole / 3600, whole / 60 % 60),
    }
}

/// The fields of two JSON objects in one.
pub fn joined(mut first: Value, second: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_failure_does_not_hide_the_first() {
        let mut output = Output::new("", Value::Null);
        output.fail(anyhow::anyhow!("the disk is full"));
        output.fail(anyhow::anyhow!("proof.zst was not written"));
        let failure = output.failure.unwrap().to_string();
        assert_eq!(failure, "the disk is full; proof.zst was not written");
    }
}
