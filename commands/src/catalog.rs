//! Which games a program knows.

use sparring_errors::{BadInput, bad_input};

use crate::AnyGame;

pub trait Catalog {
    /// The game that a user or a file calls `name`.
    fn find(&self, name: &str) -> Result<AnyGame, BadInput>;

    /// The same rules on the board that `fen` shows.
    fn sized_for(&self, game: &AnyGame, fen: &str) -> Result<AnyGame, BadInput>;

    /// The game of `doctor` and `import`.
    fn main_game(&self) -> Result<AnyGame, BadInput>;

    /// The games that `doctor --full` trains: all sets of rules, and a board that starts on a smaller one.
    fn examples(&self) -> Result<Vec<AnyGame>, BadInput>;

    /// What the help says that a GAME is.
    fn help(&self) -> String;

    /// The file name of this program. Its engine lies beside it, with `-engine` after that name. The Python
    /// package is no program, and has no engine.
    fn program(&self) -> Option<String>;

    /// Whether the web page can show these games.
    fn has_web_page(&self) -> bool {
        false
    }
}

impl dyn Catalog + '_ {
    /// The name without the size of the board, if that is the default one.
    pub(crate) fn short_name(&self, game: &AnyGame) -> String {
        if self.find(&game.rules()).as_ref() == Ok(game) { game.rules() } else { game.to_string() }
    }

    pub(crate) fn find_if_named(&self, name: Option<&str>) -> Result<Option<AnyGame>, BadInput> {
        name.map(|name| self.find(name)).transpose()
    }
}

/// The games that were handed to `sparring::main`.
pub struct OwnGames(pub Vec<AnyGame>);

impl Catalog for OwnGames {
    /// A name without a size is the first game with those rules.
    fn find(&self, name: &str) -> Result<AnyGame, BadInput> {
        let is_named = |own: String| own.eq_ignore_ascii_case(name.trim());
        let exact = self.0.iter().find(|game| is_named(game.to_string()));
        let found = exact.or_else(|| self.0.iter().find(|game| is_named(game.rules())));
        found.cloned().ok_or_else(|| bad_input!("unknown game '{name}'; choose {}", self.help()))
    }

    fn sized_for(&self, game: &AnyGame, fen: &str) -> Result<AnyGame, BadInput> {
        let reads = |other: &&AnyGame| {
            other.rules() == game.rules()
                && other.environment().read_start(Some(fen), &mut drop).is_ok()
        };
        Ok([game].into_iter().chain(&self.0).find(reads).unwrap_or(game).clone())
    }

    fn main_game(&self) -> Result<AnyGame, BadInput> {
        self.0.first().cloned().ok_or_else(|| bad_input!("this program has no games"))
    }

    fn examples(&self) -> Result<Vec<AnyGame>, BadInput> {
        Ok(self.0.clone())
    }

    fn help(&self) -> String {
        self.0.iter().map(AnyGame::to_string).collect::<Vec<_>>().join(" or ")
    }

    fn program(&self) -> Option<String> {
        let path = std::env::current_exe().unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Some(name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(&name).into())
    }
}
