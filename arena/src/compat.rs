//! Names of earlier releases.

use anyhow::Result;
use sparring_games::Game;

#[deprecated = "renamed to `Agent`"]
pub use crate::Agent as Seat;
#[deprecated = "renamed to `Pentanomial`"]
pub use crate::stats::Pentanomial as Pairs;
use crate::{Agent, Player, Stop, TunedPlayer};

#[deprecated = "renamed to `ExternalEngine`"]
pub type Engine = crate::ExternalEngine;

impl Player {
    #[deprecated = "use `TunedPlayer::agent`"]
    pub fn seat<'a, G: Game>(
        &self,
        game: &G,
        tables: usize,
        stop: Stop<'a>,
    ) -> Result<Box<dyn Agent<G> + 'a>> {
        TunedPlayer::from(self.clone()).agent(game, tables, stop)
    }
}
