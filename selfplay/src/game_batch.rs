//! Games that fill one batch of evaluations between them. A game batch shares nothing with the others,
//! so what it plays does not depend on how threads are scheduled.

use anyhow::Result;
use rand::Rng;
use sparring_games::Game;
use sparring_games::random::{self, Random};
use sparring_records::Record;
use sparring_search::{Batch, Batcher, Counts, Progress, Search, prefetch};

use crate::slot::GameSlot;
use crate::{SelfPlayConfig, Starts, Unfinished};

/// Bounds the cache of one generation, which is rarely fuller than this.
const CACHE_BYTES_PER_GAME: usize = 128 << 10;

#[derive(Debug, Default)]
pub struct Played {
    pub finished: Vec<Record>,
    /// These games are to be continued with the next network.
    pub unfinished: Vec<Unfinished>,
    pub moves: u64,
    pub counts: Counts,
}

/// A driver calls `fill`, has `batch` evaluated, and calls `take_answers`, again and again.
pub trait GameBatch: Send {
    /// Restarts with `games` in the first slots. The `waiting` games take free slots before any new game does.
    fn restart(
        &mut self,
        games: &[Unfinished],
        waiting: Vec<Unfinished>,
        seeds: Random,
    ) -> Result<()>;

    /// Sets the training step of the network that evaluates. A change empties the evaluation cache.
    fn set_network_step(&mut self, step: Option<u64>);

    /// Uses up to `slots` slots, but never fewer than before, with a shared budget of `moves_each` per slot.
    fn extend(&mut self, slots: usize, moves_each: usize);

    /// Plays on in every slot until it needs the network. Returns whether any does: once the moves are
    /// used up, the searches under way finish and no more begin.
    fn fill(&mut self) -> Result<bool>;

    fn batch(&mut self) -> &mut Batch;

    fn take_answers(&mut self) -> Result<()>;

    /// Adds the finished games, the moves and the counts since the last call to `played`.
    fn hand_over(&mut self, played: &mut Played);

    fn unfinished(&self) -> Vec<Unfinished>;
}

pub fn game_batch<G: Game>(
    game: &G,
    config: SelfPlayConfig,
    starts: &Starts,
    slots: usize,
) -> Box<dyn GameBatch> {
    Box::new(Games {
        game: game.clone(),
        config,
        starts: starts.clone(),
        batcher: Batcher::new(game, slots * CACHE_BYTES_PER_GAME),
        network_step: None,
        slots: (0..slots).map(|_| GameSlot::new(game)).collect(),
        seeds: random::stream(0, "", &[]),
        moves_left: 0,
        in_use: 0,
        waiting: Vec::new(),
        played: Played::default(),
    })
}

struct Games<G: Game> {
    game: G,
    config: SelfPlayConfig,
    starts: Starts,
    batcher: Batcher<G>,
    network_step: Option<u64>,
    slots: Vec<GameSlot<G>>,
    seeds: Random,
    moves_left: usize,
    in_use: usize,
    waiting: Vec<Unfinished>,
    played: Played,
}

impl<G: Game> GameBatch for Games<G> {
    fn restart(
        &mut self,
        games: &[Unfinished],
        waiting: Vec<Unfinished>,
        seeds: Random,
    ) -> Result<()> {
        self.batcher.reset();
        self.batcher.counts = Counts::default();
        self.played = Played::default();
        self.waiting = waiting;
        self.seeds = seeds;
        self.in_use = 0;
        for slot in &mut self.slots {
            slot.game = None;
            slot.searching = false;
        }
        self.slots
            .iter_mut()
            .zip(games)
            .try_for_each(|(slot, next)| slot.load(&self.game, next.clone()))
    }

    fn set_network_step(&mut self, step: Option<u64>) {
        if std::mem::replace(&mut self.network_step, step) != step {
            self.batcher.reset();
        }
    }

    fn extend(&mut self, slots: usize, moves_each: usize) {
        self.in_use = slots.clamp(self.in_use, self.slots.len());
        self.moves_left = self.in_use * moves_each;
    }

    fn fill(&mut self) -> Result<bool> {
        let Self { game, config, starts, .. } = self;
        for ticket in 0..self.in_use {
            if let Some(next) = look_ahead(&mut self.slots, ticket) {
                next.prefetch_for_step();
            }
            let slot = &mut self.slots[ticket];
            while slot.searching || self.moves_left > 0 {
                if !slot.searching {
                    if slot.game.is_none() {
                        let seed = self.seeds.random();
                        let open = || Unfinished::open(game, config.random_plies, starts, seed);
                        slot.load(game, self.waiting.pop().map_or_else(open, Ok)?)?;
                    }
                    slot.begin_search(config);
                    self.moves_left -= 1;
                    self.played.moves += 1;
                }
                match self.batcher.advance(ticket, &mut slot.search) {
                    Progress::Queued => break,
                    Progress::Paused => {}
                    Progress::Done => {
                        self.played.finished.extend(slot.play(game, config, self.network_step)?)
                    }
                }
            }
        }
        Ok(!self.batcher.batch.is_empty())
    }

    fn batch(&mut self) -> &mut Batch {
        &mut self.batcher.batch
    }

    fn take_answers(&mut self) -> Result<()> {
        self.batcher.deliver(|ticket, leaf, wdl, logits| {
            if let Some(next) = look_ahead(&mut self.slots, ticket) {
                next.prefetch_for_resume();
            }
            self.slots[ticket].search.resume(leaf, wdl, logits);
        })
    }

    fn hand_over(&mut self, played: &mut Played) {
        played.finished.append(&mut self.played.finished);
        played.moves += std::mem::take(&mut self.played.moves);
        played.counts += std::mem::take(&mut self.batcher.counts);
    }

    fn unfinished(&self) -> Vec<Unfinished> {
        self.slots.iter().flat_map(|slot| &slot.game).chain(&self.waiting).cloned().collect()
    }
}

/// Returns the search after slot `index`, whose tree is to be prefetched. That takes the addresses in its slot,
/// so slots are themselves prefetched one turn earlier.
fn look_ahead<G: Game>(slots: &mut [GameSlot<G>], index: usize) -> Option<&mut Search<G>> {
    prefetch(slots.get(index + 2..index + 3).unwrap_or_default());
    slots.get_mut(index + 1).map(|slot| &mut slot.search)
}
