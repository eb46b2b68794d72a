//! Games that fill one batch of evaluations between them. A game batch shares nothing with the others,
//! so what it plays does not depend on how threads are scheduled.

use anyhow::Result;
use rand::Rng;
use sparring_games::Game;
use sparring_games::random::{self, Random};
use sparring_search::{Batcher, Counts, Progress};

use crate::slot::GameSlot;
use crate::{Record, SelfPlayConfig, Starts, Unfinished};

/// Bounds the cache of one generation, which is rarely fuller than this.
const CACHE_BYTES_PER_GAME: usize = 128 << 10;

/// What self-play has to hand over.
#[derive(Debug, Default)]
pub struct Played {
    pub finished: Vec<Record>,
    /// To be played on with the next network.
    pub unfinished: Vec<Unfinished>,
    pub moves: u64,
    pub counts: Counts,
}

pub struct GameBatch<G: Game> {
    pub batcher: Batcher<G>,
    /// The training step of the network that evaluates, for the records.
    pub network_step: Option<u64>,
    slots: Vec<GameSlot<G>>,
    seeds: Random,
    moves_left: usize,
    /// How many of the slots are played in.
    in_use: usize,
    /// Games that get the next slots to come free.
    waiting: Vec<Unfinished>,
    finished: Vec<Record>,
}

impl<G: Game> GameBatch<G> {
    pub fn new(game: &G, slots: usize) -> Self {
        Self {
            batcher: Batcher::new(game, slots * CACHE_BYTES_PER_GAME),
            network_step: None,
            slots: (0..slots).map(|_| GameSlot::new(game)).collect(),
            seeds: random::stream(0, "", &[]),
            moves_left: 0,
            in_use: 0,
            waiting: Vec::new(),
            finished: Vec::new(),
        }
    }

    /// A game batch that plays on `waiting` before any new game.
    pub fn continuing(game: &G, slots: usize, waiting: Vec<Unfinished>, seeds: Random) -> Self {
        Self { waiting, seeds, ..Self::new(game, slots) }
    }

    /// Starts a generation with `games` in the first slots. Nothing of the last one is kept.
    pub fn restart(&mut self, game: &G, games: &[Unfinished], seeds: Random) -> Result<()> {
        self.batcher.reset();
        self.batcher.counts = Counts::default();
        self.finished.clear();
        self.slots.iter_mut().for_each(|slot| (slot.game, slot.searching) = (None, false));
        (self.seeds, self.in_use) = (seeds, 0);
        self.slots.iter_mut().zip(games).try_for_each(|(slot, next)| slot.load(game, next.clone()))
    }

    /// Lets up to `slots` games be played, though never fewer than before, for `moves_each` more.
    pub fn extend(&mut self, slots: usize, moves_each: usize) {
        self.in_use = slots.clamp(self.in_use, self.slots.len());
        self.moves_left = self.in_use * moves_each;
    }

    pub fn moves_left(&self) -> usize {
        self.moves_left
    }

    /// Plays on in every slot until it needs the network. Returns whether any does: once the
    /// generation's moves are used up, the searches under way finish and no more begin.
    pub fn fill_batch(
        &mut self,
        game: &G,
        config: &SelfPlayConfig,
        starts: &Starts<G>,
    ) -> Result<bool> {
        for (ticket, slot) in self.slots[..self.in_use].iter_mut().enumerate() {
            while slot.searching || self.moves_left > 0 {
                if !slot.searching {
                    if slot.game.is_none() {
                        let (plies, seed) = (config.random_plies, self.seeds.random());
                        let open = || Unfinished::open(game, plies, starts, seed);
                        slot.load(game, self.waiting.pop().unwrap_or_else(open))?;
                    }
                    slot.begin_search(config);
                    self.moves_left -= 1;
                }
                match self.batcher.advance(ticket, &mut slot.search) {
                    Progress::Queued => break,
                    Progress::Paused => {}
                    Progress::Done => {
                        self.finished.extend(slot.play(game, config, self.network_step)?)
                    }
                }
            }
        }
        Ok(!self.batcher.batch.is_empty())
    }

    pub fn take_answers(&mut self) -> Result<()> {
        self.batcher.deliver(|ticket, leaf, wdl, logits| {
            self.slots[ticket].search.resume(leaf, wdl, logits);
        })
    }

    /// Moves the finished games and the counts into `played`.
    pub fn hand_over(&mut self, played: &mut Played) {
        played.finished.append(&mut self.finished);
        played.counts += std::mem::take(&mut self.batcher.counts);
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Unfinished> {
        self.slots.iter().flat_map(|slot| &slot.game).chain(&self.waiting)
    }

    pub fn take_unfinished(&mut self) -> impl Iterator<Item = Unfinished> {
        self.slots.iter_mut().flat_map(|slot| slot.game.take()).chain(self.waiting.drain(..))
    }
}
