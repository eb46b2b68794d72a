//! A game as training sees it. This is the only place where the loop meets a game's type, so the loop is
//! compiled once.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use sparring_arena::rating::Venue;
use sparring_arena::{Openings, Puzzles};
use sparring_backend::Encoding;
use sparring_errors::BadInput;
use sparring_formats::openings;
use sparring_games::random::{self, Random};
use sparring_games::{Explain, Game, Shape};
use sparring_records::Record;
use sparring_search::{Evaluator, Stop};
use sparring_selfplay::{GameBatch, SelfPlayConfig, Starts};

use crate::replay::{Replay, ReplayBuffer};

type Warn<'a> = &'a mut dyn FnMut(String);

/// The object-safe part of [`Game`] that training needs. Every game implements it.
pub trait Environment: Send + Sync {
    fn shared(&self) -> Arc<dyn Environment>;

    fn name(&self) -> String;

    fn shape(&self) -> Shape;

    fn encoding(&self) -> Encoding;

    /// The same rules on the board that a new run starts on, if that is another.
    fn smaller(&self) -> Option<Arc<dyn Environment>>;

    fn game_batch(
        &self,
        config: SelfPlayConfig,
        starts: &Starts,
        slots: usize,
    ) -> Box<dyn GameBatch>;

    /// Plays a round of a teacher's games, as [`sparring_selfplay::teach`] does.
    fn teach(
        &self,
        network: &mut dyn Evaluator,
        starts: &Starts,
        random_plies: usize,
        random: &mut Random,
        stop: Stop<'_>,
    ) -> Result<Option<Vec<Record>>>;

    /// Returns an empty buffer that holds `capacity` positions.
    fn replay_buffer(&self, capacity: usize, td_lambda: f64) -> Box<dyn Replay>;

    fn is_legal(&self, record: &Record) -> bool;

    fn has_random_layouts(&self) -> bool;

    /// Reads a position, or takes the standard start. Returns its FEN, and whether the game is over there.
    fn read_start(&self, fen: Option<&str>, warn: Warn<'_>) -> Result<(String, bool), BadInput>;

    /// The FEN of each position in a file of starts. Any that is unusable is an error.
    fn read_starts(&self, path: &Path, warn: Warn<'_>) -> Result<Vec<String>, BadInput>;

    /// Returns the openings of a run's rating games: random layouts if it is trained on them.
    fn venue(&self, starts: &Starts) -> Result<Box<dyn Venue>, BadInput>;

    fn read_puzzles(&self, path: &Path, warn: Warn<'_>) -> Result<Puzzles, BadInput>;
}

impl<G: Game> Environment for G {
    fn shared(&self) -> Arc<dyn Environment> {
        Arc::new(self.clone())
    }

    fn name(&self) -> String {
        Game::name(self)
    }

    fn shape(&self) -> Shape {
        Game::shape(self)
    }

    fn encoding(&self) -> Encoding {
        Encoding::of(self)
    }

    fn smaller(&self) -> Option<Arc<dyn Environment>> {
        Some(Arc::new(Game::smaller(self)?))
    }

    fn game_batch(
        &self,
        config: SelfPlayConfig,
        starts: &Starts,
        slots: usize,
    ) -> Box<dyn GameBatch> {
        sparring_selfplay::game_batch(self, config, starts, slots)
    }

    fn teach(
        &self,
        network: &mut dyn Evaluator,
        starts: &Starts,
        random_plies: usize,
        random: &mut Random,
        stop: Stop<'_>,
    ) -> Result<Option<Vec<Record>>> {
        sparring_selfplay::teach(self, network, starts, random_plies, random, stop)
    }

    fn replay_buffer(&self, capacity: usize, td_lambda: f64) -> Box<dyn Replay> {
        Box::new(ReplayBuffer::new(self, capacity, td_lambda as f32))
    }

    fn is_legal(&self, record: &Record) -> bool {
        record.replay(self).is_ok()
    }

    fn has_random_layouts(&self) -> bool {
        self.random_start(&mut random::stream(0, "", &[])).is_some()
    }

    fn read_start(&self, fen: Option<&str>, warn: Warn<'_>) -> Result<(String, bool), BadInput> {
        fen.and_then(|fen| self.explainer().fen_warning(fen)).into_iter().for_each(warn);
        let state = fen.map_or_else(|| Ok(self.start()), |fen| self.parse_fen(fen))?;
        Ok((self.fen(&state), self.ending(&state).is_some()))
    }

    fn read_starts(&self, path: &Path, warn: Warn<'_>) -> Result<Vec<String>, BadInput> {
        let book = openings::read(self, path, G::parse_layout, warn)?;
        if let Some(error) = book.skipped.into_iter().next() {
            return Err(error);
        }
        Ok(book.openings.iter().map(|opening| self.fen(&opening.position(self))).collect())
    }

    fn venue(&self, starts: &Starts) -> Result<Box<dyn Venue>, BadInput> {
        Ok(Box::new(match starts {
            Starts::Random => Openings::random_layouts(self, 0)?,
            _ => Openings::random(self, 0),
        }))
    }

    fn read_puzzles(&self, path: &Path, warn: Warn<'_>) -> Result<Puzzles, BadInput> {
        Puzzles::read(self, path, warn)
    }
}
