//! Levels of play, from a first-time player to full strength.
//!
//! A low level searches little and draws its move from what the network considers, so its mistakes
//! are moves that look natural and tactics that it has not seen.

use std::fmt;
use std::str::FromStr;

use rand::seq::IndexedRandom;
use sparring_games::{BadInput, Game, bad_input};

use crate::{Line, Search};

/// Of each level: the most simulations, and the temperature at which its move is drawn.
const LADDER: [(u32, f64); 8] =
    [(0, 3.0), (0, 1.5), (0, 0.8), (4, 1.0), (12, 0.7), (40, 0.5), (150, 0.3), (u32::MAX, 0.0)];
/// So many plies from the standard start are drawn at [`OPENING_TEMPERATURE`] or above.
const OPENING_PLIES: usize = 8;
const OPENING_TEMPERATURE: f64 = 2.0;
/// A move that is only drawn for variety has at most this much less advantage than the best.
const OPENING_TOLERANCE: f32 = 0.12;

/// From 1 to [`Level::TOP`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(usize);

impl Level {
    /// Searches as far as the player's own limit allows.
    pub const TOP: Self = Self(LADDER.len());
    /// The limit of a player that has a level and no other limit.
    pub const SIMULATIONS: u32 = 800;

    pub fn new(number: u32) -> Option<Self> {
        (1..=LADDER.len()).contains(&(number as usize)).then_some(Self(number as usize))
    }

    /// For UCI's `Skill Level`, of which 20 is full strength without any variety.
    pub fn of_skill(skill: u32) -> Option<Self> {
        (skill < 20).then(|| Self(1 + skill as usize * (LADDER.len() - 1) / 20))
    }

    pub const fn number(self) -> u32 {
        self.0 as u32
    }

    pub fn most_simulations(self) -> u32 {
        LADDER[self.0 - 1].0
    }

    /// The move to play after `search`, in a game that has had `plies` from `start`. A proved result
    /// is never given away, and a move that is proved to lose is never drawn.
    pub fn choose<G: Game>(
        self,
        search: &mut Search<G>,
        start: &G::State,
        plies: usize,
    ) -> Option<G::Move> {
        let (game, mover, lines) = (&search.game, search.mover(), search.lines());
        let is_opening = plies < OPENING_PLIES && game.fen(start) == game.fen(&game.start());
        let own = LADDER[self.0 - 1].1;
        if search.proof().is_some() || (own == 0.0 && !is_opening) {
            return search.choose_move();
        }
        let advantage = |line: &Line<G::Move>| Some(line.value?.seen_by(mover).advantage());
        let least = lines.first().and_then(advantage).map(|best| best - OPENING_TOLERANCE);
        let size = |line: &Line<G::Move>| f64::from(line.visits as f32 + line.prior);
        let largest = lines.iter().map(size).fold(f64::MIN_POSITIVE, f64::max);
        let weight = |line: &Line<G::Move>| {
            let is_sound = is_opening && advantage(line) >= least;
            let temperature = if is_sound { own.max(OPENING_TEMPERATURE) } else { own };
            let loses = line.proof.is_some_and(|proof| proof.winner == Some(!mover));
            if loses { 0.0 } else { (size(line) / largest).powf(1.0 / temperature) }
        };
        let drawn = lines.choose_weighted(&mut search.random, weight).map(|line| line.moves[0]);
        drawn.ok().or_else(|| search.best_move())
    }
}

impl FromStr for Level {
    type Err = BadInput;

    fn from_str(text: &str) -> Result<Self, BadInput> {
        let level = text.trim().parse().ok().and_then(Self::new);
        level.ok_or_else(|| bad_input!("level is from 1 to {}, not '{text}'", Self::TOP))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
