//! The games that a run has kept, or those of one file, from the oldest to the newest.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sparring_backend::TrainingSettings;
use sparring_checkpoints::{RunFolder, Series};
use sparring_errors::refuse;

use crate::{GamesReader, Record};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub games: u64,
    /// Only positions that have training targets count.
    pub positions: u64,
}

impl Totals {
    pub fn add(&mut self, record: &Record) {
        self.games += 1;
        self.positions += record.targets.len() as u64;
    }
}

/// Streams games in constant memory. The run may be training meanwhile.
pub struct StoredGames {
    pub game: String,
    /// The λ with which the run makes its TD(λ) value targets.
    pub td_lambda: f32,
    files: VecDeque<PathBuf>,
    /// The games to pass over in the first of `files`.
    skip: u64,
    reader: Option<GamesReader>,
}

impl StoredGames {
    /// Opens a run folder or a file of games. With `last`, only that many of the newest games are read.
    pub fn open(source: &Path, last: Option<u64>) -> Result<Self> {
        let (game, td_lambda, files) = if source.is_dir() {
            let run = RunFolder::open(source)?;
            let files =
                run.numbers(Series::Replay)?.into_iter().map(|n| run.path(Series::Replay, n));
            let game = run.read_newest_checkpoint(&mut drop)?.description.game;
            (game, td_lambda_of(&run)?, files.collect())
        } else if source.exists() {
            (GamesReader::game_of(source)?, default_td_lambda(), [source.into()].into())
        } else {
            refuse!("there is no run folder or file of games '{}'", source.display());
        };
        let mut games = Self { game, td_lambda, files, skip: 0, reader: None };
        last.map_or(Ok(()), |last| games.keep_last(last))?;
        Ok(games)
    }

    fn keep_last(&mut self, last: u64) -> Result<()> {
        let mut first = self.files.len();
        let mut found = 0;
        while first > 0 && found < last {
            first -= 1;
            found += self.open_file(&self.files[first])?.map_or(Ok(0), GamesReader::count)?;
        }
        self.files.drain(..first);
        self.skip = found.saturating_sub(last);
        Ok(())
    }

    /// Returns `None` if a live trainer has just deleted the file.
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

/// Settings that lack the key are from version 1, whose games already hold finished targets and ignore λ.
fn td_lambda_of(run: &RunFolder) -> Result<f32> {
    let td_lambda = run.settings()?.remove("training.td_lambda");
    Ok(td_lambda.and_then(|value| value.try_into().ok()).unwrap_or_else(default_td_lambda))
}

fn default_td_lambda() -> f32 {
    TrainingSettings::default().td_lambda as f32
}
