//! Seeded runs on tiny boards, judged against exhaustive search.

use std::collections::HashMap;
use std::io::Write;

use sparring_backend::{Device, Precision};
use sparring_checkpoints::{RunFolder, Series};
use sparring_games::{Clobber, Game, Outcome, SanJego, Side, conformance, random};
use sparring_model::Inference;
use sparring_network::Folded;
use sparring_search::{Batcher, Search};

use crate::tic_tac_toe::TicTacToe;

const POSITIONS: u64 = 400;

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
/// one, how often the value head names the winner, and the mean chance that it gives the true result.
/// The second is high for an untrained network that happens to favour the usual winner; the third is not.
fn accuracy<G: Game>(game: &G, device: &str, games: u64, seed: u64) -> [[f64; 3]; 2] {
    let folder = tempfile::tempdir().unwrap();
    let settings = format!(
        "seed={seed} network.blocks=2 network.channels=32 training.batch=64 \
        selfplay.simulations=32 selfplay.root_moves=16 selfplay.solver_budget=32 \
        training.samples_per_position=10 run.rating_share=0 run.batch=32 selfplay.generation_moves=8"
    );
    crate::job(folder.path(), device, Some(games), &settings)
        .run(game, &|| false, &mut |_| {})
        .unwrap();

    let run = RunFolder::open(folder.path()).unwrap();
    let known = &mut HashMap::new();
    [0, *run.numbers(Series::Checkpoints).unwrap().last().unwrap()].map(|step| {
        let network = Folded::new(&run.read_checkpoint(step, &mut drop).unwrap().unwrap().weights);
        let mut inference =
            Inference::load(&network, game.shape(), Device::Cpu, Precision::F32).unwrap();
        let mut moves = Vec::new();
        let mut values = Vec::new();
        let mut chance = 0.0;
        for seed in 0..POSITIONS {
            let mut state = game.start();
            random::play_random_moves(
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
            let [win, draw, loss, _] = search.network_value().seen_by(Side::White).to_array();
            let of_truth =
                truth.winner.map_or(draw, |side| if side == Side::White { win } else { loss });
            chance += f64::from(of_truth) / POSITIONS as f64;
            values.extend(
                truth.winner.map(|winner| search.network_value().seen_by(winner).advantage() > 0.0),
            );
        }
        let [moves, values] = [moves, values]
            .map(|hits| hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64);
        [moves, values, chance]
    })
}

/// `SPARRING_SEEDS=10` tries that many seeds, and shows the figures of each.
fn assert_learns<G: Game>(game: &G, device: &str, games: u64) {
    let seeds = std::env::var("SPARRING_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for seed in 1..=seeds {
        let [before, after] = accuracy(game, device, games, seed);
        let figures =
            format!("{} on {device}, seed {seed}: from {before:.3?} to {after:.3?}", game.name());
        if seeds > 1 {
            let _ = writeln!(std::io::stderr(), "{figures}");
        }
        assert!(before[0] < 0.65 && after[0] > 0.8, "the policy of {figures}");
        assert!(before[2] < 0.5 && after[2] > 0.6 && after[1] > 0.8, "the values of {figures}");
    }
}

#[test]
fn a_tiny_clobber_board_is_learned() {
    assert_learns(&Clobber::<1>::new("clobber:3x4".parse().unwrap()), "cpu", 6000);
}

#[test]
fn margins_are_learned() {
    assert_learns(&SanJego::<1>::new("san-jego:3x3".parse().unwrap()), "cpu", 4000);
}

#[test]
fn a_game_of_only_rules_and_planes_conforms_and_is_learned() {
    conformance::check(&TicTacToe, 0, 100);
    assert_learns(&TicTacToe, "cpu", 1500);
}

#[test]
fn a_game_is_learned_in_a_pipeline_too() {
    assert_learns(&SanJego::<1>::new("san-jego:3x3".parse().unwrap()), "cpu:0,1", 4000);
}
