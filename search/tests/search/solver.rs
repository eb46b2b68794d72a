//! How search uses a game's solver.

use sparring_games::{Clobber, Crazyhouse, Game, GameSpec, Side, random, with_game};
use sparring_search::{Batcher, Plan, Search, Uniform};

use crate::searched;

#[test]
fn a_move_can_be_named_long_before_the_solver_has_tried_them_all() {
    let fen = "8/8/8/3k4/8/8/3K4/8[QRRBBNNPPPPPPPPqrrbbnnpppppppp] w";
    let mut search = Search::new(&Crazyhouse, Crazyhouse.parse_fen(fen).unwrap());
    let mut batcher = Batcher::new(&Crazyhouse, 0);
    search.begin(Plan { solver_budget: 16, ..Plan::play(100) }, random::stream(0, "", &[]));
    for _ in 0..3 {
        assert!(!batcher.deepen(&mut search, &mut Uniform, 16).unwrap());
    }
    assert!(search.is_ready() && search.best_move().is_some());
    assert_eq!((search.simulations(), batcher.counts.simulations), (0, 1));
}

#[test]
fn the_favourite_is_proved_far_beyond_the_budget_of_a_leaf() {
    let game = Clobber::<1>::new("clobber:4x5".parse().unwrap());
    let search = searched(&game, game.start(), Plan::play(1000), &mut Uniform);
    assert_eq!(search.proof().and_then(|proof| proof.winner), Some(Side::White));
}

#[test]
fn a_proved_winner_wins_with_a_kept_tree_and_at_least_by_its_margin() {
    for name in ["clobber:5x5", "cannibal:4x5", "san-jego:4x4", "san-jego-oppose:4x5"] {
        with_game!(name.parse::<GameSpec>().unwrap(), game => for seed in 0..5 {
            let start = game.random_start(&mut random::stream(seed, "", &[])).unwrap();
            let mut search = Search::new(&game, start);
            let mut batcher = Batcher::new(&game, 1 << 16);
            let mut proofs = Vec::new();
            while game.ending(search.position()).is_none() {
                search.begin(Plan::play(100), random::stream(seed, "", &[]));
                batcher.finish(&mut search, &mut Uniform).unwrap();
                proofs.extend(search.proof());
                search.play(search.best_move().unwrap());
            }
            let end = game.ending(search.position()).unwrap();
            assert!(proofs.len() >= 6, "{name}: {proofs:?}");
            assert!(proofs.iter().all(|proof| proof.winner == end.winner && proof.margin <= end.margin), "{name}: {proofs:?}, {end}");
        });
    }
}
