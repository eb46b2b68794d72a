//! The checks that every game must pass. They panic, so call them from tests.

use std::collections::{BTreeSet, HashMap};

use rand::seq::IndexedRandom;

use crate::solver::Prove;
use crate::{Game, Packing, PlaneKind, Symmetry, notation, random};

const SOLVER_BUDGET: u32 = 32;

/// All that a network is shown of a position: its planes and its legal actions, in order.
type View = (Vec<u8>, Vec<u16>);

/// Plays `games` random games from `seed` and checks the contracts of [`Game`] at every position.
pub fn check<G: Game>(game: &G, seed: u64, games: u64) {
    let mut views = HashMap::new();
    for index in 0..games {
        let random = &mut random::stream(seed, "conformance", &[index]);
        let layout = game.random_start(random).filter(|_| index % 2 == 1);
        let mut state = layout.unwrap_or_else(|| game.start());
        game.parse_fen(&game.fen(&state)).expect("a game can set up the positions it starts from");
        for ply in 0.. {
            check_notation(game, &state);
            check_plane_kinds(game, &state);
            check_symmetries(game, &state);
            check_key(game, &state, &mut views);
            if let Some(outcome) = game.ending(&state) {
                assert!(outcome.margin <= game.shape().max_margin, "the margin is out of range");
                break;
            }
            assert!(ply < 20 * game.shape().max_plies, "a random game does not end");
            check_solver(game, &state);
            let moves = game.moves(&state);
            game.play(&mut state, *moves.choose(random).expect("an unfinished game has a move"));
        }
    }
}

fn view<G: Game>(game: &G, state: &G::State) -> View {
    let planes = notation::planes(game, state);
    let moves = game.moves(state);
    let actions: Vec<u16> = moves.iter().map(|&choice| game.action(state, choice)).collect();
    assert_eq!(
        BTreeSet::from_iter(&actions).len(),
        moves.len(),
        "two moves share an action in {}",
        game.fen(state)
    );
    assert!(actions.iter().all(|&action| usize::from(action) < game.shape().actions()));
    (planes, actions)
}

fn check_notation<G: Game>(game: &G, state: &G::State) {
    let fen = game.fen(state);
    let moves = game.moves(state);
    match game.parse_fen(&fen) {
        Err(error) if error.0.ends_with(notation::ONLY_THE_START) => {}
        parsed => {
            let parsed = parsed.expect("a game reads its own FEN");
            assert_eq!(game.fen(&parsed), fen);
            assert_eq!(game.diagram(&parsed), game.diagram(state));
            assert_eq!(game.moves(&parsed), moves, "{fen}");
        }
    }
    for &choice in moves.iter().step_by(1 + moves.len() / 16) {
        for text in [game.uci(choice), game.san(state, choice)] {
            assert_eq!(game.parse_move(state, &text), Ok(choice));
        }
    }
}

fn check_plane_kinds<G: Game>(game: &G, state: &G::State) {
    let names = game.shape().planes;
    let kinds = game.plane_kinds();
    let (planes, _) = view(game, state);
    assert_eq!(kinds.len(), names.len(), "not every plane has one kind");
    for (plane, kind) in kinds.iter().enumerate() {
        let mut values = planes[plane..].iter().step_by(names.len());
        let fits = match kind {
            PlaneKind::Binary => values.all(|&value| value <= 1),
            PlaneKind::Uniform => values.all(|&value| value == planes[plane]),
            PlaneKind::Counts => true,
        };
        assert!(fits, "'{}' is not {kind:?} in {}", names[plane], game.fen(state));
    }
    let packing = Packing::new(game.shape(), &kinds);
    let mut packed = vec![0; packing.bytes()];
    game.encode_packed(state, &packing, &mut packed);
    let unpacked = packing.fields().map(|field| packed[field.byte] >> field.shift & field.mask);
    assert!(unpacked.eq(planes), "the packed planes differ in {}", game.fen(state));
}

fn check_symmetries<G: Game>(game: &G, state: &G::State) {
    let shape = game.shape();
    let (planes, _) = view(game, state);
    let moves = game.moves(state);
    for &symmetry in game.symmetries(state) {
        let image = game.transform(state, symmetry);
        let (image_planes, image_actions) = view(game, &image);
        let by_square: Vec<_> = image_planes.chunks(shape.planes.len()).collect();
        for (square, values) in planes.chunks(shape.planes.len()).enumerate() {
            let landed = symmetry.apply(square, shape.files, shape.ranks);
            assert_eq!(by_square[landed], values, "planes do not follow {symmetry:?}");
        }
        let turned = |&choice| game.transform_move(choice, symmetry);
        let actions = moves.iter().map(|choice| game.action(&image, turned(choice))).collect();
        assert_eq!(
            BTreeSet::from_iter(image_actions),
            actions,
            "the policy does not follow {symmetry:?}"
        );
        assert_eq!(game.ending(&image), game.ending(state));
        for choice in moves.iter().step_by(1 + moves.len() / 4) {
            assert_eq!(game.transform_move(turned(choice), symmetry.inverse()), *choice);
            assert_eq!(
                game.fen(&game.after(&image, turned(choice))),
                game.fen(&game.transform(&game.after(state, *choice), symmetry)),
                "{choice:?} does not commute with {symmetry:?}"
            );
        }
    }
}

/// Checks that equal keys mean equal network inputs, on the position and on its near-identical successors.
fn check_key<G: Game>(game: &G, state: &G::State, views: &mut HashMap<u64, View>) {
    let successors = game.moves(state).into_iter().take(8).map(|choice| game.after(state, choice));
    for state in successors.chain([game.transform(state, Symmetry::IDENTITY)]) {
        let (key, symmetry) = game.canonical(&state);
        assert!(game.symmetries(&state).contains(&symmetry));
        let seen = view(game, &game.transform(&state, symmetry));
        let first = views.entry(key).or_insert_with(|| seen.clone());
        assert!(*first == seen, "one key for two network inputs at {}", game.fen(&state));
    }
}

fn check_solver<G: Game>(game: &G, state: &G::State) {
    assert_eq!(
        game.prover().finds_only_short_wins(),
        game.prover().proof_size(state).is_none(),
        "a solver gives a proof's size unless it only finds short wins"
    );
    let moves = game.moves(state);
    let Some(solution) = game.solve(state, &moves, SOLVER_BUDGET) else { return };
    let known = moves.iter().filter_map(|&choice| {
        let next = game.after(state, choice);
        let solve = |factor| game.solve(&next, &game.moves(&next), factor * SOLVER_BUDGET);
        game.ending(&next).or_else(|| Some(solve(1).or_else(|| solve(16))?.outcome))
    });
    let best = known.max_by_key(|outcome| outcome.score(game.mover(state)));
    assert_eq!(best, Some(solution.outcome), "wrong solution in {}", game.fen(state));
}
