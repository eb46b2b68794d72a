//! Games that fill one batch between them. A cohort shares nothing with the others, so what it
//! plays does not depend on how threads are scheduled.

use anyhow::Result;
use rand::Rng;
use sparring_games::Game;
use sparring_games::random::{self, Random};
use sparring_search::{Batcher, Counts, Progress};

use crate::table::Table;
use crate::{GameRecord, Generation, Settings, Starts, Unfinished};

/// Bounds the cache of one generation, which is rarely fuller than this.
const CACHE_BYTES_PER_GAME: usize = 128 << 10;

pub struct Cohort<G: Game> {
    pub batcher: Batcher<G>,
    tables: Vec<Table<G>>,
    seeds: Random,
    moves_left: usize,
    /// How many of the next games open at any stage, instead of near the start.
    staggered: usize,
    finished: Vec<GameRecord>,
}

impl<G: Game> Cohort<G> {
    pub fn new(game: &G, games: usize) -> Self {
        Self {
            batcher: Batcher::new(game, games * CACHE_BYTES_PER_GAME),
            tables: (0..games).map(|_| Table::new(game)).collect(),
            seeds: random::stream(0, "", &[]),
            moves_left: 0,
            staggered: 0,
            finished: Vec::new(),
        }
    }

    /// Starts a generation. Nothing that the previous network said is kept.
    pub fn begin(
        &mut self,
        game: &G,
        games: &[Unfinished],
        seeds: Random,
        moves_each: usize,
    ) -> Result<()> {
        self.batcher.reset();
        self.batcher.counts = Counts::default();
        self.finished.clear();
        (self.seeds, self.moves_left) = (seeds, moves_each * self.tables.len());
        for (index, table) in self.tables.iter_mut().enumerate() {
            (table.game, table.searching) = (None, false);
            if let Some(unfinished) = games.get(index) {
                table.seat(game, unfinished.clone())?;
            }
        }
        Ok(())
    }

    /// Games that all began together would teach nothing until they all ended together, which on a
    /// large board takes minutes.
    pub fn stagger(&mut self, is_first_generation: bool) {
        self.staggered = if is_first_generation { self.tables.len() } else { 0 };
    }

    /// Plays on at every table until it needs the network. Returns whether any does: once the
    /// generation's moves are used up, the searches under way finish and no more begin.
    pub fn fill_batch(
        &mut self,
        game: &G,
        settings: &Settings,
        starts: &Starts<G>,
    ) -> Result<bool> {
        for (ticket, table) in self.tables.iter_mut().enumerate() {
            while table.searching || self.moves_left > 0 {
                if !table.searching {
                    if table.game.is_none() {
                        let mut plies = settings.random_plies;
                        if self.staggered > 0 && plies > 0 {
                            self.staggered -= 1;
                            plies = plies.max(game.shape().squares() * 3 / 5);
                        }
                        let seed = self.seeds.random();
                        table.seat(game, Unfinished::open(game, plies, starts, seed))?;
                    }
                    table.begin_search(settings);
                    self.moves_left -= 1;
                }
                match self.batcher.advance(ticket, &mut table.search) {
                    Progress::Queued => break,
                    Progress::Paused => {}
                    Progress::Done => self.finished.extend(table.play(game, settings)?),
                }
            }
        }
        Ok(!self.batcher.batch.is_empty())
    }

    pub fn take_answers(&mut self) -> Result<()> {
        self.batcher.deliver(|ticket, leaf, prospect, logits| {
            self.tables[ticket].search.resume(leaf, prospect, logits);
        })
    }

    pub fn hand_over(&mut self, generation: &mut Generation) {
        generation.finished.append(&mut self.finished);
        generation.unfinished.extend(self.tables.iter_mut().filter_map(|table| table.game.take()));
        generation.counts += self.batcher.counts;
    }
}
