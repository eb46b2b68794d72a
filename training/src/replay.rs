//! The most recent positions, with their targets.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use arrayvec::ArrayVec;
use rand::Rng;
use rand::seq::IndexedRandom;
use sparring_backend::{MoveLabel, PolicyLabel, Samples};
use sparring_games::random::Random;
use sparring_games::{Game, Packing, Symmetry};
use sparring_records::{MoveTarget, Record, TrainingTarget};

/// This is an upper estimate, for planning memory.
pub const BYTES_PER_POSITION: usize = 200;

/// A replay buffer of any game. When it is full, each new position takes the place of the oldest.
pub trait Replay: Sync {
    fn positions(&self) -> usize;

    /// The memory that a full buffer holds, counting the allocator's bookkeeping.
    fn bytes(&self) -> usize;

    fn clear(&mut self);

    fn add(&mut self, record: &Record) -> Result<()>;

    /// Has [`Replay::draw`] pack the planes from now on, as a pipelined learner wants them.
    fn pack_with(&mut self, packing: &Arc<Packing>);

    /// Samples `count` of the newest `window` positions, each under a random symmetry if `symmetries` is set.
    /// The buffer must not be empty.
    fn draw(&self, count: usize, window: usize, symmetries: bool, random: &mut Random) -> Samples;

    /// Returns `count` positions, evenly spaced from the oldest to the newest.
    fn spread(&self, count: usize) -> Samples;
}

/// Positions are rebuilt from their game's moves when drawn, which costs far less than the
/// network's pass over them and keeps a position to about 180 bytes in any game.
struct StoredGame<G: Game> {
    /// `None` for the standard start.
    start: Option<Box<G::State>>,
    moves: Box<[G::Move]>,
}

struct Position {
    /// The game's number, which wraps.
    game: u32,
    ply: u16,
    has_policy: bool,
    /// The moves that search tried.
    policy: ArrayVec<MoveTarget, { TrainingTarget::MOST_MOVES }>,
    /// The TD(λ) target for the side to move: win, draw, loss and margin.
    value: [f32; 4],
}

pub struct ReplayBuffer<G: Game> {
    game: G,
    start: G::State,
    td_lambda: f32,
    capacity: usize,
    /// The newest is at the back.
    positions: VecDeque<Position>,
    games: VecDeque<StoredGame<G>>,
    first_game: u32,
    packing: Option<Arc<Packing>>,
}

impl<G: Game> ReplayBuffer<G> {
    /// The system only provides the memory as the buffer fills.
    pub fn new(game: &G, capacity: usize, td_lambda: f32) -> Self {
        Self {
            game: game.clone(),
            start: game.start(),
            td_lambda,
            capacity,
            positions: VecDeque::with_capacity(capacity),
            games: VecDeque::new(),
            first_game: 0,
            packing: None,
        }
    }

    fn state(&self, position: &Position) -> G::State {
        let stored = &self.games[position.game.wrapping_sub(self.first_game) as usize];
        let mut state = stored.start.as_deref().unwrap_or(&self.start).clone();
        for &choice in &stored.moves[..position.ply.into()] {
            self.game.play(&mut state, choice);
        }
        state
    }

    /// Adds the position at `state` to `samples`. The board and the policy turn together under `symmetry`.
    fn push(
        &self,
        samples: &mut Samples,
        position: &Position,
        state: &G::State,
        symmetry: Symmetry,
    ) {
        let game = &self.game;
        let unlisted =
            if position.has_policy { PolicyLabel::Untried } else { PolicyLabel::Ignored };
        let mut moves = game.moves(state);
        for choice in &mut moves {
            let action = game.action(state, *choice);
            let tried = position.policy.iter().find(|target| target.action() == action);
            samples.moves.push(MoveLabel {
                policy: tried.map_or(unlisted, |target| PolicyLabel::Share(target.share())),
                utility: tried.and_then(|target| target.utility()),
            });
            *choice = game.transform_move(*choice, symmetry);
        }
        samples.batch.push(game, &game.transform(state, symmetry), &moves);
        let [win, draw, loss, margin] = position.value;
        samples.values.push([win, draw, loss, margin / game.shape().margin_unit().max(1.0)]);
    }
}

impl<G: Game> Replay for ReplayBuffer<G> {
    fn positions(&self) -> usize {
        self.positions.len()
    }

    fn bytes(&self) -> usize {
        const PER_ALLOCATION: usize = 16;
        let of_game = |game: &StoredGame<G>| {
            let start =
                game.start.as_deref().map_or(0, |start| size_of_val(start) + PER_ALLOCATION);
            start + size_of_val(&*game.moves) + PER_ALLOCATION
        };
        let games = self.games.capacity() * size_of::<StoredGame<G>>();
        self.capacity * size_of::<Position>()
            + games
            + self.games.iter().map(of_game).sum::<usize>()
    }

    fn clear(&mut self) {
        self.positions.clear();
        self.games.clear();
    }

    fn add(&mut self, record: &Record) -> Result<()> {
        let replayed = record.replay(&self.game)?;
        if record.targets.is_empty() {
            return Ok(());
        }
        let game = self.first_game.wrapping_add(self.games.len() as u32);
        let start = record.start.is_some().then(|| Box::new(replayed.start));
        self.games.push_back(StoredGame { start, moves: replayed.moves.into() });
        for (target, value) in record.targets.iter().zip(record.value_targets(self.td_lambda)) {
            if self.positions.len() == self.capacity {
                self.positions.pop_front();
            }
            let policy = target.policy.iter().copied().collect();
            let has_policy = target.has_policy();
            self.positions.push_back(Position { game, ply: target.ply, has_policy, policy, value });
        }
        let oldest = self.positions[0].game;
        self.games.drain(..oldest.wrapping_sub(self.first_game) as usize);
        self.first_game = oldest;
        Ok(())
    }

    fn pack_with(&mut self, packing: &Arc<Packing>) {
        self.packing = Some(packing.clone());
    }

    fn draw(&self, count: usize, window: usize, symmetries: bool, random: &mut Random) -> Samples {
        let mut samples = Samples::default();
        if let Some(packing) = &self.packing {
            samples.batch.pack(packing);
        }
        for _ in 0..count {
            let age = random.random_range(0..window.clamp(1, self.positions.len()) as u64) as usize;
            let position = &self.positions[self.positions.len() - 1 - age];
            let state = self.state(position);
            let symmetry = self.game.symmetries(&state).choose(random).filter(|_| symmetries);
            self.push(
                &mut samples,
                position,
                &state,
                symmetry.copied().unwrap_or(Symmetry::IDENTITY),
            );
        }
        samples
    }

    fn spread(&self, count: usize) -> Samples {
        let mut samples = Samples::default();
        for index in 0..count {
            let position = &self.positions[index * self.positions.len() / count];
            self.push(&mut samples, position, &self.state(position), Symmetry::IDENTITY);
        }
        samples
    }
}

#[cfg(test)]
mod tests;
