use std::fs::File;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use indicatif::HumanCount;
use serde_json::json;
use sparring_checker::{Theorem, verify};
use sparring_errors::{bad_input, refuse};
use sparring_formats::unpack::unpack;

use super::solve::classes::{describe_results, outcome_class};
use crate::console::Output;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file that `solve --certificate` wrote
    file: PathBuf,
    /// [default: every core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The most that the certificate's positions take; if they need more, it takes several passes
    #[arg(long, value_name = "MB", default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..))]
    memory: u32,
}

pub fn run(Arguments { file, threads, memory }: &Arguments) -> Result<Output> {
    let began = Instant::now();
    let shown = file.display();
    if !file.is_file() {
        refuse!(
            "there is no file {shown}; a certificate is read several times, so it cannot be a pipe"
        );
    }
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = threads.map_or(cores, usize::from);
    let theorem = verify(&|| unpack(File::open(file)?), threads, (*memory as usize) << 20);
    let Theorem { rules, board, wins, claims, passes } =
        theorem.map_err(|error| bad_input!("{shown} is not verified: {error:#}"))?;
    let seconds = began.elapsed().as_secs_f64();
    let text = format!(
        "{}\n\nThe proof holds, under the rules of {rules}. X is White, and O is Black.\n{}{} positions in {seconds:.3} s",
        board.replace('|', "\n"),
        describe_results(wins),
        HumanCount(claims),
    );
    let first = wins.iter().position(Option::is_some).unwrap_or(0);
    let mover = ["white", "black"][first];
    let outcome = if wins[first] == Some(true) { "win" } else { "loss" };
    let json = json!({
        "game": rules, "board": board, "mover": mover, "outcome": outcome, "outcome_class": outcome_class(wins),
        "positions": claims, "passes": passes, "seconds": seconds,
    });
    Ok(Output::new(text, json))
}
