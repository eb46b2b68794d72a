//! Saving a run and bringing it back.
//!
//! A save writes the new games, then the state, then the checkpoint, each atomically. The state
//! is what commits it: a kill at any point leaves this save or the one before.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use sparring_arena::rating::{Ledger, best_checkpoint};
use sparring_backend::Snapshot;
use sparring_checkpoints::{Checkpoint, Description, RunFolder, RunLock, Series};
use sparring_records::{GamesReader, GamesWriter, Record};
use sparring_storage::Damaged;

use crate::replay::Replay;
use crate::settings::ReplaySettings;
use crate::state::{self, Counters, Pending, State};

/// The newest state is kept, and one to fall back to.
const STATES_KEPT: usize = 2;

pub struct Saves {
    pub run: RunFolder,
    game: String,
    /// The number of the save under way.
    save: u64,
    /// The games since the last save, and their positions. They go to disk as they come.
    segment: Option<(GamesWriter, u64)>,
    /// The oldest replay file that the previous save needs.
    oldest_needed: u64,
    /// When the last save ended, or else when this call began.
    pub last: Instant,
    _lock: RunLock,
}

impl Saves {
    /// Takes the run for this trainer alone.
    pub fn lock(run: RunFolder, game: String) -> Result<Self> {
        let _lock = run.lock()?;
        Ok(Self {
            run,
            game,
            save: 0,
            segment: None,
            oldest_needed: 0,
            last: Instant::now(),
            _lock,
        })
    }

    pub fn count(&self) -> u64 {
        self.save
    }

    pub fn add_game(&mut self, record: Record) -> Result<()> {
        let (writer, positions) = match &mut self.segment {
            Some(segment) => segment,
            none => none.insert((
                GamesWriter::create(&self.run.path(Series::Replay, self.save), &self.game)?,
                0,
            )),
        };
        *positions += record.targets.len() as u64;
        writer.push(record)
    }

    pub fn save(
        &mut self,
        counters: &mut Counters,
        pending: &Pending,
        optimiser: &Snapshot,
        replay: &ReplaySettings,
    ) -> Result<()> {
        if let Some((writer, positions)) = self.segment.take() {
            writer.finish()?;
            counters.segments.push_back((self.save, positions));
        }
        let window = replay.window(counters.age()) as u64;
        while counters.segments.len() > 1
            && counters.segments.iter().skip(1).map(|s| s.1).sum::<u64>() >= window
        {
            counters.segments.pop_front();
        }
        state::write(&self.run.path(Series::States, self.save), counters, pending, optimiser)?;
        self.write_checkpoint(counters, optimiser)?;
        self.save += 1;

        for &old in self.run.numbers(Series::States)?.iter().rev().skip(STATES_KEPT) {
            self.run.remove(Series::States, old)?;
        }
        for old in self.run.numbers(Series::Replay)?.into_iter().filter(|&n| n < self.oldest_needed)
        {
            self.run.remove(Series::Replay, old)?;
        }
        self.oldest_needed = counters.segments.front().map_or(0, |segment| segment.0);
        let best = best_checkpoint(&self.run, &Ledger::of_run(&self.run, &self.game)?, &mut drop)?;
        let needed = [best.map(|best| best.description.step), counters.trial.map(|it| it.step)];
        self.run.thin_checkpoints(&needed.into_iter().flatten().collect::<Vec<_>>())?;
        self.last = Instant::now();
        Ok(())
    }

    fn write_checkpoint(&self, counters: &Counters, optimiser: &Snapshot) -> Result<()> {
        let Counters { games, positions, .. } = *counters;
        let description =
            Description { game: self.game.clone(), step: optimiser.steps, games, positions };
        let mut checkpoint = Checkpoint::new(description, optimiser.ema_weights());
        checkpoint.age = counters.age();
        checkpoint.write(&self.run.path(Series::Checkpoints, optimiser.steps))
    }

    /// The newest save that is whole, with its games put into `buffer`. `None` for a new run.
    pub fn restore(
        &mut self,
        buffer: &mut dyn Replay,
        warn: &mut dyn FnMut(String),
    ) -> Result<Option<State>> {
        let saves = self.run.numbers(Series::States)?;
        for (older, &save) in saves.iter().enumerate().rev() {
            let path = self.run.path(Series::States, save);
            let Some(mut state) = self.unless_damaged(&path, state::read(&path), warn)? else {
                continue;
            };
            // Falling back helps only if this save's own games are lost, since both saves share the rest.
            let lost = self.load_games(&mut state.counters, buffer, warn)?;
            if lost.contains(&save) && older > 0 {
                warn(format!(
                    "falling back to the save before {}",
                    self.run.set_aside(&path)?.display()
                ));
                buffer.clear();
                continue;
            }
            if !lost.is_empty() {
                warn("going on with the rest of the replay window".into());
            }
            self.save = save + 1;
            self.mend_checkpoints(&state, warn)?;
            return Ok(Some(state));
        }
        if let Some(&step) = self.run.numbers(Series::Checkpoints)?.last() {
            let checkpoint = self.run.path(Series::Checkpoints, step);
            let run = self.run.root().display();
            let checkpoint = checkpoint.display();
            bail!("{run} has no whole trainer state; start a new run from {checkpoint}");
        }
        Ok(None)
    }

    /// Returns the replay files that could not be read, which `counters` then no longer lists.
    fn load_games(
        &self,
        counters: &mut Counters,
        buffer: &mut dyn Replay,
        warn: &mut dyn FnMut(String),
    ) -> Result<Vec<u64>> {
        let mut lost = Vec::new();
        for &(number, _) in &counters.segments {
            let path = self.run.path(Series::Replay, number);
            let mut load = || {
                let mut games = GamesReader::open(&path, &self.game)?;
                while let Some(record) = games.next_game()? {
                    buffer.add(&record).map_err(|error| Damaged::new(&path, error))?;
                }
                Ok(())
            };
            if !path.exists() {
                warn(format!("{} is missing", path.display()));
                lost.push(number);
            } else if self.unless_damaged(&path, load(), warn)?.is_none() {
                lost.push(number);
            }
        }
        counters.segments.retain(|(number, _)| !lost.contains(number));
        Ok(lost)
    }

    /// Makes the state's own checkpoint whole, and the newest.
    fn mend_checkpoints(&self, state: &State, warn: &mut dyn FnMut(String)) -> Result<()> {
        for step in self.run.numbers(Series::Checkpoints)? {
            let path = self.run.path(Series::Checkpoints, step);
            if step > state.optimiser.steps {
                warn(format!(
                    "a checkpoint is ahead of the state; moved to {}",
                    self.run.set_aside(&path)?.display()
                ));
            } else {
                self.unless_damaged(&path, Checkpoint::read(&path), warn)?;
            }
        }
        self.write_checkpoint(&state.counters, &state.optimiser)
    }

    fn unless_damaged<T>(
        &self,
        path: &Path,
        read: Result<T>,
        warn: &mut dyn FnMut(String),
    ) -> Result<Option<T>> {
        match read {
            Err(error) if error.is::<Damaged>() => {
                warn(format!("{error}; moved to {}", self.run.set_aside(path)?.display()));
                Ok(None)
            }
            read => read.map(Some),
        }
    }
}
