//! How search uses a game's solver.

use sparring_games::{
    Clobber, Crazyhouse, Game, GameSpec, Outcome, Shape, Side, Solution, random, with_game,
};
use sparring_search::{Batcher, Plan, Search, Uniform};

use crate::{GUMBEL, searched};

/// A game with one move in every position, which is its ply. The solver finds a win at the fifth, given this budget.
#[derive(Clone)]
struct Corridor {
    budget_needed: u32,
}

impl Game for Corridor {
    type State = u32;
    type Move = ();

    fn name(&self) -> String {
        "corridor".into()
    }

    fn shape(&self) -> Shape {
        let planes = &["byte"; 4];
        Shape { files: 1, ranks: 1, planes, move_planes: 1, max_margin: 0, max_plies: 1000 }
    }

    fn start(&self) -> u32 {
        0
    }

    fn mover(&self, ply: &u32) -> Side {
        if ply.is_multiple_of(2) { Side::White } else { Side::Black }
    }

    fn legal_moves(&self, _: &u32, moves: &mut Vec<()>) {
        *moves = vec![()];
    }

    fn outcome(&self, _: &u32, _: &[()]) -> Option<Outcome> {
        None
    }

    fn play(&self, ply: &mut u32, (): ()) {
        *ply += 1;
    }

    fn solve(&self, ply: &u32, _: &[()], budget: u32) -> Option<Solution> {
        let win = Solution { outcome: Outcome::win(Side::White), plies: 900 };
        (*ply == 5 && budget >= self.budget_needed).then_some(win)
    }

    fn encode(&self, ply: &u32, planes: &mut [u8]) {
        planes.copy_from_slice(&ply.to_le_bytes());
    }

    fn action(&self, _: &u32, (): ()) -> u16 {
        0
    }
}

#[test]
fn in_play_a_node_earns_the_solvers_budget_by_its_visits() {
    let simulations_to_prove = |budget_needed, plan| {
        let search = searched(&Corridor { budget_needed }, 0, plan, &mut Uniform);
        search.proof().map(|_| search.simulations())
    };
    let play = Plan { solver_budget: 200, ..Plan::play(300) };
    assert_eq!(
        [8, 9, 32, 33, 128, 129, 200, 201].map(|needed| simulations_to_prove(needed, play)),
        [Some(5), Some(9), Some(9), Some(21), Some(21), Some(69), Some(69), None]
    );
    let self_play = Plan { rule: GUMBEL, is_self_play: true, ..play };
    assert_eq!(simulations_to_prove(200, self_play), Some(5));
}

#[test]
fn a_line_ends_where_the_solver_took_over_from_the_tree() {
    let search = searched(&Corridor { budget_needed: 100 }, 0, Plan::play(300), &mut Uniform);
    let line = &search.lines()[0];
    assert_eq!(line.moves.len(), 5);
    assert_eq!(line.proof.map(|proof| proof.plies), Some(905));
}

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
