use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;
use sparring_errors::bad_input;
use sparring_games::Game;
use sparring_records::ImportReport;
use sparring_search::Stop;

use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::signals;

#[derive(clap::Args)]
pub struct Arguments {
    /// PGN files, plain or compressed; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The file to write, for `train --data`
    #[arg(long, value_name = "IMPORTED")]
    out: PathBuf,
    /// Keep only games in which both players are rated at least this
    #[arg(long, value_name = "ELO")]
    min_rating: Option<u32>,
}

/// Fails once the user has asked to stop.
struct Stoppable<'a, R>(R, Stop<'a>);

impl<R: Read> Read for Stoppable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if (self.1)() { Err(io::Error::other("stopped")) } else { self.0.read(buffer) }
    }
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    catalog.main_game()?.commands().import(arguments)
}

pub fn import<G: Game>(game: &G, arguments: &Arguments) -> Result<Output> {
    let Arguments { files, out, min_rating } = arguments;
    let stop = signals::watch()?;
    let bytes = files.iter().flat_map(|path| path.metadata()).map(|file| file.len()).sum();
    let bar = console::progress_bar(bytes, "{bar:30} {bytes}/{total_bytes}  {eta} left");
    let (report, doubts) = match sparring_records::import(game, files, out, *min_rating, &|file| {
        Box::new(Stoppable(bar.wrap_read(file), &stop))
    }) {
        Err(_) if stop() => bail!("stopped; {} was not written", out.display()),
        report => report?,
    };
    let ImportReport { games, positions, skipped, reasons } = &report;
    let mut text =
        format!("{games} games with {positions} positions imported, {skipped} skipped\n");
    for (reason, skipped) in reasons {
        text += &format!("{}: {}\n", reason.replace('_', " "), skipped.games);
        text.extend(skipped.first_places.iter().map(|place| format!("  {place}\n")));
    }
    for doubted in doubts.values() {
        console::warn(format!(
            "{} of the imported games, first at {}",
            doubted.games, doubted.first_places[0]
        ));
    }
    let failure = (*games == 0).then(|| {
        let first = reasons.values().flat_map(|skipped| &skipped.first_places).next();
        let example = first.map(|place| format!(" ({place})")).unwrap_or_default();
        bad_input!("no game could be imported{example}, so {} was not written", out.display())
            .into()
    });
    Ok(Output {
        text,
        json: console::joined(json!(report), json!({ "warnings": doubts })),
        failure,
    })
}
