//! The training loop as a library.

#![allow(clippy::unwrap_used)]

mod continuing;
mod growing;
mod learning;
mod pipelined;
mod random_changes;
mod tic_tac_toe;

use std::path::Path;

use sparring_backend::{Device, Driver, Encoding, Precision};
use sparring_checkpoints::Checkpoint;
use sparring_formats::pgn;
use sparring_games::{Clobber, Game, GameLine, Outcome};
use sparring_model::Libtorch;
use sparring_network::BlockType;
use sparring_training::{Config, Environment, Machine, TrainingEvent, TrainingJob};

const SMALL: &str = "seed=1 training.batch=32 run.batch=16 selfplay.simulations=8 \
    selfplay.solver_budget=1 run.rating_share=0 replay.min_window=200";

/// `settings` are assignments with spaces between them.
fn job(folder: &Path, device: &str, games: Option<u64>, settings: &str) -> TrainingJob {
    sparring::use_libtorch();
    let mut job = TrainingJob::new(folder, Machine::new(device, Some(1)).unwrap());
    job.overrides.assignments = settings.split_whitespace().map(String::from).collect();
    job.games = games;
    job
}

fn clobber(name: &str) -> Clobber<1> {
    Clobber::new(name.parse().unwrap())
}

fn newest(run: &Path) -> Checkpoint {
    sparring_checkpoints::load(run.to_str().unwrap(), &mut drop).unwrap()
}

/// Returns the notes.
fn train(game: &dyn Environment, job: &TrainingJob) -> String {
    let mut notes = String::new();
    let mut tell = |event: TrainingEvent<'_>| {
        if let TrainingEvent::Note(note) = event {
            notes += &note;
        }
    };
    job.run(game, &|| false, &mut tell).unwrap();
    notes
}

/// oneDNN's kernels differ with the board's height. A CPU without bf16 emulates it, slowly and with
/// one kernel, so a few heights do there.
#[test]
fn half_precision_gradients_are_right_on_every_height_of_board() {
    let tallest = if Libtorch.precisions(Device::Cpu)[0] == Precision::Bf16 { 19 } else { 3 };
    for (files, ranks) in (1..=tallest).flat_map(|ranks| [(6, ranks), (2, ranks.max(4))]) {
        let game = Clobber::<2>::new(format!("cannibal:{files}x{ranks}").parse().unwrap());
        let check = Libtorch
            .check_device(&Encoding::of(&game), BlockType::Residual, Device::Cpu, Precision::Bf16)
            .unwrap();
        assert!(check.passed && check.backward_error > 1e-4, "{files}x{ranks}: {check:?}");
    }
}

#[test]
fn the_default_notation_can_be_written_and_read() {
    let game = &tic_tac_toe::TicTacToe;
    let line = GameLine { start: game.start(), moves: vec![4, 0, 8] };
    let text = pgn::write(game, Default::default(), &line, Some(Outcome::DRAW), &[]);
    assert!(text.contains("1. m4 m0 2. m8"), "{text}");
    let entry = pgn::Reader::new(text.as_bytes()).unwrap().next_game().unwrap().unwrap();
    assert_eq!(entry.replay(game).unwrap().moves, line.moves);
    assert_eq!(game.fen(&line.position(game)), "2P/1P1/p2 b");
    assert_eq!(game.parse_fen("3/3/3 w"), Ok(game.start()));
    assert!(game.parse_fen("2P/1P1/p2 b").unwrap_err().0.contains("only be set up at its start"));
}

#[test]
fn settings_can_be_given_as_types() {
    let folder = tempfile::tempdir().unwrap();
    let game = &tic_tac_toe::TicTacToe;
    let mut job = job(folder.path(), "cpu", Some(3), "network.channels=4");
    let mut config = Config::defaults(game, &job.machine, 5);
    config.network.blocks = 1;
    config.training.td_lambda = 2.0;
    job.config = Some(config.clone());
    let error = job.run(game, &|| false, &mut |_| {}).unwrap_err();
    assert!(error.to_string().contains("training.td_lambda is 2"), "{error}");

    config.training.td_lambda = 0.5;
    job.config = Some(config.clone());
    job.run(game, &|| false, &mut |_| {}).unwrap();
    let stored = sparring_checkpoints::RunFolder::open(folder.path()).unwrap().settings().unwrap();
    let keys =
        ["seed", "training.td_lambda", "network.blocks", "network.channels", "growth.network"];
    assert_eq!(keys.map(|key| stored[key].to_string()), ["5", "0.5", "1", "4", "false"]);
}
