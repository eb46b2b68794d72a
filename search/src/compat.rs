//! Names of earlier releases.

use sparring_games::Game;

#[deprecated = "renamed to `SearchStep`"]
pub use crate::SearchStep as Step;
#[deprecated = "renamed to `SelectionRule`"]
pub use crate::SelectionRule as Rule;
use crate::{Search, Value};

#[deprecated = "renamed to `Wdl`"]
pub type Prospect = crate::Wdl;

impl<G: Game> Search<G> {
    #[deprecated = "renamed to `network_value`"]
    pub fn estimate(&self) -> Value {
        self.network_value()
    }
}
