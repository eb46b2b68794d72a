//! A game whose type is only known when the program runs.

use std::fmt;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use sparring_arena::{Brain, Limit, PlayerSpec, Stop, TunedPlayer};
use sparring_checkpoints::checkpoint::Checkpoint;
use sparring_cluster::WorkerClient;
use sparring_games::files::puzzles::Puzzle;
use sparring_games::{BadInput, Game};
use sparring_records::{StoredGames, Totals};
use sparring_selfplay::Record;
use sparring_training::{
    Benchmark, Machine, Overrides, PlayerNetwork, Simulation, TrainingEvent, TrainingJob,
};

use crate::commands::{
    analyse, doctor, export, games, import, matches, perft, play, puzzles, rate, report, review,
    solve, sweep,
};
use crate::console::Output;

/// Equal to another of the same name.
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

    /// Its name without the size of the board.
    pub(crate) fn rules(&self) -> String {
        self.0.name().split(':').next().unwrap_or_default().into()
    }
}

impl PartialEq for AnyGame {
    fn eq(&self, other: &Self) -> bool {
        self.0.name() == other.0.name()
    }
}

impl fmt::Display for AnyGame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.name())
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
    fn name() -> String = G::name;
    fn check_fen(fen: &str) -> Result<(), BadInput> = check_fen;
    fn brain(network: &PlayerNetwork, spec: &PlayerSpec, default: Limit, machine: &Machine)
        -> Result<Brain, BadInput> = brain;
    fn check_puzzle(puzzle: &Puzzle) -> Result<(), BadInput> = puzzles::check;
    fn check_settings(machine: &Machine, assignments: &[String]) -> Result<()>
        = sweep::check_settings;

    fn analyse(player: &TunedPlayer, arguments: &analyse::Arguments) -> Result<Output>
        = analyse::analyse;
    fn bench(machine: &Machine, overrides: &Overrides, simulation: Simulation, time: Duration)
        -> Result<Benchmark> = sparring_training::benchmark;
    fn doctor() -> Result<Output> = doctor::examine;
    fn export(checkpoint: &Checkpoint, format: export::Format, engine: &str, out: &Path)
        -> Result<Output> = export::export;
    fn grade(player: &TunedPlayer, set: &[&Puzzle], threads: usize, stop: Stop<'_>)
        -> Result<Vec<puzzles::Graded>> = puzzles::grade;
    fn import(arguments: &import::Arguments) -> Result<Output> = import::import;
    fn perft(fen: Option<&str>, depth: u16) -> Result<u64> = perft::count;
    fn play(player: &TunedPlayer, arguments: &play::Arguments, json: bool) -> Result<Output>
        = play::play;
    fn play_match(players: [&TunedPlayer; 2], threads: usize, arguments: &matches::Arguments)
        -> Result<Output> = matches::play;
    fn rate(field: &rate::Field, request: &rate::Request<'_>, machine: &Machine) -> Result<Output>
        = rate::keep_ledgers;
    fn review(player: &TunedPlayer, request: &review::Request<'_>, stop: Stop<'_>) -> Result<review::Reviewed>
        = review::review;
    fn show_game(record: &Record) -> Result<String> = report::show_game;
    fn solve(player: Option<&TunedPlayer>, threads: usize, arguments: &solve::Arguments)
        -> Result<Output> = solve::solve;
    fn train(job: &TrainingJob, stop: Stop<'_>, tell: &mut dyn FnMut(TrainingEvent<'_>)) -> Result<()>
        = train;
    fn work(
        machine: &Machine,
        seed: u64,
        client: &mut WorkerClient<'_>,
        stop: Stop<'_>,
        say: &mut dyn FnMut(String)
    ) -> Result<()> = sparring_training::run_worker;
    fn write_games(games: StoredGames, out: &Path) -> Result<Totals> = games::write;
}

fn check_fen<G: Game>(game: &G, fen: &str) -> Result<(), BadInput> {
    game.parse_fen(fen).map(drop)
}

fn brain<G: Game>(
    game: &G,
    network: &PlayerNetwork,
    spec: &PlayerSpec,
    default: Limit,
    machine: &Machine,
) -> Result<Brain, BadInput> {
    network.brain(game, spec, default, machine)
}

fn train<G: Game>(
    game: &G,
    job: &TrainingJob,
    stop: Stop<'_>,
    tell: &mut dyn FnMut(TrainingEvent<'_>),
) -> Result<()> {
    job.run(game, stop, tell)
}
