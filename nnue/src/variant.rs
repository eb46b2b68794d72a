use serde::{Deserialize, Serialize};
use sparring_errors::{BadInput, refuse};
use sparring_games::{GameSpec, Symmetry};

/// A game that both Sparring and Fairy-Stockfish play. Files store these by their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Variant {
    Crazyhouse,
    Clobber,
    Clobber10,
}

/// Evaluates `body` with `game` bound to the [`Game`](sparring_games::Game) of a variant.
macro_rules! with_game {
    ($variant:expr, $game:ident => $body:expr) => {
        match $variant {
            $crate::Variant::Crazyhouse => {
                let $game = &sparring_games::Crazyhouse;
                $body
            }
            $crate::Variant::Clobber => {
                let $game = &sparring_games::Clobber::<1>::new($variant.game());
                $body
            }
            $crate::Variant::Clobber10 => {
                let $game = &sparring_games::Clobber::<2>::new($variant.game());
                $body
            }
        }
    };
}
pub(crate) use with_game;

impl Variant {
    pub const ALL: [Self; 3] = [Self::Crazyhouse, Self::Clobber, Self::Clobber10];

    /// Returns the variant of the game that Sparring calls `game`.
    pub fn of(game: &str) -> Result<Self, BadInput> {
        let Some(variant) = Self::ALL.into_iter().find(|it| game.parse() == Ok(it.game())) else {
            refuse!(
                "Fairy-Stockfish does not play {game}, so it has no NNUE; there is one for crazyhouse, \
                 clobber:5x6 and clobber:10x10"
            );
        };
        Ok(variant)
    }

    pub fn game(self) -> GameSpec {
        let name = match self {
            Self::Crazyhouse => "crazyhouse",
            Self::Clobber => "clobber:5x6",
            Self::Clobber10 => "clobber:10x10",
        };
        name.parse().expect("these games are built in")
    }

    /// Returns the files and the ranks.
    pub(crate) fn size(self) -> [usize; 2] {
        match self {
            Self::Crazyhouse => [8, 8],
            Self::Clobber => [5, 6],
            Self::Clobber10 => [10, 10],
        }
    }

    pub(crate) fn squares(self) -> usize {
        self.size().iter().product()
    }

    /// Whether its student shares weights across the board, as [filters](crate::filters).
    pub(crate) fn has_filters(self) -> bool {
        self != Self::Crazyhouse
    }

    /// The symmetries under which a position is trained on. A Crazyhouse student needs none, because
    /// its weights are [mirrored](crate::factors).
    pub(crate) fn symmetries(self) -> &'static [Symmetry] {
        let [files, ranks] = self.size();
        match self {
            Self::Crazyhouse => &[Symmetry::IDENTITY],
            Self::Clobber | Self::Clobber10 => Symmetry::of_board(files, ranks),
        }
    }
}
