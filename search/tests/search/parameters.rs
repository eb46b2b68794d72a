use std::time::Duration;

use sparring_games::{Clobber, Crazyhouse, Game, random};
use sparring_search::{Batcher, Evaluator, Parameters, Search, Uniform};

use crate::mctx::{Endless, Hashed};

/// `changes` are `NAME=VALUE`, with spaces between them.
fn searched<G: Game>(
    game: &G,
    state: G::State,
    simulations: u32,
    changes: &str,
    seed: u64,
    evaluator: &mut dyn Evaluator,
) -> Search<G> {
    let mut search = Search::new(game, state);
    let mut parameters = Parameters::PLAY;
    for (name, value) in changes.split(' ').flat_map(|change| change.split_once('=')) {
        parameters.set(name, value).unwrap();
    }
    let plan = parameters.plan(simulations, Duration::MAX);
    search.begin_with(plan, parameters, random::stream(seed, "", &[]));
    Batcher::new(game, 0).finish(&mut search, evaluator).unwrap();
    search
}

#[test]
fn cpuct_widens_the_search_and_the_fpu_reduction_narrows_it() {
    let tried = |changes| {
        let lines = searched(&Crazyhouse, Crazyhouse.start(), 40, changes, 0, &mut Uniform).lines();
        lines.iter().filter(|line| line.visits > 0).count()
    };
    assert_eq!(
        [tried("fpu=0"), tried("fpu=10"), tried("fpu=10 cpuct=100")].map(|n| n > 5),
        [true, false, true]
    );
}

#[test]
fn noise_takes_its_share_of_the_prior() {
    let priors = |changes| {
        let lines = searched(&Crazyhouse, Crazyhouse.start(), 0, changes, 0, &mut Uniform).lines();
        lines.iter().map(|line| line.prior).fold(1.0, f32::min)
    };
    assert!((priors("") - 0.05).abs() < 1e-6);
    assert!((priors("noise_weight=0.4 noise_concentration=0.5") - 0.03).abs() < 1e-4);
}

#[test]
fn noise_does_not_outlast_its_search() {
    let mut search =
        searched(&Crazyhouse, Crazyhouse.start(), 5, "noise_weight=1", 0, &mut Uniform);
    search.begin(Parameters::PLAY.plan(5, Duration::MAX), random::stream(0, "", &[]));
    Batcher::new(&Crazyhouse, 0).finish(&mut search, &mut Uniform).unwrap();
    assert!(search.lines().iter().all(|line| (line.prior - 0.05).abs() < 1e-6));
}

#[test]
fn a_temperature_draws_moves_by_a_power_of_their_visits_or_of_the_prior() {
    for (simulations, temperature) in [(50, 1.0), (50, 2.0), (0, 0.5)] {
        let changes = format!("temperature={temperature}");
        let mut search = searched(&Endless, Endless.start(), simulations, &changes, 0, &mut Hashed);
        let lines = search.lines();
        let weight = |at: usize| {
            if simulations > 0 { lines[at].visits as f32 } else { lines[at].prior }
                .powf(1.0 / temperature)
        };
        let expected = weight(0) / (0..lines.len()).map(weight).sum::<f32>();
        let share = (0..4000).filter(|_| search.choose_move() == Some(lines[0].moves[0])).count()
            as f32
            / 4000.0;
        assert!(expected < 0.9 && (share - expected).abs() < 0.03, "{changes}: {share} {expected}");
    }
}

#[test]
fn no_temperature_gives_a_mate_away() {
    let state = Crazyhouse.parse_fen("6k1/5ppp/8/8/8/8/8/R3K3 w").unwrap();
    for seed in 0..10 {
        let mut search =
            searched(&Crazyhouse, state.clone(), 20, "temperature=100", seed, &mut Uniform);
        assert_eq!(Crazyhouse.uci(search.choose_move().unwrap()), "a1a8");
    }
}

#[test]
fn the_solver_budget_is_apart_from_the_simulations() {
    let game = Clobber::<1>::new("clobber:4x4".parse().unwrap());
    let is_solved =
        |changes| searched(&game, game.start(), 2, changes, 0, &mut Uniform).proof().is_some();
    assert_eq!([is_solved("solver_budget=auto"), is_solved("solver_budget=1000")], [false, true]);
}

#[test]
fn a_wrong_value_is_named_and_changes_nothing() {
    let mut parameters = Parameters::PLAY;
    for (name, value, cause) in [
        ("cpuct", "nan", "cpuct is NaN; set it between 0 and 100"),
        ("noise_weight", "1.5", "between 0 and 1"),
        ("fpu", "low", "fpu must be a number, not 'low'"),
        ("solver_budget", "2.5", "a whole number or auto"),
        ("cpcut", "1", "did you mean 'cpuct'"),
    ] {
        let error = parameters.set(name, value).unwrap_err();
        assert!(error.0.contains(cause), "{error}");
    }
    assert_eq!(parameters, Parameters::PLAY);
}

#[test]
fn the_policy_temperature_widens_the_search_but_leaves_the_reported_policy() {
    let [bare, sharp, flat] = [(0, 4.0), (60, 0.2), (60, 4.0)].map(|(simulations, temperature)| {
        let changes = format!("cpuct=100 policy_temperature={temperature}");
        let mut lines =
            searched(&Endless, Endless.start(), simulations, &changes, 0, &mut Hashed).lines();
        lines.sort_by(|a, b| b.prior.total_cmp(&a.prior));
        (lines[0].prior, lines[0].visits)
    });
    assert!(
        (bare.0 - sharp.0).abs() < 1e-4 && (bare.0 - flat.0).abs() < 1e-4,
        "{bare:?} {sharp:?} {flat:?}"
    );
    assert!(sharp.1 > 2 * flat.1, "{sharp:?} {flat:?}");
}
