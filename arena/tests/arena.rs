#![allow(clippy::unwrap_used)]

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use rand::Rng;
use sparring_arena::rating::{Entrant, Ledger, Meeting, pairing};
use sparring_arena::stats::{Elo, Pentanomial, Sprt, Verdict, expected_score};
use sparring_arena::{Brain, Limit, Match, Network, Openings, Player, PlayerSpec, Source, Tally};
use sparring_games::random::{self, Random};
use sparring_games::{Clobber, Game, GameLine};
use sparring_search::Uniform;

/// Two players with a known difference. Openings favour one colour, so a pair's games are not
/// independent.
#[derive(Clone, Copy, Debug)]
struct Truth {
    elo: f64,
    draws: f64,
    opening_bias: f64,
}

impl Truth {
    fn add_pair(self, pairs: &mut Pentanomial, random: &mut Random) {
        let score = expected_score(self.elo);
        let bias = self.opening_bias * score.min(1.0 - score) * random.random_range(-1.0..1.0);
        let half_points = [score + bias, score - bias].map(|score| {
            let draw = self.draws * 2.0 * score.min(1.0 - score);
            let roll = random.random::<f64>();
            usize::from(roll < score - draw / 2.0) + usize::from(roll < score + draw / 2.0)
        });
        pairs.0[half_points[0] + half_points[1]] += 1;
    }

    fn pairs(self, count: usize, random: &mut Random) -> Pentanomial {
        let mut pairs = Pentanomial::default();
        (0..count).for_each(|_| self.add_pair(&mut pairs, random));
        pairs
    }
}

#[test]
fn intervals_cover_the_truth() {
    let random = &mut random::stream(1, "coverage", &[]);
    for (elo, draws, opening_bias, pairs) in [
        (0.0, 0.0, 0.0, 50),
        (30.0, 0.6, 0.5, 100),
        (-150.0, 0.2, 1.0, 50),
        (350.0, 0.05, 0.5, 100),
        (10.0, 0.9, 0.0, 500),
    ] {
        let truth = Truth { elo, draws, opening_bias };
        let covered = (0..4000)
            .map(|_| truth.pairs(pairs, random).elo())
            .filter(|e| (e.low..=e.high).contains(&elo));
        let share = covered.count() as f64 / 4000.0;
        assert!((0.93..=0.97).contains(&share), "{truth:?}: {share}");
    }
}

#[test]
fn a_clean_sweep_has_a_finite_rating_and_an_open_top() {
    let [few, many] = [5, 500].map(|pairs| Pentanomial([0, 0, 0, 0, pairs]).elo());
    assert!(0.0 < few.low && few.low < few.elo && few.low < many.low && many.elo < many.high);
    assert_eq!(
        (few.high, Pentanomial([5, 0, 0, 0, 0]).elo().low),
        (Elo::UNBOUNDED, -Elo::UNBOUNDED)
    );
    assert_eq!(
        Pentanomial::default().elo(),
        Elo { elo: 0.0, low: -Elo::UNBOUNDED, high: Elo::UNBOUNDED }
    );
}

#[test]
fn sprt_keeps_its_error_rates() {
    let sprt = Sprt { elo0: 0.0, elo1: 30.0 };
    let random = &mut random::stream(1, "sprt", &[]);
    for (elo, draws, wrong) in [
        (0.0, 0.0, Verdict::H1),
        (30.0, 0.0, Verdict::H0),
        (0.0, 0.6, Verdict::H1),
        (30.0, 0.6, Verdict::H0),
    ] {
        let truth = Truth { elo, draws, opening_bias: 0.7 };
        let decide = |_: &i32| {
            let mut pairs = Pentanomial::default();
            while sprt.verdict(&pairs).is_none() {
                truth.add_pair(&mut pairs, random);
            }
            sprt.verdict(&pairs) == Some(wrong)
        };
        // 5% of 2,000, with two standard errors of room.
        let errors = (0..2000).filter(decide).count();
        assert!((50..=120).contains(&errors), "{truth:?}: {errors} errors");
    }
}

