//! The most recent positions, with their targets.

use std::collections::VecDeque;

use anyhow::Result;
use ndarray::{Array2, ArrayView1};
use rand::Rng;
use sparring_games::Game;
use sparring_games::random::Random;
use sparring_selfplay::{GameRecord, Lesson, MoveTarget};

use crate::settings::ReplaySettings;

/// An upper estimate, for planning memory.
pub const BYTES_PER_POSITION: usize = 200;
/// Ends a row's list of actions.
const NO_ACTION: u16 = u16::MAX;

impl ReplaySettings {
    /// How many of the newest positions are learned from, once there have been `total`. It starts
    /// small, so that the first poor games are soon forgotten, and grows ever more slowly.
    pub fn window(&self, total: u64) -> usize {
        const EXPONENT: f64 = 0.75;
        const FIRST_SLOPE: f64 = 0.4;
        let least = self.min_window as f64;
        let growth =
            FIRST_SLOPE / EXPONENT * ((total as f64 / least).max(1.0).powf(EXPONENT) - 1.0);
        ((least * (1.0 + growth)) as usize).min(self.max_window).min(total as usize)
    }
}

/// Positions are rebuilt from their game's moves when drawn, which costs far less than the
/// network's pass over them and keeps a position to about 180 bytes in any game.
struct StoredGame<G: Game> {
    /// `None` for the standard start.
    start: Option<Box<G::State>>,
    moves: Box<[G::Move]>,
}

/// One position and its targets.
pub struct Example<'a, G: Game> {
    pub state: G::State,
    /// The bits of each [`MoveTarget`], up to the first [`NO_ACTION`].
    pub policy: ArrayView1<'a, [u16; 3]>,
    pub value: [f32; 4],
}

impl<G: Game> Example<'_, G> {
    pub fn target_of(&self, action: u16) -> Option<MoveTarget> {
        let targets = self.policy.iter().map(|&bits| MoveTarget(bits));
        targets.take_while(|t| t.action() != NO_ACTION).find(|t| t.action() == action)
    }
}

/// A ring of rows, one for each position.
pub struct ReplayBuffer<G: Game> {
    game: G,
    start: G::State,
    policies: Array2<[u16; 3]>,
    values: Array2<f32>,
    /// The game's number, which wraps, and the ply.
    origins: Array2<u32>,
    rows_written: u64,
    games: VecDeque<StoredGame<G>>,
    first_game: u32,
}

impl<G: Game> ReplayBuffer<G> {
    /// The system only provides the memory as the rows are filled.
    pub fn new(game: &G, capacity: usize) -> Self {
        Self {
            game: game.clone(),
            start: game.start(),
            policies: Array2::from_elem((capacity, Lesson::MOST_MOVES), [0; 3]),
            values: Array2::zeros((capacity, 4)),
            origins: Array2::zeros((capacity, 2)),
            rows_written: 0,
            games: VecDeque::new(),
            first_game: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.rows_written.min(self.values.nrows() as u64) as usize
    }

    /// The memory that a full buffer holds, counting the allocator's bookkeeping.
    pub fn bytes(&self) -> usize {
        const PER_ALLOCATION: usize = 16;
        let of_game = |game: &StoredGame<G>| {
            let start =
                game.start.as_deref().map_or(0, |start| size_of_val(start) + PER_ALLOCATION);
            start + size_of_val(&*game.moves) + PER_ALLOCATION
        };
        let rows = 6 * self.policies.len() + 4 * (self.values.len() + self.origins.len());
        let games = self.games.capacity() * size_of::<StoredGame<G>>();
        rows + games + self.games.iter().map(of_game).sum::<usize>()
    }

    pub fn clear(&mut self) {
        self.rows_written = 0;
        self.games.clear();
    }

    pub fn add(&mut self, record: &GameRecord) -> Result<()> {
        let replayed = record.replay(&self.game)?;
        if record.lessons.is_empty() {
            return Ok(());
        }
        let number = self.first_game.wrapping_add(self.games.len() as u32);
        let start = record.start.is_some().then(|| Box::new(replayed.start));
        self.games.push_back(StoredGame { start, moves: replayed.moves.into() });
        for lesson in &record.lessons {
            self.rows_written += 1;
            let row = self.row(0);
            let mut policy = self.policies.row_mut(row);
            policy.fill([NO_ACTION; 3]);
            policy.iter_mut().zip(&lesson.policy).for_each(|(to, from)| *to = from.0);
            self.values.row_mut(row).assign(&ndarray::aview1(&lesson.value));
            self.origins.row_mut(row).assign(&ndarray::aview1(&[number, lesson.ply.into()]));
        }
        let oldest = self.origins[[self.row(self.len() - 1), 0]];
        self.games.drain(..oldest.wrapping_sub(self.first_game) as usize);
        self.first_game = oldest;
        Ok(())
    }

    /// One of the newest `window` positions. The buffer must not be empty.
    pub fn draw(&self, window: usize, random: &mut Random) -> Example<'_, G> {
        self.example(random.random_range(0..window.clamp(1, self.len()) as u64) as usize)
    }

    /// The position with `age` newer ones.
    pub fn example(&self, age: usize) -> Example<'_, G> {
        let row = self.row(age);
        let stored = &self.games[self.origins[[row, 0]].wrapping_sub(self.first_game) as usize];
        let mut state = stored.start.as_deref().unwrap_or(&self.start).clone();
        for &choice in &stored.moves[..self.origins[[row, 1]] as usize] {
            self.game.play(&mut state, choice);
        }
        let value = std::array::from_fn(|column| self.values[[row, column]]);
        Example { state, policy: self.policies.row(row), value }
    }

    fn row(&self, age: usize) -> usize {
        ((self.rows_written - 1 - age as u64) % self.values.nrows() as u64) as usize
    }
}

#[cfg(test)]
mod tests {
    use sparring_games::{Crazyhouse, random};

    use super::*;

    #[test]
    fn the_window_grows_ever_more_slowly_up_to_its_limit() {
        let settings = ReplaySettings { min_window: 1000, max_window: 50_000 };
        let windows = [10, 1000, 16_000, 10_000_000].map(|total| settings.window(total));
        assert_eq!(windows, [10, 1000, 4733, 50_000]);
    }

    #[test]
    fn the_ring_gives_back_the_newest_positions_in_little_memory() {
        let (game, mut expected) = (&Crazyhouse, Vec::new());
        let mut buffer = ReplayBuffer::new(game, 300);
        for seed in 0..30 {
            let (mut state, mut record) = (game.start(), GameRecord::default());
            let moves =
                random::wander(game, &mut game.start(), 40, &mut random::stream(seed, "", &[]));
            for (ply, choice) in (0..).zip(moves) {
                let (action, value) =
                    (game.action(&state, choice), [seed as f32, ply.into(), 0.0, 0.0]);
                record.lessons.push(Lesson {
                    ply,
                    policy: vec![MoveTarget::new(action, 1.0, 0.0)],
                    value,
                });
                record.actions.push(action);
                expected.push((game.fen(&state), action, value));
                game.play(&mut state, choice);
            }
            buffer.add(&record).unwrap();
        }
        for (age, expected) in expected.into_iter().rev().take(300).enumerate() {
            let Example { state, policy, value } = buffer.example(age);
            assert_eq!((game.fen(&state), policy[0][0], value), expected);
        }
        assert!(buffer.bytes() / buffer.len() < BYTES_PER_POSITION);
    }
}
