//! A game whose type is only known when the program runs.

use std::fmt;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use sparring_arena::Player;
use sparring_checkpoints::Checkpoint;
use sparring_errors::BadInput;
use sparring_formats::book::BookText;
use sparring_formats::puzzles::Puzzle;
use sparring_games::Game;
use sparring_network::Folded;
use sparring_records::{Record, StoredGames, Totals};
use sparring_search::Stop;
use sparring_training::{Environment, Machine};

use crate::commands::{
    analyse, bench, book, export, games, import, matches, perft, play, puzzles, rate, report,
    review, solve,
};
use crate::console::Output;

/// Two of these are equal if their games have the same name.
#[derive(Clone)]
pub struct AnyGame(Rc<dyn Commands>);

impl AnyGame {
    /// This is what compiles every command for `G`.
    pub fn new<G: Game>(game: G) -> Self {
        Self(Rc::new(Typed(game)))
    }

    pub(crate) fn commands(&self) -> &dyn Commands {
        &*self.0
    }

    pub(crate) fn environment(&self) -> &dyn Environment {
        self.0.environment()
    }

    /// Its name without the size of the board.
    pub(crate) fn rules(&self) -> String {
        self.environment().name().split(':').next().unwrap_or_default().into()
    }
}

impl PartialEq for AnyGame {
    fn eq(&self, other: &Self) -> bool {
        self.environment().name() == other.environment().name()
    }
}

impl fmt::Display for AnyGame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.environment().name())
    }
}

struct Typed<G>(G);

/// Declares the methods of [`Commands`], each of which calls a generic function with the game first.
macro_rules! commands {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty = $function:expr;)*) => {
        pub(crate) trait Commands {
            $(fn $name(&self, $($argument: $kind),*) -> $result;)*
        }

        impl<G: Game> Commands for Typed<G> {
            $(fn $name(&self, $($argument: $kind),*) -> $result {
                $function(&self.0, $($argument),*)
            })*
        }
    };
}

commands! {
    fn environment() -> &dyn Environment = environment;
    fn check_puzzle(puzzle: &Puzzle) -> Result<(), BadInput> = puzzles::check;

    fn analyse(player: &Player, arguments: &analyse::Arguments) -> Result<Output>
        = analyse::analyse;
    fn build_book(player: &Player, threads: usize, arguments: &book::Arguments) -> Result<Output>
        = book::build;
    fn export(checkpoint: &Checkpoint, book: Option<&BookText>, format: export::Format, engine: &str, out: &Path)
        -> Result<Output> = export::export;
    fn grade(player: &Player, set: &[&Puzzle], threads: usize, stop: Stop<'_>)
        -> Result<Vec<puzzles::Graded>> = puzzles::grade;
    fn import(arguments: &import::Arguments) -> Result<Output> = import::import;
    fn perft(fen: Option<&str>, depth: u16) -> Result<u64> = perft::count;
    fn play(player: &Player, arguments: &play::Arguments, json: bool) -> Result<Output>
        = play::play;
    fn play_match(players: [&Player; 2], threads: usize, arguments: &matches::Arguments)
        -> Result<Output> = matches::play;
    fn rate(field: &rate::Field, request: &rate::Request<'_>, machine: &Machine) -> Result<Output>
        = rate::rate_field;
    fn review(player: &Player, request: &review::Request<'_>, stop: Stop<'_>) -> Result<review::Reviewed>
        = review::review;
    fn show_game(record: &Record) -> Result<String> = report::show_game;
    fn solve(player: Option<&Player>, threads: usize, arguments: &solve::Arguments)
        -> Result<Output> = solve::solve;
    fn time_play(network: &Folded, games: &[Record], time: Duration) -> Result<f64>
        = bench::engine::measure;
    fn write_games(games: StoredGames, out: &Path) -> Result<Totals> = games::write;
}

fn environment<G: Game>(game: &G) -> &dyn Environment {
    game
}
