use std::time::{Duration, Instant};

use sparring_games::{Crazyhouse, Game, GameSpec, Outcome, Side, random, with_game};
use sparring_search::{Batcher, Plan, Proof, Search, Uniform};

use crate::reference_data::rows;
use crate::{GUMBEL, searched};

const SIMULATIONS: u32 = 20_000;

/// The proof from a position, or from the start, and who is to move there. `SPARRING_LONG=1` goes
/// on until a second has passed.
fn prove(spec: GameSpec, fen: Option<&str>) -> (Option<Proof>, Side) {
    let time = Duration::from_secs(std::env::var_os("SPARRING_LONG").is_some().into());
    with_game!(spec, game => {
        let state = fen.map_or(game.start(), |fen| game.parse_fen(fen).unwrap());
        let mut search = Search::new(&game, state);
        let mut batcher = Batcher::new(&game, 1 << 20);
        search.begin(Plan { solver_budget: 200, ..Plan::play(u32::MAX) }, random::stream(0, "", &[]));
        let began = Instant::now();
        while !batcher.deepen(&mut search, &mut Uniform, 1).unwrap()
            && (search.simulations() < SIMULATIONS || began.elapsed() < time)
        {}
        (search.proof(), search.mover())
    })
}

fn agrees(proof: Proof, mover: Side, expected: &str) -> bool {
    let Ok(margin) = expected.parse::<i16>() else {
        return proof.winner == Some(if expected == "win" { mover } else { !mover });
    };
    let truth = Outcome::from_score(margin + margin.signum(), mover);
    proof.winner == truth.winner
        && proof.margin <= truth.margin
        && (!proof.exact || proof.margin == truth.margin)
}

#[test]
fn outcomes_of_whole_boards() {
    for row in rows("clobber/outcomes.tsv") {
        let spec: GameSpec = format!("{}:{}", row["game"], row["board"]).parse().unwrap();
        let must_finish =
            spec.files() * spec.ranks() <= if row["game"] == "clobber" { 16 } else { 8 };
        let (proof, mover) = prove(spec, None);
        assert!(
            proof.map_or(!must_finish, |proof| agrees(proof, mover, &row["first_player"])),
            "{row:?}: {proof:?}"
        );
    }
}

#[test]
fn published_positions() {
    let rows = rows("clobber/published.tsv");
    let mut proved = 0;
    for row in &rows {
        let spec = row["game"].parse::<GameSpec>().unwrap().sized_for(&row["fen"]).unwrap();
        if let (Some(proof), mover) = prove(spec, Some(&row["fen"])) {
            assert!(agrees(proof, mover, &row["mover"]), "{row:?}: {proof:?}");
            proved += 1;
        }
    }
    println!("{proved} of {} were proved", rows.len());
    assert!(proved * 2 >= rows.len(), "only {proved} were proved");
}

#[test]
fn every_mate_is_found_without_knowledge() {
    for row in rows("crazyhouse/mates.tsv") {
        let search = searched(
            &Crazyhouse,
            Crazyhouse.parse_fen(&row["fen"]).unwrap(),
            Plan::play(1),
            &mut Uniform,
        );
        let best = Crazyhouse.uci(search.best_move().unwrap());
        assert!(row["first_moves"].split(' ').any(|mate| mate == best), "{row:?}: {best}");
        assert_eq!(search.proof().unwrap().plies.div_ceil(2).to_string(), row["mate_in"]);
    }
}

fn minimax<G: Game>(game: &G, state: &G::State) -> Outcome {
    let replies =
        || game.moves(state).into_iter().map(|choice| minimax(game, &game.after(state, choice)));
    game.ending(state)
        .or_else(|| replies().max_by_key(|outcome| outcome.score(game.mover(state))))
        .unwrap()
}

fn check_against_minimax<G: Game>(game: &G, seed: u64) {
    let mut state = game.start();
    random::play_random_moves(game, &mut state, 3, &mut random::stream(seed, "minimax", &[]));
    let truth = minimax(game, &state);
    for plan in [
        Plan::play(100_000),
        Plan { rule: GUMBEL, is_self_play: true, solver_budget: 1, simulations: 100_000 },
    ] {
        let search = searched(game, state.clone(), plan, &mut Uniform);
        let Proof { winner, margin, exact, .. } = search.proof().unwrap();
        assert_eq!((Outcome { winner, margin }, exact), (truth, true), "{}", game.fen(&state));
        assert_eq!(minimax(game, &game.after(&state, search.best_move().unwrap())), truth);
        assert_eq!(search.target().value, truth.into());
    }
}

#[test]
fn both_rules_prove_what_minimax_finds_and_play_it() {
    for name in ["clobber:3x4", "cannibal:3x3", "san-jego:3x3", "san-jego-oppose:3x3"] {
        let spec: GameSpec = name.parse().unwrap();
        with_game!(spec, game => (0..30).for_each(|seed| check_against_minimax(&game, seed)));
    }
}
