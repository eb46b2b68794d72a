mod analyse;
mod bench;
mod contest;
mod doctor;
mod export;
mod import;
mod perft;
mod play;
mod puzzles;
mod rate;
mod report;
mod status;
mod train;
mod worker;

use anyhow::Result;
use clap::Subcommand;

use crate::console::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Train a player by self-play, or resume a run
    Train(train::Arguments),
    /// Play games for a learner that trains with --store
    Worker(worker::Arguments),
    /// Show how far a run has come
    Status(status::Arguments),
    /// Chart one or more runs in a single HTML file
    Report(report::Arguments),
    /// Score a player on positions with known best moves
    Puzzles(puzzles::Arguments),
    /// Play two players against each other and estimate their Elo difference
    Match(contest::Arguments),
    /// Put a run's checkpoints and other players on one Elo scale
    Rate(rate::Arguments),
    /// Play a game against a player in the terminal
    Play(play::Arguments),
    /// Show a player's best moves in a position
    Analyse(analyse::Arguments),
    /// Write a checkpoint as ONNX, a UCI engine or a web page
    Export(export::Arguments),
    /// Read Crazyhouse games from PGN for `train --data`
    Import(import::Arguments),
    /// Count move sequences, to check the rules
    Perft(perft::Arguments),
    /// Measure self-play and training against what this machine can do
    Bench(bench::Arguments),
    /// Check libtorch and every device
    Doctor,
}

impl Command {
    pub fn run(self, json: bool) -> Result<Output> {
        match self {
            Self::Train(arguments) => train::run(arguments),
            Self::Worker(arguments) => worker::run(arguments),
            Self::Status(arguments) => status::run(&arguments),
            Self::Puzzles(arguments) => puzzles::run(&arguments),
            Self::Match(arguments) => contest::run(&arguments),
            Self::Rate(arguments) => rate::run(&arguments),
            Self::Play(arguments) => play::run(&arguments, json),
            Self::Analyse(arguments) => analyse::run(&arguments),
            Self::Import(arguments) => import::run(&arguments),
            Self::Perft(arguments) => perft::run(&arguments),
            Self::Bench(arguments) => bench::run(arguments),
            Self::Report(arguments) => report::run(&arguments),
            Self::Export(arguments) => export::run(&arguments),
            Self::Doctor => doctor::run(),
        }
    }
}
