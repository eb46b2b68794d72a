use crate::Game;

/// What a game can tell a person beyond its rules. [`Game::explainer`] gives it.
pub trait Explain<G: Game> {
    /// Why [`Game::parse_move`] refuses `text`.
    fn why_illegal(&self, _state: &G::State, _text: &str) -> Option<String> {
        None
    }

    /// Why the game is over, if it is.
    fn why_over(&self, _state: &G::State) -> Option<String> {
        None
    }

    /// The square of the mover's king, as an index of the diagram's squares, if it is in check.
    fn checked_king(&self, _state: &G::State) -> Option<usize> {
        None
    }

    /// Whether the board is shown the same way up to both sides, as it is where pieces fall.
    fn stands_upright(&self) -> bool {
        false
    }

    /// What [`Game::parse_fen`] leaves out of a `text` that it accepts.
    fn fen_warning(&self, _text: &str) -> Option<String> {
        None
    }
}

/// The default of [`Game::explainer`], which explains nothing.
pub struct Silent;

impl<G: Game> Explain<G> for Silent {}
