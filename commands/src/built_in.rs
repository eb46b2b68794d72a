//! The games that come with Sparring.

use sparring_errors::BadInput;
use sparring_games::{GameSpec, with_game};

use crate::{AnyGame, Catalog};

pub struct BuiltIn;

fn game_of(spec: GameSpec) -> AnyGame {
    with_game!(spec, game => AnyGame::new(game))
}

impl Catalog for BuiltIn {
    fn find(&self, name: &str) -> Result<AnyGame, BadInput> {
        name.parse().map(game_of)
    }

    fn sized_for(&self, game: &AnyGame, fen: &str) -> Result<AnyGame, BadInput> {
        game.to_string().parse::<GameSpec>()?.sized_for(fen).map(game_of)
    }

    fn main_game(&self) -> Result<AnyGame, BadInput> {
        self.find("crazyhouse")
    }

    fn examples(&self) -> Result<Vec<AnyGame>, BadInput> {
        let names = [
            "crazyhouse",
            "clobber",
            "cannibal",
            "san-jego",
            "san-jego-oppose",
            "clobber:8x8",
            "connect-four",
        ];
        names.into_iter().map(|name| self.find(name)).collect()
    }

    fn help(&self) -> String {
        "clobber, cannibal, san-jego or san-jego-oppose, each with an optional size
            such as clobber:10x10; crazyhouse; or connect-four"
            .into()
    }

    fn program(&self) -> Option<String> {
        Some("sparring".into())
    }

    fn has_web_page(&self) -> bool {
        true
    }
}
