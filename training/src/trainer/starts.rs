//! Where a run's games begin. A run holds its own copy of a file of positions, so that it resumes as it
//! was, whatever becomes of that file.

use std::path::Path;

use anyhow::Result;
use sparring_checkpoints::{RunFolder, atomic};
use sparring_games::files::{book, text};
use sparring_games::{BadInput, Game, random, refuse};
use sparring_selfplay::Starts;

use super::{TrainingEvent, TrainingJob};

/// Positions from a file, as the run's `starts.fen` has them: a comment that names the file, and then a
/// FEN on each line.
pub struct StartsCopy(String);

impl StartsCopy {
    fn heading(start: &str) -> String {
        format!("# The starts of {start:?}\n")
    }

    /// What `run` holds of the file `start`.
    fn held_by(run: &RunFolder, start: &str) -> Result<Option<Self>, BadInput> {
        let held = run.starts().exists().then(|| text::read(&run.starts())).transpose()?;
        Ok(held.filter(|text| text.starts_with(&Self::heading(start))).map(Self))
    }

    fn of_file<G: Game>(
        game: &G,
        start: &str,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self, BadInput> {
        let book = book::read_with(game, Path::new(start), G::parse_layout, warn)?;
        if let Some(error) = book.skipped.into_iter().next() {
            return Err(error);
        }
        let lines = book.openings.iter().map(|opening| game.fen(&opening.position(game)) + "\n");
        Ok(Self(Self::heading(start) + &lines.collect::<String>()))
    }

    fn positions<G: Game>(&self, game: &G) -> Result<Vec<G::State>, BadInput> {
        let parse =
            |(line, fen)| game.parse_fen(fen).map_err(|error| error.at(format!("line {line}")));
        let positions: Vec<_> =
            text::content_lines(&self.0).map(parse).collect::<Result<_, _>>()?;
        if positions.is_empty() {
            refuse!("it holds no positions");
        }
        Ok(positions)
    }

    /// Any other file of that name is set aside: it may be the user's own, or have been added to.
    pub fn write(&self, run: &RunFolder, tell: &mut dyn FnMut(TrainingEvent<'_>)) -> Result<()> {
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
pub fn read<G: Game>(
    game: &G,
    job: &TrainingJob,
    run: &RunFolder,
    start: &mut String,
    tell: &mut dyn FnMut(TrainingEvent<'_>),
) -> Result<(Starts<G>, Option<StartsCopy>)> {
    let name = game.name();
    let mut copy = None;
    let starts: Starts<G> = match start.to_lowercase().as_str() {
        "standard" => Starts::Standard,
        "random" if game.random_start(&mut random::stream(0, "", &[])).is_none() => {
            refuse!("{name} has no random layouts; start from a FEN or a file of them")
        }
        "random" => Starts::Random,
        _ => {
            let warn = &mut |warning| tell(TrainingEvent::Warning(warning));
            copy = copy_of_file(game, job, run, start, warn)?;
            Starts::Listed(match &copy {
                Some(copy) => {
                    copy.positions(game).map_err(|error| error.at(run.starts().display()))?
                }
                None => vec![position(game, start, warn)?],
            })
        }
    };
    let first = match &starts {
        Starts::Listed(positions) => {
            if copy.is_some() {
                tell(TrainingEvent::Note(format!(
                    "games start from {} positions",
                    positions.len()
                )));
            }
            positions[0].clone()
        }
        _ => game.start(),
    };
    if game.ending(&first).is_some() {
        refuse!(
            "{name} is over before it starts, at {}; there is nothing to learn",
            game.fen(&first)
        );
    }
    Ok((starts, copy))
}

/// `None` if `start` is no file, and never was. The file itself is read when this call names it, and
/// when neither the run nor its parent holds it.
fn copy_of_file<G: Game>(
    game: &G,
    job: &TrainingJob,
    run: &RunFolder,
    start: &mut String,
    warn: &mut dyn FnMut(String),
) -> Result<Option<StartsCopy>> {
    let path = Path::new(start).to_owned();
    let is_there = path.exists() || text::is_standard_input(&path);
    if !(is_there && job.gives("start")?) {
        let absolute = std::path::absolute(&path).unwrap_or_default().to_string_lossy().into();
        let parent = job.from.as_ref().and_then(|parent| parent.run_of(game));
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

fn position<G: Game>(
    game: &G,
    start: &str,
    warn: &mut dyn FnMut(String),
) -> Result<G::State, BadInput> {
    game.fen_warning(start).into_iter().for_each(warn);
    game.parse_fen(start).or_else(|error| {
        // No board begins with a slash or has a full stop in it.
        let board = start.split_whitespace().next().unwrap_or_default();
        if start.starts_with('/') || board.contains('.') {
            refuse!("there is no file {start} to start from; give another --start");
        }
        Err(error.at(format!("there is no file {start} to start from, nor is that a position")))
    })
}
