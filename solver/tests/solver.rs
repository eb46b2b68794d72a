#![allow(clippy::unwrap_used)]

#[path = "../../tests/reference_data.rs"]
#[allow(dead_code)]
mod reference_data;

use std::collections::{BTreeSet, HashMap};

use reference_data::rows;
use sparring_games::{
    Clobber, Crazyhouse, Game, GameSpec, Outcome, Proof, Shape, Side, random, with_game,
};
use sparring_solver::{Options, Solver, random_position};

/// The largest cases take minutes, so they wait for `SPARRING_LONG=1`.
fn is_long() -> bool {
    std::env::var_os("SPARRING_LONG").is_some()
}

fn two_threads() -> Options {
    Options { threads: 2, ..Options::default() }
}

fn solver<G: Game>(game: &G) -> Solver<'static, G> {
    Solver::new(game, &two_threads(), &|_| false).unwrap()
}

/// The result as the tables write it: San Jego's lead, or else `win` or `loss`.
fn result<G: Game>(game: &G, state: &G::State, proof: Proof) -> String {
    let score = Outcome { winner: proof.winner, margin: proof.margin }.score(game.mover(state));
    match game.name().starts_with("san-jego") {
        true => (score - score.signum()).to_string(),
        false => if score > 0 { "win" } else { "loss" }.into(),
    }
}

fn spec(row: &HashMap<String, String>) -> GameSpec {
    row["game"].parse::<GameSpec>().unwrap().sized_for(&row["fen"]).unwrap()
}

#[test]
fn outcomes_of_whole_boards() {
    for row in rows("clobber/outcomes.tsv") {
        let spec: GameSpec = format!("{}:{}", row["game"], row["board"]).parse().unwrap();
        let most_squares = if row["game"].starts_with("san-jego") { 12 } else { 20 };
        if is_long() || spec.files() * spec.ranks() <= most_squares {
            with_game!(spec, game => {
                let proof = solver(&game).prove(&game.start()).unwrap().unwrap();
                assert_eq!(result(&game, &game.start(), proof), row["first_player"], "{row:?}");
            });
        }
    }
}

#[test]
fn published_positions() {
    let most_stones = if is_long() { 30 } else { 22 };
    let is_small =
        |row: &HashMap<String, String>| row["stones"].parse::<u32>().unwrap() <= most_stones;
    let of_6x6 = rows("clobber/published-6x6.tsv").into_iter().filter(is_small);
    for row in rows("clobber/published.tsv").into_iter().chain(of_6x6) {
        with_game!(spec(&row), game => {
            let state = game.parse_fen(&row["fen"]).unwrap();
            let mut solver = Solver::new(&game, &two_threads(), &|nodes| !is_long() && nodes > 20_000).unwrap();
            match solver.prove(&state).unwrap() {
                Some(proof) => assert_eq!(result(&game, &state, proof), row["mover"], "{row:?}"),
                None => assert!(row["fen"].matches(['p', 'P']).count() > 16, "{row:?}"),
            }
        });
    }
}

#[test]
fn every_move_of_the_solved_sets() {
    for set in [
        "clobber-5x6",
        "clobber-6x6",
        "clobber-10x10",
        "cannibal-4x5",
        "san-jego-4x4",
        "san-jego-oppose-4x4",
    ] {
        let rows = rows(&format!("clobber/solved-{set}.tsv"));
        let Some(first) = rows.first() else { continue };
        with_game!(spec(first), game => {
            let mut solver = solver(&game);
            for row in rows.iter().step_by(if is_long() { 1 } else { rows.len() / 4 }) {
                let state = game.parse_fen(&row["fen"]).unwrap();
                let moves = solver.prove_moves(&state, None, &[]).unwrap().into_iter();
                let results = moves.map(|(choice, proof)| (game.uci(choice), result(&game, &state, proof.unwrap())));
                let best: BTreeSet<_> = results.filter(|(_, result)| *result == row["value"]).map(|pair| pair.0).collect();
                assert_eq!(best, row["best_moves"].split(' ').map(String::from).collect(), "{row:?}");
            }
        });
    }
}

#[test]
fn every_mate_is_found_with_a_line_that_ends_in_it() {
    let quiet_first = HashMap::from([("fen".into(), "kbK5/pp6/1P6/8/8/8/8/R7 w".into())]);
    for row in rows("crazyhouse/mates.tsv")
        .into_iter()
        .step_by(if is_long() { 1 } else { 5 })
        .chain([quiet_first])
    {
        let state = Crazyhouse.parse_fen(&row["fen"]).unwrap();
        let mut solver = solver(&Crazyhouse);
        let proof = solver.prove(&state).unwrap().unwrap();
        let line = solver.line(&state, proof).unwrap();
        let end =
            line.iter().fold(state.clone(), |state, &choice| Crazyhouse.after(&state, choice));
        assert_eq!(
            Crazyhouse.ending(&end),
            Some(Outcome::win(Crazyhouse.mover(&state))),
            "{row:?}"
        );
    }
}

