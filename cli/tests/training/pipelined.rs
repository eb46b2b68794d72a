//! Faults in a run's threads, most of which only a pipelined run has.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sparring_checkpoints::{RunFolder, Series};
use sparring_errors::BadInput;
use sparring_games::{Diagram, Game, Outcome, Shape, Side, Symmetry};
use sparring_training::TrainingEvent;

use crate::job;
use crate::tic_tac_toe::TicTacToe;

const SETTINGS: &str = "seed=1 network.blocks=1 network.channels=8 training.batch=32 run.batch=8 \
    selfplay.simulations=4 run.save_seconds=0.05 run.rating_share=0.5";

type Board = <TicTacToe as Game>::State;

/// Tic-tac-toe that, once armed, panics in the method of this name.
#[derive(Clone)]
struct Faulty(&'static str, Arc<AtomicBool>);

impl Faulty {
    fn reach(&self, method: &str) -> TicTacToe {
        assert!(self.0 != method || !self.1.load(Ordering::Relaxed), "{method} broke");
        TicTacToe
    }
}

macro_rules! delegate {
    ($($method:ident($($name:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $method(&self, $($name: $kind),*) -> $result {
            self.reach(stringify!($method)).$method($($name),*)
        }
    )*};
}

impl Game for Faulty {
    type State = Board;
    type Move = usize;

    delegate! {
        name() -> String;
        shape() -> Shape;
        start() -> Board;
        mover(board: &Board) -> Side;
        legal_moves(board: &Board, moves: &mut Vec<usize>) -> ();
        outcome(board: &Board, legal: &[usize]) -> Option<Outcome>;
        play(board: &mut Board, square: usize) -> ();
        encode(board: &Board, planes: &mut [u8]) -> ();
        plane_kinds() -> Vec<sparring_games::PlaneKind>;
        action(board: &Board, square: usize) -> u16;
        canonical(board: &Board) -> (u64, Symmetry);
        symmetries(board: &Board) -> &'static [Symmetry];
        parse_fen(text: &str) -> Result<Board, BadInput>;
        fen(board: &Board) -> String;
        uci(square: usize) -> String;
        diagram(board: &Board) -> Diagram;
    }
}

#[test]
fn a_panic_in_search_sampling_or_rating_is_an_error_and_loses_no_save() {
    // Once a run is under way, only that one kind of thread calls each of these.
    let no_rating = "run.rating_share=0";
    for (device, method, more) in [
        ("cpu:0,1", "canonical", no_rating),
        ("cpu:0,1", "symmetries", no_rating),
        ("cpu:0,1", "plane_kinds", ""),
        ("cpu", "canonical", no_rating),
        ("cpu", "symmetries", no_rating),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let game = Faulty(method, Arc::default());
        let job = |games| job(folder.path(), device, games, &format!("{SETTINGS} {more}"));
        let newest =
            || RunFolder::open(folder.path()).ok()?.numbers(Series::Checkpoints).ok()?.pop();
        let break_after_a_save = || {
            game.1.fetch_or(newest() > Some(0), Ordering::Relaxed);
            false
        };
        let error = job(None).run(&game, &break_after_a_save, &mut |_| {}).unwrap_err();
        assert!(error.to_string().contains(&format!("{method} broke")), "{error}");

        let saved = newest().unwrap();
        let mut notes = Vec::new();
        job(Some(0))
            .run(&TicTacToe, &|| false, &mut |event| match event {
                TrainingEvent::Note(note) => notes.push(note),
                TrainingEvent::Warning(warning) => panic!("{warning}"),
                _ => {}
            })
            .unwrap();
        assert!(notes[0].ends_with(&format!("step {saved}")), "{notes:?}");
    }
}

#[test]
fn ratings_are_played_beside_the_run_and_reach_its_metrics() {
    let folder = tempfile::tempdir().unwrap();
    let is_rated = AtomicBool::new(false);
    let stop = || is_rated.load(Ordering::Relaxed);
    let mut job = job(folder.path(), "cpu:0,1", None, SETTINGS);
    // The limit only turns a hang into a failure.
    job.time = Some(std::time::Duration::from_secs(120));
    job.run(&TicTacToe, &stop, &mut |event| {
        is_rated.fetch_or(
            matches!(event, TrainingEvent::Metrics(line) if line.elo.is_some()),
            Ordering::Relaxed,
        );
    })
    .unwrap();
    let last =
        sparring_metrics::read(&RunFolder::open(folder.path()).unwrap()).unwrap().pop().unwrap();
    assert!(last.standing().elo.is_some() && last.steps > 0, "{last:?}");
}
