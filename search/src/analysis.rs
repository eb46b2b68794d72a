use sparring_games::Game;

use crate::{Line, Proof, Search, Wdl};

/// One player's view of one position.
pub struct Analysis<G: Game> {
    /// The move that it plays.
    pub best: G::Move,
    /// The root moves' lines, best first. A player that does not use our search has only the move it plays.
    pub lines: Vec<Line<G::Move>>,
    /// The position's value for the mover, if the player gives one.
    pub value: Option<Wdl>,
    pub proof: Option<Proof>,
}

impl<G: Game> Analysis<G> {
    pub fn of(search: &Search<G>, best: G::Move) -> Self {
        let value = Some(search.value().seen_by(search.mover()));
        let mut lines = search.lines();
        lines.iter_mut().take(1).for_each(|line| search.complete(line));
        Self { best, lines, value, proof: search.proof() }
    }
}
