//! The games that a run has kept, or those of one file, from the oldest to the newest.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sparring_checkpoints::{RunFolder, Series};
use sparring_games::refuse;
use sparring_selfplay::Record;

use crate::GamesReader;

/// The default of `training.td_lambda`, for a file that is not read as part of a run.
const TD_LAMBDA: f32 = 0.9;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub games: u64,
    /// Those with targets.
    pub positions: u64,
}

impl Totals {
    pub fn add(&mut self, record: &Record) {
        self.games += 1;
        self.positions += record.targets.len() as u64;
    }
}

/// Streams in constant memory. A run may be training meanwhile.
pub struct StoredGames {
    pub game: String,
    /// What the run's value targets are made with.
    pub td_lambda: f32,
    files: VecDeque<PathBuf>,
    /// The games to pass over in the first of `files`.
    skip: u64,
    reader: Option<GamesReader>,
}

impl StoredGames {
    /// With `last`, only so many of the newest.
    pub fn open(source: &Path, last: Option<u64>) -> Result<Self> {
        let (game, td_lambda, files) = if source.is_dir() {
            let run = RunFolder::open(source)?;
            let files =
                run.numbers(Series::Replay)?.into_iter().map(|n| run.path(Series::Replay, n));
            let game = run.read_newest_checkpoint(&mut drop)?.description.game;
            (game, td_lambda_of(&run)?, files.collect())
        } else if source.exists() {
            (GamesReader::game_of(source)?, TD_LAMBDA, [source.into()].into())
        } else {
            refuse!("there is no run folder or file of games '{}'", source.display());
        };
        let mut games = Self { game, td_lambda, files, skip: 0, reader: None };
        last.map_or(Ok(()), |last| games.keep_last(last))?;
        Ok(games)
    }

    fn keep_last(&mut self, last: u64) -> Result<()> {
        let (mut first, mut found) = (self.files.len(), 0);
        while first > 0 && found < last {
            first -= 1;
            found += self.open_file(&self.files[first])?.map_or(Ok(0), GamesReader::count)?;
        }
        self.files.drain(..first);
        self.skip = found.saturating_sub(last);
        Ok(())
    }

    /// `None` if a live trainer has just deleted it.
    fn open_file(&self, path: &Path) -> Result<Option<GamesReader>> {
        match GamesReader::open(path, &self.game) {
            Err(_) if !path.exists() => Ok(None),
            opened => opened.map(Some),
        }
    }

    pub fn next_game(&mut self) -> Result<Option<Record>> {
        loop {
            if let Some(reader) = &mut self.reader
                && let Some(record) = reader.next_game()?
            {
                return Ok(Some(record));
            }
            let Some(path) = self.files.pop_front() else { return Ok(None) };
            self.reader = self.open_file(&path)?;
            for _ in 0..std::mem::take(&mut self.skip) {
                self.reader.as_mut().map(GamesReader::next_game).transpose()?;
            }
        }
    }
}

/// The games of a run whose settings lack the key are of version 1, and have their targets made.
fn td_lambda_of(run: &RunFolder) -> Result<f32> {
    let td_lambda = run.settings()?.remove("training.td_lambda");
    Ok(td_lambda.and_then(|value| value.try_into().ok()).unwrap_or(TD_LAMBDA))
}
