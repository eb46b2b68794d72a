use anyhow::{Context, Result};
use rand::seq::IndexedRandom;
use sparring_games::{Game, GameLine, random};
use sparring_search::{Clock, Level, Search, Wdl};

/// Why a player lost without being beaten on the board.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forfeit(pub String);

/// What a player is told when it is to move.
pub struct Turn<'a, G: Game> {
    /// The index of the agent's slot that holds this game.
    pub slot: usize,
    pub line: &'a GameLine<G>,
    /// The position at the end of `line`. It has a legal move.
    pub position: &'a G::State,
    /// White's clock comes first.
    pub clocks: [Clock; 2],
    /// Whether the time that this move takes comes off the clock.
    pub is_clock_running: bool,
    /// The seed differs from game to game.
    pub seed: u64,
    /// Whether the move will be played in a game. Only then does a player look into its book.
    pub is_played: bool,
}

pub enum Reply<M> {
    Move(M),
    /// Ask again after [`Agent::flush`].
    Thinking,
    Forfeit(Forfeit),
}

pub type Watch<'a, G> = &'a mut dyn FnMut(&Search<G>);

/// One player in several games at once, each in its slot.
pub trait Agent<G: Game> {
    fn new_game(&mut self, _slot: usize, _position: &G::State) {}

    /// Hears of every move in a slot, its own too.
    fn observe(&mut self, _slot: usize, _choice: G::Move) {}

    /// Asks for a move. Our own search, if it has a single slot, calls `watch` every few milliseconds.
    fn think(&mut self, turn: &Turn<'_, G>, watch: Watch<'_, G>) -> Result<Reply<G::Move>>;

    /// Searches for a moment while the other side is to move in the only slot. Returns whether more of that would
    /// be of use.
    fn ponder(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Sets the level of all later searches. Only our own search has levels.
    fn set_level(&mut self, _level: Option<Level>) {}

    /// The line and the mover's value that an outside engine gave with its last move.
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
    fn think(&mut self, turn: &Turn<'_, G>, _: Watch<'_, G>) -> Result<Reply<G::Move>> {
        let random = &mut random::stream(turn.seed, "random", &[turn.line.moves.len() as u64]);
        Ok(Reply::Move(*self.0.moves(turn.position).choose(random).context("no legal move")?))
    }
}
