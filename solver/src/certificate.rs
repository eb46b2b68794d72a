//! Writes a certificate on every thread. The [`Strategy`] makes its lines.

use std::io::{self, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Result, ensure};
use rayon::Scope;
use sparring_errors::{BadInput, refuse};
use sparring_games::solver::{Attempt, Table, Team};
use sparring_games::{ClobberBoard, Side, Step, Strategy};

use crate::LongSearch;
use crate::search::TICK;

const MOST_SQUARES: usize = 128;
const COMPRESSION_LEVEL: i32 = 6;
/// A search visits at least this many nodes for each claim of its certificate.
const NODES_PER_CLAIM: u64 = 4;
/// The tables have at least this much room, since a brief search leaves most of the work still to do.
const FEWEST_ENTRIES: u64 = 1 << 18;

/// Refuses a board that is too large for the format.
pub fn check_certifiable(board: &ClobberBoard) -> Result<(), BadInput> {
    let squares = board.square_count();
    if squares > MOST_SQUARES {
        refuse!(
            "a certificate is for a board of at most {MOST_SQUARES} squares, and this has {squares}"
        );
    }
    Ok(())
}

impl LongSearch<'_> {
    /// Writes the certificate of `results`, each of which says whether a side wins on `board` by moving first.
    /// They must have been proved. Returns the number of claims, or `None` if it is stopped first.
    pub fn certify(
        &mut self,
        board: &ClobberBoard,
        results: &[(Side, bool)],
        out: &mut (dyn Write + Send),
    ) -> Result<Option<u64>> {
        check_certifiable(board)?;
        let entries = self.nodes().max(FEWEST_ENTRIES);
        self.table.reserve(entries, self.table_bytes);
        let mut claimed = Table::checked();
        claimed.reserve(entries / NODES_PER_CLAIM, self.table_bytes / 2);
        let mut encoder = zstd::Encoder::new(out, COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        let claims = match board.square_count() {
            ..=64 => {
                self.write_lines(&Strategy::<1>::new(board, claimed), results, &mut encoder)?
            }
            _ => self.write_lines(&Strategy::<2>::new(board, claimed), results, &mut encoder)?,
        };
        encoder.finish()?;
        Ok(claims)
    }

    fn write_lines<const WORDS: usize>(
        &mut self,
        strategy: &Strategy<WORDS>,
        results: &[(Side, bool)],
        out: &mut (dyn Write + Send),
    ) -> Result<Option<u64>> {
        out.write_all(strategy.header().as_bytes())?;
        let work = Work {
            strategy,
            table: &self.table,
            seed: self.seed,
            team: Team::default(),
            out: Mutex::new(out),
            failure: OnceLock::new(),
            claims: AtomicU64::new(0),
        };
        let mut is_stopped = false;
        self.pool.in_place_scope(|scope| {
            let work = &work;
            let (working, finished) = channel::<()>();
            scope.spawn(move |_| {
                rayon::scope(|scope| {
                    for &(mover, wins) in results {
                        work.take(strategy.result(mover, wins, &mut work.attempt()), scope);
                    }
                });
                drop(working);
            });
            while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                is_stopped |= (self.watch)(work.claims.load(Relaxed));
                work.team.stop.fetch_or(is_stopped, Relaxed);
            }
        });
        let Work { team, failure, claims, .. } = work;
        failure.into_inner().map_or(Ok(()), Err)?;
        if is_stopped {
            return Ok(None);
        }
        ensure!(
            !team.stop.into_inner(),
            "the search finds no winning move where its table has a win"
        );
        strategy.write_values(|line| out.write_all(line.as_bytes()))?;
        Ok(Some(claims.into_inner()))
    }
}

/// What the threads share.
struct Work<'a, const WORDS: usize> {
    strategy: &'a Strategy<WORDS>,
    table: &'a Table,
    seed: u64,
    team: Team,
    out: Mutex<&'a mut (dyn Write + Send)>,
    failure: OnceLock<io::Error>,
    claims: AtomicU64,
}

impl<const WORDS: usize> Work<'_, WORDS> {
    fn attempt(&self) -> Attempt<'_> {
        let alone = Attempt::new(self.table, 0);
        Attempt { seed: self.seed, learns: true, team: Some(&self.team), ..alone }
    }

    /// Writes the line of a step, and has its claims proved. A step that is missing ends all work.
    fn take<'a>(&'a self, step: Option<Step<WORDS>>, scope: &Scope<'a>) {
        let Some(Step { line, claims }) = step.filter(|_| !self.team.stop.load(Relaxed)) else {
            return self.team.stop.store(true, Relaxed);
        };
        let written =
            self.out.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes());
        if let Err(error) = written {
            self.failure.get_or_init(|| error);
            return self.team.stop.store(true, Relaxed);
        }
        // A thread takes the task that it spawned last, so few claims are ever waiting.
        for claim in claims {
            scope.spawn(move |scope| {
                self.claims.fetch_add(1, Relaxed);
                self.take(self.strategy.prove(&claim, &mut self.attempt()), scope);
            });
        }
    }
}
