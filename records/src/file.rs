//! A file of game records: a run's replay segment, or imported games.

use std::path::Path;

use anyhow::Result;
use sparring_errors::refuse;
use sparring_storage::atomic::Draft;
use sparring_storage::container::{Format, Reader, Writer};

use crate::{Record, v1};

const FORMAT: Format = Format { tag: *b"GAME", version: 2, max_frame_bytes: 64 << 20 };
const GAMES_PER_FRAME: usize = 64;

pub struct GamesWriter {
    writer: Writer,
    waiting: Vec<Record>,
}

impl GamesWriter {
    pub fn create(path: &Path, game: &str) -> Result<Self> {
        Self::new(Draft::new(path)?, game)
    }

    pub fn new(draft: Draft, game: &str) -> Result<Self> {
        let mut writer = Writer::new(draft, FORMAT)?;
        writer.push(&game)?;
        Ok(Self { writer, waiting: Vec::new() })
    }

    pub fn push(&mut self, record: Record) -> Result<()> {
        self.waiting.push(record);
        if self.waiting.len() == GAMES_PER_FRAME {
            self.writer.push(&std::mem::take(&mut self.waiting))?;
        }
        Ok(())
    }

    /// Ends the file, which is then ready to be committed.
    pub fn end(mut self) -> Result<Draft> {
        self.writer.push(&self.waiting)?;
        self.writer.end()
    }

    pub fn finish(self) -> Result<()> {
        self.end()?.commit()
    }
}

/// Streams the records in constant memory.
pub struct GamesReader {
    /// This is `None` once the end mark has been read.
    reader: Option<Reader>,
    frame: std::vec::IntoIter<Record>,
}

impl GamesReader {
    pub fn open(path: &Path, game: &str) -> Result<Self> {
        let mut reader = Reader::open(path, FORMAT)?;
        let stored: String = reader.frame()?;
        if stored != game {
            refuse!("{} holds games of {stored}, not {game}", path.display());
        }
        Ok(Self { reader: Some(reader), frame: Vec::new().into_iter() })
    }

    /// The name of the game that a file holds.
    pub fn game_of(path: &Path) -> Result<String> {
        Reader::open(path, FORMAT)?.frame()
    }

    /// Counts the games that are left. Reading them also finds any damage.
    pub fn count(mut self) -> Result<u64> {
        let games = std::iter::from_fn(|| self.next_game().transpose());
        games.map(|game| game.map(|_| 1)).sum()
    }

    pub fn next_game(&mut self) -> Result<Option<Record>> {
        while self.frame.len() == 0
            && let Some(reader) = &mut self.reader
        {
            match next_games(reader)? {
                Some(games) => self.frame = games.into_iter(),
                None => self.reader = None,
            }
        }
        Ok(self.frame.next())
    }
}

fn next_games(reader: &mut Reader) -> Result<Option<Vec<Record>>> {
    let migrate = |games: Vec<v1::Record>| games.into_iter().map(Record::from).collect();
    match reader.version() {
        ..=1 => Ok(reader.next_frame()?.map(migrate)),
        _ => reader.next_frame(),
    }
}
