//! Stored games as the bytes of NumPy arrays.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use sparring_games::{Game, GameSpec, with_game};
use sparring_records::{StoredGames, arrays, positions};
use sparring_search::{Stop, lock};

use crate::interpreter::{interruptibly, raise};

/// A name, a dtype, the shape of a row, and the rows.
type Array<Bytes> = (&'static str, String, Vec<usize>, Bytes);

/// A reader of stored games, and the number of games that it has read.
#[pyclass(frozen)]
pub struct Games(Mutex<(StoredGames, u64)>);

#[pymethods]
impl Games {
    #[new]
    fn new(source: PathBuf, last: Option<u64>) -> PyResult<Self> {
        Ok(Self(Mutex::new((StoredGames::open(&source, last).map_err(raise)?, 0))))
    }

    /// Reads whole games until they have at least `positions` positions, or there are no more.
    fn read<'py>(
        &self,
        py: Python<'py>,
        positions: usize,
    ) -> PyResult<Vec<Array<Bound<'py, PyByteArray>>>> {
        let arrays = interruptibly(py, |stop| {
            let (games, count) = &mut *lock(&self.0);
            with_game!(games.game.parse::<GameSpec>()?, game => read(&game, games, count, positions, stop))
        })?;
        let convert = |(name, dtype, shape, rows): Array<Vec<u8>>| {
            (name, dtype, shape, PyByteArray::new(py, &rows))
        };
        Ok(arrays.into_iter().map(convert).collect())
    }
}

fn read<G: Game>(
    game: &G,
    games: &mut StoredGames,
    count: &mut u64,
    least: usize,
    stop: Stop<'_>,
) -> Result<Vec<Array<Vec<u8>>>> {
    let mut all = Vec::new();
    while all.len() < least
        && !stop()
        && let Some(record) = games.next_game()?
    {
        all.extend(
            positions(game, &record, games.td_lambda)?
                .into_iter()
                .map(|position| (*count, position)),
        );
        *count += 1;
    }
    let fen_width = all.iter().map(|(_, position)| game.fen(&position.state).len()).max();
    let filled = arrays(game, fen_width.unwrap_or(0)).into_iter().map(|array| {
        let mut rows = Vec::new();
        for (number, position) in all.iter().take_while(|_| !stop()) {
            array.write(game, position, *number, &mut rows);
        }
        (array.name, array.dtype, array.shape, rows)
    });
    Ok(filled.collect())
}
