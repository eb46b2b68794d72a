//! Feeds imported games to training, and holds some out for validation.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use sparring_errors::refuse;
use sparring_records::{GamesReader, Record};
use sparring_search::Evaluator;

use crate::Environment;
use crate::state::Counters;

/// One game in this many is held out, until there are enough.
const HOLD_OUT_EVERY: u64 = 20;
const MOST_HELD_OUT: usize = 200;

pub struct ImportedGames {
    reader: GamesReader,
    /// Games read so far, held out or not.
    pub read: u64,
    pub total: u64,
    pub held_out: Vec<Record>,
}

impl Counters {
    /// Resets the import's progress, unless `path` has the contents of the file that was being read.
    pub fn note_imported_file(&mut self, path: &Path) -> Result<()> {
        let (length, checksum) =
            fingerprint(path).with_context(|| format!("cannot read {}", path.display()))?;
        // An earlier release knew only the length.
        if length != self.imported_file.1
            || self.imported_checksum.is_some_and(|old| old != checksum)
        {
            self.imported_games = 0;
            self.import_finished = false;
        }
        self.imported_file = (path.display().to_string(), length);
        self.imported_checksum = Some(checksum);
        Ok(())
    }
}

/// A file's length and CRC-32.
fn fingerprint(path: &Path) -> std::io::Result<(u64, u32)> {
    let mut file = BufReader::new(File::open(path)?);
    let mut hasher = crc32fast::Hasher::new();
    while let bytes @ [_, ..] = file.fill_buf()? {
        let length = bytes.len();
        hasher.update(bytes);
        file.consume(length);
    }
    Ok((path.metadata()?.len(), hasher.finalize()))
}

impl ImportedGames {
    /// Reads the file through once, so that a damaged one is refused before anything is learned.
    pub fn open(path: &Path, game: &str) -> Result<Self> {
        if !path.is_file() {
            refuse!("there is no file {}; `sparring import` makes one from PGN", path.display());
        }
        let total = GamesReader::open(path, game)?.count()?;
        Ok(Self { reader: GamesReader::open(path, game)?, read: 0, total, held_out: Vec::new() })
    }

    /// Skips to the game after the first `read`, and collects the held-out ones on the way.
    pub fn after(mut self, read: u64) -> Result<Self> {
        while self.read < read && self.next_game()?.is_some() {}
        Ok(self)
    }

    /// The next game to learn from.
    pub fn next_game(&mut self) -> Result<Option<Record>> {
        while let Some(record) = self.reader.next_game()? {
            self.read += 1;
            // The second game is the first held out, so that even a small file has one.
            if self.read % HOLD_OUT_EVERY != 2 || self.held_out.len() == MOST_HELD_OUT {
                return Ok(Some(record));
            }
            self.held_out.push(record);
        }
        Ok(None)
    }

    /// How often the policy's first choice is the move played, in the games held out so far.
    pub fn accuracy(
        &self,
        game: &dyn Environment,
        network: &mut dyn Evaluator,
    ) -> Result<Option<f64>> {
        let mut right = 0;
        let mut positions = 0;
        for record in self.held_out.iter().filter(|record| !record.targets.is_empty()) {
            let mut buffer = game.replay_buffer(record.targets.len(), 1.0);
            buffer.add(record)?;
            let mut batch = buffer.spread(record.targets.len()).batch;
            network.evaluate(&mut batch)?;
            for (row, target) in record.targets.iter().enumerate() {
                let played = record.actions[usize::from(target.ply)];
                let best =
                    batch.span(row).max_by(|&a, &b| batch.logits[a].total_cmp(&batch.logits[b]));
                right += u32::from(best.is_some_and(|at| batch.actions[at] == played));
                positions += 1;
            }
        }
        Ok((positions > 0).then(|| f64::from(right) / f64::from(positions)))
    }
}
