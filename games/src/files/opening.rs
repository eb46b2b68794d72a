use crate::Game;

/// A position, and the moves that led to it.
#[derive(Clone, Debug)]
pub struct Opening<G: Game> {
    pub start: G::State,
    pub moves: Vec<G::Move>,
}

impl<G: Game> Opening<G> {
    pub fn position(&self, game: &G) -> G::State {
        let mut state = self.start.clone();
        self.moves.iter().for_each(|&choice| game.play(&mut state, choice));
        state
    }
}
