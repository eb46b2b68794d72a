//! The most recent positions, with their targets.

use std::collections::VecDeque;

use anyhow::Result;
use ndarray::{Array2, ArrayView1};
use rand::Rng;
use sparring_games::random::Random;
use sparring_games::{Game, Outcome, Side};
use sparring_search::Value;
use sparring_selfplay::{MoveTarget, Record, TrainingTarget, td_lambda};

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
    outcome: Option<Outcome>,
}

/// What a row holds beside its policy.
#[derive(Clone, Copy)]
struct Position {
    /// The game's number, which wraps.
    game: u32,
    ply: u16,
    /// Whether `value` is the target as it stands: it is proved, or no search made it.
    is_final: bool,
    /// The side that `value` was given for.
    side: Side,
    value: Value,
}

/// One position and its targets.
pub struct Example<'a, G: Game> {
    pub state: G::State,
    /// The bits of each [`MoveTarget`], up to the first [`NO_ACTION`].
    pub policy: ArrayView1<'a, [u16; 3]>,
    pub value: [f32; 4],
    /// Whether the mover is proved to lose. That is not so if only the moves that were tried are.
    pub is_lost: bool,
}

impl<G: Game> Example<'_, G> {
    pub fn targets(&self) -> impl Iterator<Item = MoveTarget> {
        let targets = self.policy.iter().map(|&bits| MoveTarget(bits));
        targets.take_while(|target| target.action() != NO_ACTION)
    }
}

/// A ring of rows, one for each position.
pub struct ReplayBuffer<G: Game> {
    game: G,
    start: G::State,
    policies: Array2<[u16; 3]>,
    positions: Vec<Position>,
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
            policies: Array2::from_elem((capacity, TrainingTarget::MOST_MOVES), [0; 3]),
            positions: Vec::with_capacity(capacity),
            rows_written: 0,
            games: VecDeque::new(),
            first_game: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// The memory that a full buffer holds, counting the allocator's bookkeeping.
    pub fn bytes(&self) -> usize {
        const PER_ALLOCATION: usize = 16;
        let of_game = |game: &StoredGame<G>| {
            let start =
                game.start.as_deref().map_or(0, |start| size_of_val(start) + PER_ALLOCATION);
            start + size_of_val(&*game.moves) + PER_ALLOCATION
        };
        let rows = 6 * self.policies.len() + size_of::<Position>() * self.positions.capacity();
        let games = self.games.capacity() * size_of::<StoredGame<G>>();
        rows + games + self.games.iter().map(of_game).sum::<usize>()
    }

    pub fn clear(&mut self) {
        self.rows_written = 0;
        self.positions.clear();
        self.games.clear();
    }

    pub fn add(&mut self, record: &Record) -> Result<()> {
        let replayed = record.replay(&self.game)?;
        if record.targets.is_empty() {
            return Ok(());
        }
        let number = self.first_game.wrapping_add(self.games.len() as u32);
        let start = record.start.is_some().then(|| Box::new(replayed.start));
        self.games.push_back(StoredGame {
            start,
            moves: replayed.moves.into(),
            outcome: record.outcome,
        });
        for target in &record.targets {
            self.rows_written += 1;
            let row = self.row(0);
            let mut policy = self.policies.row_mut(row);
            policy.fill([NO_ACTION; 3]);
            policy.iter_mut().zip(&target.policy).for_each(|(to, from)| *to = from.0);
            let side = target.search.map_or(Side::White, |search| search.mover);
            let (is_final, value) = (
                target.search.is_none_or(|search| search.proved),
                Value::new(side, target.value.into()),
            );
            let position = Position { game: number, ply: target.ply, is_final, side, value };
            match self.positions.get_mut(row) {
                Some(old) => *old = position,
                None => self.positions.push(position),
            }
        }
        let oldest = self.position(self.len() - 1).game;
        self.games.drain(..oldest.wrapping_sub(self.first_game) as usize);
        self.first_game = oldest;
        Ok(())
    }

