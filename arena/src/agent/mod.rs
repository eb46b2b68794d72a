mod searching;

use anyhow::{Context, Result};
use rand::seq::IndexedRandom;
use sparring_games::files::book::Opening;
use sparring_games::{Game, random};
use sparring_search::{Clock, Level, Search, Wdl};

pub use self::searching::{Evaluation, SearchAgent};

/// Why a player lost without being beaten on the board.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forfeit(pub String);

/// What a player is told when it is to move.
pub struct Turn<'a, G: Game> {
    /// Which of the agent's game slots.
    pub table: usize,
    pub line: &'a Opening<G>,
    /// Where `line` ends. It has a legal move.
    pub position: &'a G::State,
    /// White's and Black's.
    pub clocks: [Clock; 2],
    /// Differs from game to game.
    pub seed: u64,
}

pub enum Reply<M> {
    Move(M),
    /// Ask again after [`Agent::flush`].
    Thinking,
    Forfeit(Forfeit),
}

/// One player in several games at once, each in its slot.
pub trait Agent<G: Game> {
    fn new_game(&mut self, _slot: usize, _position: &G::State) {}

    /// Hears of every move in a slot, its own too.
    fn observe(&mut self, _slot: usize, _choice: G::Move) {}

    fn think(&mut self, turn: &Turn<'_, G>) -> Result<Reply<G::Move>>;

    /// As [`Agent::think`]. An agent with one slot shows `watch` its search every few milliseconds.
    #[doc(hidden)]
    fn think_watched(
        &mut self,
        turn: &Turn<'_, G>,
        _watch: &mut dyn FnMut(&Search<G>),
    ) -> Result<Reply<G::Move>> {
        self.think(turn)
    }

    /// For the searches from now on. Only our own search has levels.
    #[doc(hidden)]
    fn set_level(&mut self, _level: Option<Level>) {}

    /// The line and the mover's value that an outside engine gave with its last move.
    #[doc(hidden)]
    fn reported(&self) -> Option<(Vec<G::Move>, Wdl)> {
        None
    }

    /// Starts on what [`Agent::flush`] will finish, so that another agent's batch can go beside it.
    fn submit(&mut self) -> Result<()> {
        Ok(())
    }

    /// Evaluates what all the slots are waiting for.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// The search behind the last reply in a slot, if there was one.
    fn search(&self, _slot: usize) -> Option<&Search<G>> {
        None
    }

    fn evaluations(&self) -> u64 {
        0
    }
}

pub struct RandomAgent<G>(pub G);

impl<G: Game> Agent<G> for RandomAgent<G> {
    fn think(&mut self, turn: &Turn<'_, G>) -> Result<Reply<G::Move>> {
        let random = &mut random::stream(turn.seed, "random", &[turn.line.moves.len() as u64]);
        Ok(Reply::Move(*self.0.moves(turn.position).choose(random).context("no legal move")?))
    }
}
