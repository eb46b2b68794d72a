//! Levels of play, from a first-time player to full strength.
//!
//! A low level searches little and draws its move from what the network considers, so its mistakes
//! are moves that look natural and tactics that it has not seen.

use std::fmt;
use std::str::FromStr;

use rand::seq::IndexedRandom;
use sparring_errors::{BadInput, bad_input};
use sparring_games::Game;

use crate::{Line, Proof, Search};

/// Each level's most simulations, and the temperature at which its move is drawn. The steps were measured to
/// be even for the shipped players. Games like chess, which one move can lose, are far more sensitive to the
/// temperature than games of stones, so each kind has its own ladder.
const WITH_PIECES: [(u32, f64); LEVELS] = [
    (0, 3.8),
    (0, 2.85),
    (0, 2.17),
    (0, 1.6),
    (0, 0.93),
    (10, 0.75),
    (40, 0.56),
    (100, 0.43),
    (280, 0.28),
    FULL,
];
const WITH_STONES: [(u32, f64); LEVELS] = [
    (0, 100.0),
    (0, 5.2),
    (0, 2.45),
    (0, 1.13),
    (2, 2.4),
    (2, 1.4),
    (5, 1.05),
    (14, 0.8),
    (40, 0.57),
    FULL,
];
const FULL: (u32, f64) = (u32::MAX, 0.0);
const LEVELS: usize = 10;
/// For variety, moves are drawn at random for this many plies from the standard start.
const OPENING_PLIES: usize = 8;
/// The least temperature in the opening: for the policy alone, and for a move that search has found sound.
const OPENING_TEMPERATURES: [f64; 2] = [2.0, 3.0];
/// A move that is only drawn for variety has at most this much less advantage than the best.
const OPENING_TOLERANCE: f32 = 0.12;

/// A playing strength, from 1 to [`Level::TOP`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level(usize);

impl Level {
    /// Searches as far as the player's own limit allows.
    pub const TOP: Self = Self(LEVELS);
    /// The limit of a player that has a level and no other limit.
    pub const SIMULATIONS: u32 = 500;

    pub fn new(number: u32) -> Option<Self> {
        (1..=LEVELS).contains(&(number as usize)).then_some(Self(number as usize))
    }

    /// Converts UCI's `Skill Level`. Its 20 gives `None`, which is full strength without any variety.
    pub fn of_skill(skill: u32) -> Option<Self> {
        (skill < 20).then(|| Self(1 + skill as usize * (LEVELS - 1) / 20))
    }

    pub const fn number(self) -> u32 {
        self.0 as u32
    }

    pub fn is_top(self) -> bool {
        self == Self::TOP
    }

    /// Readies `search` for a move at this level, and returns how many of the `simulations` it may take. The
    /// move is one of `only`, unless that is empty.
    ///
    /// With a free choice, the top level plays the move that its `book` has for the position. A lower level and
    /// the bare policy forget the tree, which would make them stronger than they are meant to be.
    pub fn prepare<G: Game>(
        self,
        search: &mut Search<G>,
        simulations: u32,
        only: Vec<G::Move>,
        book: impl FnOnce(&G, &G::State) -> Option<G::Move>,
    ) -> u32 {
        if !self.is_top() || simulations == 0 {
            search.forget();
        }
        if self.is_top()
            && only.is_empty()
            && let Some(choice) = book(&search.game, search.position())
        {
            search.restrict(vec![choice]);
            return simulations.min(1);
        }
        search.restrict(only);
        simulations.min(self.settings(&search.game).0)
    }

    fn settings<G: Game>(self, game: &G) -> (u32, f64) {
        (if game.shape().has_many_move_types() { WITH_PIECES } else { WITH_STONES })[self.0 - 1]
    }

    /// Draws a move in proportion to `(visits + prior)^(1 / temperature)`, `plies` into a game from `start`.
    /// A proved result is never given away, and a move that is proved to lose is never drawn.
    pub fn choose<G: Game>(
        self,
        search: &mut Search<G>,
        start: &G::State,
        plies: usize,
    ) -> Option<G::Move> {
        let game = &search.game;
        let mover = search.mover();
        let lines = search.lines();
        let is_opening = plies < OPENING_PLIES && game.fen(start) == game.fen(&game.start());
        let temperature = self.settings(game).1;
        let loses = |proof: Option<Proof>| proof.is_some_and(|proof| proof.winner == Some(!mover));
        let is_lost = loses(search.proof());
        let may_vary = if is_opening {
            search.proof().is_none() || is_lost
        } else {
            search.proof().is_none() && temperature > 0.0
        };
        if !may_vary {
            return search.choose_move();
        }
        let advantage = |line: &Line<G::Move>| Some(line.value?.seen_by(mover).advantage());
        let least = lines.first().and_then(advantage).map(|best| best - OPENING_TOLERANCE);
        let size = |line: &Line<G::Move>| f64::from(line.visits as f32 + line.prior);
        let largest = lines.iter().map(size).fold(f64::MIN_POSITIVE, f64::max);
        let weight = |line: &Line<G::Move>| {
            let is_sound = is_opening && advantage(line) >= least;
            let varied = temperature.max(OPENING_TEMPERATURES[usize::from(least.is_some())]);
            let share =
                (size(line) / largest).powf(1.0 / if is_sound { varied } else { temperature });
            if loses(line.proof) && !is_lost { 0.0 } else { share }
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
