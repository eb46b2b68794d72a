//! Where a run's games begin. A run holds its own copy of a file of positions, so that it resumes as it
//! was, whatever becomes of that file.

use std::path::Path;

use anyhow::Result;
use sparring_checkpoints::RunFolder;
use sparring_errors::{BadInput, refuse};
use sparring_formats::text;
use sparring_selfplay::Starts;
use sparring_storage::atomic;

use crate::event::Tell;
use crate::{Environment, TrainingEvent, TrainingJob};

/// Positions from a file, as the run's `starts.fen` has them: a comment that names the file, and then a
/// FEN on each line.
pub struct StartsCopy(String);

impl StartsCopy {
    fn heading(start: &str) -> String {
        format!("# The starts of {start:?}\n")
    }

    /// Returns the copy that `run` holds of the file `start`, if it has one.
    fn held_by(run: &RunFolder, start: &str) -> Result<Option<Self>, BadInput> {
        let held = run.starts().exists().then(|| text::read(&run.starts())).transpose()?;
        Ok(held.filter(|text| text.starts_with(&Self::heading(start))).map(Self))
    }

    fn of_file(
        game: &dyn Environment,
        start: &str,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self, BadInput> {
        let lines = game.read_starts(Path::new(start), warn)?.join("\n");
        Ok(Self(Self::heading(start) + &lines + "\n"))
    }

    fn positions(&self, game: &dyn Environment) -> Result<Vec<String>, BadInput> {
        let read = |(line, fen)| match game.read_start(Some(fen), &mut drop) {
            Ok((fen, _)) => Ok(fen),
            Err(error) => Err(error.at(format!("line {line}"))),
        };
        let positions: Vec<_> = text::content_lines(&self.0).map(read).collect::<Result<_, _>>()?;
        if positions.is_empty() {
            refuse!("it holds no positions");
        }
        Ok(positions)
    }

    /// Writes `starts.fen`. A different file of that name is set aside, since it may hold the user's edits.
    pub fn write(&self, run: &RunFolder, tell: Tell<'_>) -> Result<()> {
        if run.starts().exists() {
            if text::read(&run.starts()).is_ok_and(|held| held == self.0) {
                return Ok(());
            }
            let moved = run.set_aside(&run.starts())?;
            tell(TrainingEvent::Note(format!("the earlier starts are now {}", moved.display())));
        }
        atomic::write(&run.starts(), self.0.as_bytes())
    }
}

/// Reads the setting `start`, which becomes the name that the run knows its file by.
pub fn read(
    game: &dyn Environment,
    job: &TrainingJob,
    run: &RunFolder,
    start: &mut String,
    tell: Tell<'_>,
) -> Result<(Starts, Option<StartsCopy>)> {
    let name = game.name();
    let mut copy = None;
    let starts = match start.to_lowercase().as_str() {
        "standard" => Starts::Standard,
        "random" if !game.has_random_layouts() => {
            refuse!("{name} has no random layouts; start from a FEN or a file of them")
        }
        "random" => Starts::Random,
        _ => {
            let warn = &mut |warning| tell(TrainingEvent::Warning(warning));
            copy = copy_of_file(game, job, run, start, warn)?;
            Starts::Listed(match &copy {
                Some(copy) => {
                    copy.positions(game).map_err(|error| error.at(run.starts().display()))?.into()
                }
                None => [position(game, start, warn)?].into(),
            })
        }
    };
    let listed = if let Starts::Listed(fens) = &starts { &fens[..] } else { &[] };
    if copy.is_some() {
        tell(TrainingEvent::Note(format!("games start from {} positions", listed.len())));
    }
    if let (fen, true) = game.read_start(listed.first().map(String::as_str), &mut drop)? {
        refuse!("{name} is over before it starts, at {fen}; there is nothing to learn");
    }
    Ok((starts, copy))
}

/// Returns `None` if `start` names neither a file nor a held copy. The file itself is read when this call names
/// it, and when neither the run nor its parent holds a copy.
fn copy_of_file(
    game: &dyn Environment,
    job: &TrainingJob,
    run: &RunFolder,
    start: &mut String,
    warn: &mut dyn FnMut(String),
) -> Result<Option<StartsCopy>> {
    let path = Path::new(start).to_owned();
    let is_there = path.exists() || text::is_standard_input(&path);
    if !(is_there && job.gives("start")?) {
        let absolute = std::path::absolute(&path).unwrap_or_default().to_string_lossy().into();
        let parent = job.from.as_ref().and_then(|parent| parent.run_of(&game.name()));
        for name in [start.clone(), absolute] {
            for holder in [run].into_iter().chain(parent) {
                if let Some(held) = StartsCopy::held_by(holder, &name)? {
                    *start = name;
                    return Ok(Some(held));
                }
            }
        }
    }
    Ok(is_there.then(|| StartsCopy::of_file(game, start, warn)).transpose()?)
}

fn position(
    game: &dyn Environment,
    start: &str,
    warn: &mut dyn FnMut(String),
) -> Result<String, BadInput> {
    game.read_start(Some(start), warn).map(|(fen, _)| fen).or_else(|error| {
        // No board begins with a slash or has a full stop in it.
        let board = start.split_whitespace().next().unwrap_or_default();
        if start.starts_with('/') || board.contains('.') {
            refuse!("there is no file {start} to start from; give another --start");
        }
        Err(error.at(format!("there is no file {start} to start from, nor is that a position")))
    })
}
