//! Seeded runs on tiny boards, judged against exhaustive search.

#![allow(clippy::unwrap_used)]

mod tic_tac_toe;

use std::collections::HashMap;

use sparring_checkpoints::{Folded, RunFolder, Series};
use sparring_games::{Clobber, Game, Outcome, SanJego, conformance, random};
use sparring_model::{Device, Inference, Precision};
use sparring_search::{Batcher, Search};
use sparring_training::{Job, Machine, Overrides, check_device, train};
use tic_tac_toe::TicTacToe;

fn solve<G: Game>(game: &G, state: &G::State, known: &mut HashMap<String, Outcome>) -> Outcome {
    if let Some(outcome) = game.ending(state).or_else(|| known.get(&game.fen(state)).copied()) {
        return outcome;
    }
    let replies =
        game.moves(state).into_iter().map(|choice| solve(game, &game.after(state, choice), known));
    let best = replies.max_by_key(|outcome| outcome.score(game.mover(state))).unwrap();
    *known.entry(game.fen(state)).or_insert(best)
}

/// Before and after training: how often the bare policy picks a best move where there is a worse
/// one, and how often the value head names the winner.
fn accuracy<G: Game>(game: &G, games: u64) -> [[f64; 2]; 2] {
    let folder = tempfile::tempdir().unwrap();
    let settings = [
        "seed=1",
        "network.blocks=2",
        "network.channels=32",
        "training.batch=64",
        "selfplay.simulations=32",
        "selfplay.root_moves=16",
        "selfplay.foresight=32",
        "run.rating_share=0",
        "run.batch=32",
        "selfplay.generation_moves=8",
    ];
    let overrides = Overrides { file: None, assignments: settings.map(String::from).into() };
    let machine = Machine::new("cpu", Some(1)).unwrap();
    let job = Job {
        folder: folder.path().into(),
        machine,
        overrides,
        from: None,
        store: None,
        time: None,
        games: Some(games),
    };
    train(game, &job, &|| false, &mut |_| {}).unwrap();

    let (run, known) = (RunFolder::open(folder.path()).unwrap(), &mut HashMap::new());
    [0, *run.numbers(Series::Checkpoints).unwrap().last().unwrap()].map(|step| {
        let network = Folded::new(&run.checkpoint(step, &mut drop).unwrap().unwrap().weights);
        let mut inference =
            Inference::new(&network, game.shape(), Device::CPU, Precision::F32).unwrap();
        let (mut moves, mut values) = (Vec::new(), Vec::new());
        for seed in 0..400 {
            let mut state = game.start();
            random::wander(
                game,
                &mut state,
                2 + seed as usize % 3,
                &mut random::stream(seed, "", &[]),
            );
            let mut search = Search::new(game, state.clone());
            Batcher::new(game, 0).finish(&mut search, &mut inference).unwrap();
            let truth = solve(game, &state, known);
            let mut is_best = |choice| solve(game, &game.after(&state, choice), known) == truth;
            if !game.moves(&state).into_iter().all(&mut is_best) {
                moves.push(is_best(search.best_move().unwrap()));
            }
            values.extend(
                truth.winner.map(|winner| search.estimate().seen_by(winner).advantage() > 0.0),
            );
        }
        [moves, values]
            .map(|hits| hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64)
    })
}

fn assert_learns<G: Game>(game: &G, games: u64) {
    let [before, after] = accuracy(game, games);
    assert!(
        before[0] < 0.65 && after.iter().all(|&share| share > 0.8),
        "from {before:?} to {after:?}"
    );
}

#[test]
fn a_tiny_clobber_board_is_learned() {
    assert_learns(&Clobber::<1>::new("clobber:3x4".parse().unwrap()), 6000);
}

#[test]
fn margins_are_learned() {
    assert_learns(&SanJego::<1>::new("san-jego:3x3".parse().unwrap()), 4000);
}

#[test]
fn the_guides_example_conforms_and_is_learned() {
    conformance::check(&TicTacToe, 0, 100);
    assert_learns(&TicTacToe, 1500);
}

#[test]
fn half_precision_gradients_are_right_on_every_height_of_board() {
    for (files, ranks) in (1..=19).flat_map(|ranks| [(6, ranks), (2, ranks.max(4))]) {
        let game = Clobber::<2>::new(format!("cannibal:{files}x{ranks}").parse().unwrap());
        let check = check_device(&game, Device::CPU, Device::CPU.precisions()[0]).unwrap();
        assert!(check.passed, "{files}x{ranks}: {check:?}");
    }
}