    /// One of the newest `window` positions. The buffer must not be empty.
    pub fn draw(&self, window: usize, lambda: f32, random: &mut Random) -> Example<'_, G> {
        self.example(random.random_range(0..window.clamp(1, self.len()) as u64) as usize, lambda)
    }

    /// The position with `age` newer ones, and its TD(`lambda`) value target.
    pub fn example(&self, age: usize, lambda: f32) -> Example<'_, G> {
        let Position { game, ply, side, value, is_final } = self.position(age);
        let stored = &self.games[game.wrapping_sub(self.first_game) as usize];
        let mut state = stored.start.as_deref().unwrap_or(&self.start).clone();
        for &choice in &stored.moves[..ply.into()] {
            self.game.play(&mut state, choice);
        }
        // The rest of a game lies in the next newer rows. Nothing after a final value counts.
        let mut last = age;
        while !self.position(last).is_final && last > 0 && self.position(last - 1).game == game {
            last -= 1;
        }
        let target = (last..=age).fold(stored.outcome.map(Value::from), |next, age| {
            let Position { value, is_final, .. } = self.position(age);
            Some(td_lambda(value, is_final, next, lambda))
        });
        let is_lost = is_final && value.seen_by(side).loss >= 1.0;
        let value = target.unwrap_or(value).seen_by(side).to_array();
        Example { state, policy: self.policies.row(self.row(age)), value, is_lost }
    }

    fn position(&self, age: usize) -> Position {
        self.positions[self.row(age)]
    }

    fn row(&self, age: usize) -> usize {
        ((self.rows_written - 1 - age as u64) % self.policies.nrows() as u64) as usize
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
    fn td_lambda_is_applied_when_a_position_is_drawn() {
        let game = &Crazyhouse;
        let (mut state, mut record) = (game.start(), Record::default());
        // Each with the mover's chance to win by search, and whether that is proved.
        let plies = [("e4", 0.6, false), ("e5", 0.0, true), ("d4", 0.2, false), ("d5", 0.4, false)];
        for (ply, (text, win, proved)) in (0..).zip(plies) {
            let choice = game.parse_move(&state, text).unwrap();
            let mut target = TrainingTarget::new(ply, Vec::new(), [win, 0.0, 1.0 - win, 0.0]);
            let info = serde_json::json!({ "mover": game.mover(&state), "proved": proved });
            target.search = serde_json::from_value(info).unwrap();
            record.targets.push(target);
            record.actions.push(game.action(&state, choice));
            game.play(&mut state, choice);
        }
        let black_wins = Some(Outcome::win(Side::Black));
        // The ring wraps, and holds a newer game too.
        for (outcome, lambda, expected) in [
            (black_wins, 0.0, [0.6, 0.0, 0.2, 0.4]),
            (black_wins, 0.5, [0.8, 0.0, 0.25, 0.7]),
            (black_wins, 1.0, [1.0, 0.0, 0.0, 1.0]),
            (None, 0.5, [0.8, 0.0, 0.4, 0.4]),
        ] {
            let mut buffer = ReplayBuffer::new(game, 10);
            record.outcome = outcome;
            (0..4).for_each(|_| buffer.add(&record).unwrap());
            for (ply, win) in expected.into_iter().enumerate() {
                let drawn = buffer.example(7 - ply, lambda).value;
                assert!((drawn[0] - win).abs() < 1e-6, "λ {lambda}, ply {ply}: {drawn:?}");
                assert_eq!(drawn, record.value_targets(lambda)[ply]);
            }
        }
    }

    #[test]
    fn the_ring_gives_back_the_newest_positions_in_little_memory() {
        let (game, mut expected) = (&Crazyhouse, Vec::new());
        let mut buffer = ReplayBuffer::new(game, 300);
        for seed in 0..30 {
            let (mut state, mut record) = (game.start(), Record::default());
            let moves =
                random::wander(game, &mut game.start(), 40, &mut random::stream(seed, "", &[]));
            for (ply, choice) in (0..).zip(moves) {
                let (action, value) =
                    (game.action(&state, choice), [seed as f32, ply.into(), 0.0, 0.0]);
                record.targets.push(TrainingTarget::new(
                    ply,
                    vec![MoveTarget::new(action, 1.0, 0.0)],
                    value,
                ));
                record.actions.push(action);
                expected.push((game.fen(&state), action, value));
                game.play(&mut state, choice);
            }
            buffer.add(&record).unwrap();
        }
        for (age, expected) in expected.into_iter().rev().take(300).enumerate() {
            let Example { state, policy, value, .. } = buffer.example(age, 0.9);
            assert_eq!((game.fen(&state), policy[0][0], value), expected);
        }
        assert!(buffer.bytes() / buffer.len() < BYTES_PER_POSITION);
    }
}
