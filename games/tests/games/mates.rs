use sparring_games::solver::Prove;
use sparring_games::{Crazyhouse, Game, Outcome, Side, Solution, random};

use crate::rules::after;

type Position = <Crazyhouse as Game>::State;

fn solve(state: &Position, simulations: u32) -> Option<Solution> {
    Crazyhouse.solve(state, &Crazyhouse.moves(state), simulations)
}

/// Whether `winner` mates within `plies` by checks, trying every one and every reply.
fn mates_by_checks(state: &Position, winner: Side, plies: u16) -> bool {
    if let Some(outcome) = Crazyhouse.ending(state) {
        return outcome.winner == Some(winner);
    }
    let wins =
        |choice| plies > 0 && mates_by_checks(&Crazyhouse.after(state, choice), winner, plies - 1);
    let mut moves = Crazyhouse.moves(state).into_iter();
    if Crazyhouse.mover(state) != winner {
        return moves.all(wins);
    }
    moves.filter(|&choice| Crazyhouse.san(state, choice).ends_with(['+', '#'])).any(wins)
}

/// Mates in three: Nh6+ Kh8, Qg8+ Rxg8, Nf7#.
const SMOTHERED: &str = "5rk1/5Npp/8/8/8/1Q6/8/7K[] w - - 0 1";

#[test]
fn a_long_mate_is_seen_by_both_sides_if_it_can_be_afforded() {
    let in_plies = |plies| Some(Solution { outcome: Outcome::win(Side::White), plies });
    assert_eq!(solve(&after(&Crazyhouse, SMOTHERED, ""), 100), in_plies(5));
    assert_eq!(solve(&after(&Crazyhouse, SMOTHERED, "Nh6"), 100), in_plies(4));
    assert_eq!(solve(&after(&Crazyhouse, SMOTHERED, ""), 0), None);
}

#[test]
fn a_mate_does_not_lead_through_a_third_occurrence() {
    let in_check = "5rk1/6pp/7N/8/8/1Q6/8/7K[] b - - 0 1";
    assert!(solve(&after(&Crazyhouse, in_check, "Kh8 Nf7 Kg8"), 100).is_some());
    // Nh6+ now draws.
    assert_eq!(solve(&after(&Crazyhouse, in_check, "Kh8 Nf7 Kg8 Nh6 Kh8 Nf7 Kg8"), 100), None);
}

#[test]
fn foreseen_mates_are_real_and_no_mate_in_one_is_missed() {
    let mut long_mates = 0;
    for seed in 0..1500 {
        let mut state = Crazyhouse.start();
        let random = &mut random::stream(seed, "mates", &[]);
        random::play_random_moves(&Crazyhouse, &mut state, 30 + seed as usize % 40, random);
        let fen = Crazyhouse.fen(&state);
        let found = solve(&state, 100);
        let mates_at_once = mates_by_checks(&state, Crazyhouse.mover(&state), 1);
        assert_eq!(found.is_some_and(|found| found.plies == 1), mates_at_once, "{fen}");
        if let Some(Solution { outcome, plies }) = found.filter(|found| found.plies <= 7) {
            assert!(mates_by_checks(&state, outcome.winner.unwrap(), plies), "{fen}");
            let line = Crazyhouse.prover().winning_line(&state, 100);
            let end = line.iter().fold(state.clone(), |state, &it| Crazyhouse.after(&state, it));
            assert!(
                Crazyhouse.ending(&end) == Some(outcome) && line.len() <= plies.into(),
                "{fen}"
            );
            long_mates += usize::from(plies > 2);
        }
    }
    assert!(long_mates > 20, "{long_mates}");
}