fn minimax<G: Game>(game: &G, state: &G::State, known: &mut HashMap<String, Outcome>) -> Outcome {
    let fen = game.fen(state);
    if let Some(outcome) = known.get(&fen).copied().or_else(|| game.ending(state)) {
        return outcome;
    }
    let replies = game
        .moves(state)
        .into_iter()
        .map(|choice| minimax(game, &game.after(state, choice), known));
    let best = replies.max_by_key(|outcome| outcome.score(game.mover(state))).unwrap();
    *known.entry(fen).or_insert(best)
}

#[test]
fn proofs_and_lines_agree_with_minimax() {
    for (name, plies) in
        [("clobber:4x4", 3), ("cannibal:3x4", 3), ("san-jego:3x4", 4), ("san-jego-oppose:4x4", 6)]
    {
        with_game!(name.parse::<GameSpec>().unwrap(), game => {
            let mut solver = solver(&game);
            let known = &mut HashMap::new();
            for seed in 0..25 {
                let random = &mut random::stream(seed, "minimax", &[]);
                let mut state = game.random_start(random).unwrap();
                random::play_random_moves(&game, &mut state, plies, random);
                let proof = solver.prove(&state).unwrap().unwrap();
                let truth = minimax(&game, &state, known);
                let is_right = |found: Outcome| found.winner == truth.winner && (!proof.exact || found == truth);
                assert!(is_right(Outcome { winner: proof.winner, margin: proof.margin }), "{}", game.fen(&state));
                for choice in solver.line(&state, proof).unwrap() {
                    game.play(&mut state, choice);
                    assert!(is_right(minimax(&game, &state, known)), "{}", game.fen(&state));
                }
                assert!(game.ending(&state).is_some());
            }
        });
    }
}

#[test]
fn a_random_position_lists_exactly_the_best_moves() {
    for name in ["clobber:3x4", "cannibal:3x3", "san-jego:3x3"] {
        with_game!(name.parse::<GameSpec>().unwrap(), game => {
            let known = &mut HashMap::new();
            let mut found = 0;
            for solved in (0..20).filter_map(|index| random_position(&game, 1, index)) {
                let mut worth = |state: &_| {
                    let score = minimax(&game, state, known).score(game.mover(&solved.state));
                    if solved.proof.exact { score } else { score.signum() }
                };
                let best = worth(&solved.state);
                let mut moves = game.moves(&solved.state);
                moves.retain(|&choice| worth(&game.after(&solved.state, choice)) == best);
                assert_eq!(solved.best_moves, moves);
                found += 1;
            }
            assert!(found >= 10, "{name}: {found}");
        });
    }
}

#[test]
fn the_smallest_table_and_any_order_of_moves_give_the_same_winner() {
    let game = Clobber::<1>::new("clobber:3x7".parse().unwrap());
    let expected = solver(&game).prove(&game.start()).unwrap();
    let mut options = two_threads();
    options.table_bytes = 0;
    options.seed = Some(5);
    let mut solver = Solver::new(&game, &options, &|_| false).unwrap();
    let found = solver.prove_in_order(&game.start(), 2, &mut |state| Ok(game.moves(state)));
    assert!(expected.is_some() && found.unwrap() == expected);
}

/// A heap from which the mover takes one or two, and moves again after two. Who takes the last one
/// wins, and taking two from three is a draw.
#[derive(Clone)]
struct Heap(u8);

impl Game for Heap {
    /// What is left, who is to move, and the outcome.
    type State = (u8, Side, Option<Outcome>);
    type Move = u8;

    fn name(&self) -> String {
        "heap".into()
    }

    fn shape(&self) -> Shape {
        Shape {
            files: 1,
            ranks: 1,
            planes: &["heap"],
            move_planes: 3,
            max_margin: 0,
            max_plies: 12,
        }
    }

    fn start(&self) -> Self::State {
        (self.0, Side::White, None)
    }

    fn mover(&self, state: &Self::State) -> Side {
        state.1
    }

    fn legal_moves(&self, state: &Self::State, moves: &mut Vec<u8>) {
        *moves = (1..=state.0.min(2)).collect();
    }

    fn outcome(&self, state: &Self::State, _: &[u8]) -> Option<Outcome> {
        state.2
    }

    fn play(&self, (heap, mover, outcome): &mut Self::State, taken: u8) {
        *heap -= taken;
        *outcome = if (*heap, taken) == (1, 2) {
            Some(Outcome::DRAW)
        } else {
            (*heap == 0).then_some(Outcome::win(*mover))
        };
        *mover = if taken == 2 { *mover } else { !*mover };
    }

    fn encode(&self, state: &Self::State, planes: &mut [u8]) {
        planes[0] = state.0;
    }

    fn action(&self, _: &Self::State, taken: u8) -> u16 {
        taken.into()
    }
}

#[test]
fn a_game_without_a_solver_is_solved_by_deepening() {
    let winner = |heap| solver(&Heap(heap)).prove(&Heap(heap).start()).unwrap().unwrap().winner;
    let white = Some(Side::White);
    assert_eq!([1, 2, 3, 4, 5, 6, 11].map(winner), [white, white, None, white, None, white, None]);
}