#[test]
fn ratings_recover_known_strengths() {
    let strengths = [0.0, 150.0, 420.0, 600.0, 640.0, 610.0, 900.0];
    let names = ["random", "a", "b", "c", "d", "e", "f"].map(String::from);
    let random = &mut random::stream(1, "ratings", &[]);
    let mut covered = 0;
    for _ in 0..500 {
        let mut ledger = Ledger::default();
        while let Some([a, b]) = pairing(&names, &ledger, 600) {
            let truth = Truth { elo: strengths[a] - strengths[b], draws: 0.3, opening_bias: 0.7 };
            let players = [a, b].map(|at| Entrant {
                identity: names[at].clone(),
                name: String::new(),
                step: None,
            });
            ledger.record(Meeting { players, pairs: truth.pairs(50, random) }).unwrap();
        }
        let ratings = ledger.ratings();
        for (name, truth) in names.iter().zip(strengths).skip(1) {
            let rating = ratings.of(name).unwrap();
            assert!(rating.high - rating.low < 250.0, "{rating}");
            covered += u32::from((rating.low..=rating.high).contains(&truth));
        }
    }
    assert!((0.93..=0.97).contains(&(f64::from(covered) / 3000.0)), "{covered} of 3000");
}

fn play(players: [&Player; 2], book: Vec<GameLine<Clobber<1>>>) -> Tally {
    let game = &Clobber::<1>::new("clobber".parse().unwrap());
    let pool = &rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let mut tally = Tally::default();
    let pairing = Match { game, players, games: 100, seed: 0, pool, stop: &|| false };
    let mut count = |report| {
        tally.add(game, &report);
        Ok(ControlFlow::Continue(()))
    };
    pairing.play(Openings::from_book(game, book, 0), &mut count).unwrap();
    tally
}

fn steady(simulations: u32) -> Player {
    let shipped = Network::load("pretrained:clobber", &mut drop).unwrap();
    let network = Network { evaluators: Arc::new(|_| Ok(Box::new(Uniform))), ..shipped };
    Player::new("steady", Brain::Network(network), Limit::Count(simulations))
}

#[test]
fn a_match_of_steady_players_is_not_one_game_repeated() {
    let tally = play([&steady(8), &steady(8)], Vec::new());
    // Equal players split each opening, because each gets both sides of it.
    assert_eq!((tally.repeated, tally.pairs), (0, Pentanomial([0, 0, 50, 0, 0])));
}

#[test]
fn a_short_book_is_reported_and_adds_no_certainty() {
    let start = Clobber::<1>::new("clobber".parse().unwrap()).start();
    let tally = play([&steady(8), &steady(0)], vec![GameLine { start, moves: Vec::new() }]);
    assert_eq!((tally.games(), tally.repeated, tally.pairs.count()), (100, 98, 1));
    assert!(tally.is_only_repeating());
}

#[test]
fn results_are_the_first_players() {
    let searcher = Player { brain: Brain::Rollouts, ..steady(30) };
    assert!(play([&searcher, &Player::random()], Vec::new()).elo().low > 200.0);
    assert!(play([&Player::random(), &searcher], Vec::new()).elo().high < -200.0);
}

#[test]
fn player_specs() {
    let spec: PlayerSpec = "uci:'my engine' -x, TC=10+0.1, option.Skill Level=3".parse().unwrap();
    let Source::Engine(engine) = spec.source else { panic!("not an engine") };
    assert_eq!(
        (engine.command, engine.options),
        (vec!["my engine".into(), "-x".into()], vec![("Skill Level".into(), "3".into())])
    );
    assert_eq!(
        spec.limit,
        Some(Limit::Clock { base: Duration::from_secs(10), increment: Duration::from_millis(100) })
    );
    for (text, cause) in [
        ("run,sim=3", "did you mean 'sims'"),
        ("run,sims=-1", "whole number"),
        ("run,sims=1,movetime=5", "only one"),
        ("run,tc=nan", "SECONDS+INCREMENT"),
        ("random,option.Hash=1", "uci: players only"),
        ("uci:x,option.A=1\nquit", "one line"),
        ("uci:", "needs a command"),
    ] {
        assert!(text.parse::<PlayerSpec>().unwrap_err().0.contains(cause), "{text}");
    }
}

#[test]
fn only_a_player_that_thinks_by_time_ponders_and_it_ends_at_a_proof() {
    let game = Clobber::<1>::new("clobber:3x5".parse().unwrap());
    let timed = Player::new("mcts", Brain::Rollouts, Limit::MoveTime(Duration::from_millis(1)));
    let mut agent = timed.agent(&game, 1, &|| false).unwrap();
    while agent.ponder().unwrap() {}
    let search = agent.search(0).unwrap();
    let winner = search.proof().unwrap().winner;
    let best = search.best_move().unwrap();
    agent.observe(0, best);
    while agent.ponder().unwrap() {}
    assert_eq!(agent.search(0).unwrap().proof().unwrap().winner, winner);

    let counting = Player { limit: Limit::Count(10), ..timed };
    let mut agent = counting.agent(&game, 1, &|| false).unwrap();
    assert!(!agent.ponder().unwrap() && agent.search(0).unwrap().simulations() == 0);
}
