//! Clobber's solver.

use std::collections::HashMap;

use sparring_games::{Clobber, Game, Outcome, Side, random};

type State = <Clobber<2> as Game>::State;

/// The last `plies` positions of random games.
fn late_positions(game: &Clobber<2>, games: u64, plies: usize) -> Vec<State> {
    let of_game = |seed| {
        let moves = random::play_random_moves(
            game,
            &mut game.start(),
            100,
            &mut random::stream(seed, "", &[]),
        );
        let states = moves.iter().scan(game.start(), |state, &choice| {
            game.play(state, choice);
            Some(*state)
        });
        states.skip(moves.len().saturating_sub(plies)).collect::<Vec<_>>()
    };
    (0..games).flat_map(of_game).collect()
}

fn winner(game: &Clobber<2>, state: &State, budget: u32) -> Option<Side> {
    game.solve(state, &game.moves(state), budget)?.outcome.winner
}

fn mover_wins(game: &Clobber<2>, state: &State, known: &mut HashMap<u64, bool>) -> bool {
    let key = game.canonical(state).0;
    known.get(&key).copied().unwrap_or_else(|| {
        let wins =
            game.moves(state).iter().any(|&m| !mover_wins(game, &game.after(state, m), known));
        *known.entry(key).or_insert(wins)
    })
}

#[test]
fn sums_of_values_agree_with_plain_search() {
    for (name, plies) in [("clobber:4x5", 10), ("clobber:2x12", 10), ("clobber:10x10", 7)] {
        let game = &Clobber::new(name.parse().unwrap());
        let known = &mut HashMap::new();
        let positions = late_positions(game, 100, plies);
        let mut solved = 0;
        for state in &positions {
            let Some(winner) = winner(game, state, 1000) else { continue };
            let expected = mover_wins(game, state, known);
            assert_eq!(winner == game.mover(state), expected, "{}", game.fen(state));
            solved += 1;
        }
        assert!(solved > positions.len() * 9 / 10, "{name}: {solved}");
    }
}

#[test]
fn what_is_solved_does_not_depend_on_what_was_solved_before() {
    let game = &Clobber::new("clobber:10x10".parse().unwrap());
    let positions = late_positions(game, 20, 20);
    let solve_all = |budget| positions.iter().map(|s| winner(game, s, budget)).collect::<Vec<_>>();
    let fresh = solve_all(20);
    let deep = solve_all(400);
    assert!(fresh != deep && fresh == solve_all(20));
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| solve_all(400)).join().unwrap()), deep);
}

#[test]
fn groups_that_cancel_in_pairs_are_lost_for_the_mover() {
    let game = &Clobber::<2>::new("clobber:10x10".parse().unwrap());
    let fen = "PpPp2PpPp/10/PpP4pPp/1P6p1/10/PPp4ppP/10/PpPpP5/10/pPpPp5 b";
    let state = game.parse_fen(fen).unwrap();
    assert_eq!(game.solve(&state, &[], 1).unwrap().outcome, Outcome::win(Side::White));
}
