pub mod analyse;
pub mod bench;
pub mod book;
pub mod doctor;
pub mod export;
mod finish;
pub mod games;
pub mod import;
mod match_pgn;
pub mod matches;
pub mod perft;
mod pin;
pub mod play;
pub mod puzzles;
pub mod rate;
pub mod report;
pub mod review;
pub mod solve;
mod status;
pub mod sweep;
mod train;
mod verify;
mod worker;

use anyhow::Result;
use clap::Subcommand;

use crate::catalog::Catalog;
use crate::console::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Train a player by self-play, or resume a run
    Train(train::Arguments),
    /// Play games for a learner that trains with --store
    Worker(worker::Arguments),
    /// Make a run's strongest player for play under a clock
    Finish(finish::Arguments),
    /// Keep a checkpoint from being deleted as its run goes on
    Pin(pin::Arguments),
    /// Show how far a run has come
    Status(status::Arguments),
    /// Chart one or more runs in a single HTML file
    Report(report::Arguments),
    /// Train several settings for equal time, and compare them
    Sweep(sweep::Arguments),
    /// Write a run's games as PGN or as NumPy arrays
    Games(games::Arguments),
    /// Score a player on positions with known best moves
    Puzzles(puzzles::Arguments),
    /// Play two players against each other and estimate their Elo difference
    Match(matches::Arguments),
    /// Put a run's checkpoints and other players on one Elo scale
    Rate(rate::Arguments),
    /// Play a game against a player, in the terminal or the browser
    Play(play::Arguments),
    /// Find the mistakes in games, and each side's accuracy
    Review(review::Arguments),
    /// Show a player's best moves in a position
    Analyse(analyse::Arguments),
    /// Find the exact result of a position, or write solved positions for `puzzles`
    Solve(solve::Arguments),
    /// Check the certificate of a solved board
    Verify(verify::Arguments),
    /// Build an opening book from deep searches and proofs
    Book(book::Arguments),
    /// Write a checkpoint as ONNX, a UCI engine or a web page
    Export(export::Arguments),
    /// Read games from PGN for `train --data`
    Import(import::Arguments),
    /// Count move sequences, to check the rules
    Perft(perft::Arguments),
    /// Measure self-play and training against what this machine can do
    Bench(bench::Arguments),
    /// Check libtorch and every device
    Doctor(doctor::Arguments),
}

impl Command {
    pub fn run(self, catalog: &dyn Catalog, json: bool) -> Result<Output> {
        match self {
            Self::Train(arguments) => train::run(catalog, arguments),
            Self::Worker(arguments) => worker::run(catalog, arguments),
            Self::Finish(arguments) => finish::run(catalog, &arguments),
            Self::Pin(arguments) => pin::run(&arguments),
            Self::Status(arguments) => status::run(&arguments),
            Self::Puzzles(arguments) => puzzles::run(catalog, &arguments),
            Self::Match(arguments) => matches::run(catalog, &arguments),
            Self::Rate(arguments) => rate::run(catalog, &arguments),
            Self::Play(arguments) => play::run(catalog, &arguments, json),
            Self::Review(arguments) => review::run(catalog, &arguments),
            Self::Analyse(arguments) => analyse::run(catalog, &arguments),
            Self::Solve(arguments) => solve::run(catalog, &arguments),
            Self::Verify(arguments) => verify::run(&arguments),
            Self::Book(arguments) => book::run(catalog, &arguments),
            Self::Import(arguments) => import::run(catalog, &arguments),
            Self::Perft(arguments) => perft::run(catalog, &arguments),
            Self::Bench(arguments) => bench::run(catalog, arguments),
            Self::Report(arguments) => report::run(catalog, &arguments),
            Self::Sweep(arguments) => sweep::run(catalog, &arguments),
            Self::Games(arguments) => games::run(catalog, &arguments),
            Self::Export(arguments) => export::run(catalog, &arguments),
            Self::Doctor(arguments) => doctor::run(catalog, arguments),
        }
    }
}
