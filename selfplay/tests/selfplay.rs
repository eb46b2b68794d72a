//! Self-play in lockstep, through the first release's types, so that those stay working too.

#![allow(clippy::unwrap_used, deprecated)]

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use sparring_games::{Clobber, Crazyhouse, Game};
use sparring_search::{Batch, Evaluator, Uniform};
use sparring_selfplay::{
    GameRecord, Generation, Layout, Pace, SelfPlay, Settings, Starts, Unfinished,
};

const INLINE: Layout = Layout { workers: 2, batch: 16, servers: 0 };
const PACE: Pace = Pace { games: usize::MAX, moves_each: 30 };

/// Gives the mover this chance of winning, everywhere.
#[derive(Clone, Copy)]
struct Constant(f32);

impl Evaluator for Constant {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        assert!(self.0 >= 0.0, "the network broke");
        batch.logits = batch.actions.iter().map(|&action| self.0 * f32::from(action % 7)).collect();
        batch.values = vec![[self.0, 0.0, 1.0 - self.0, 0.0]; batch.len()];
        Ok(())
    }
}

fn clobber() -> Clobber<1> {
    Clobber::new("clobber".parse().unwrap())
}

fn selfplay<G: Game>(game: &G, layout: Layout, change: impl Fn(&mut Settings)) -> SelfPlay<G> {
    let mut settings = Settings::for_game(&game.shape());
    change(&mut settings);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(layout.workers).build().unwrap();
    SelfPlay::new(game, settings, Starts::Standard, layout, Arc::new(pool)).unwrap()
}

fn play<G: Game>(
    selfplay: &mut SelfPlay<G>,
    games: &[Unfinished],
    network: impl Evaluator + Copy + Sync + 'static,
) -> Generation {
    selfplay.play(1, PACE, games, &|_| Ok(Box::new(network)), &|| false).unwrap().unwrap()
}

#[test]
fn every_game_has_its_own_noise() {
    let games =
        play(&mut selfplay(&clobber(), INLINE, |settings| settings.random_plies = 0), &[], Uniform)
            .finished;
    let distinct: HashSet<_> = games.iter().map(|game| &game.actions).collect();
    assert!(
        games.len() > 20 && distinct.len() == games.len(),
        "{} of {}",
        distinct.len(),
        games.len()
    );
}

#[test]
fn nothing_of_the_previous_network_is_kept() {
    let mut used = selfplay(&clobber(), INLINE, |_| {});
    play(&mut used, &[], Constant(0.9));
    let fresh = play(&mut selfplay(&clobber(), INLINE, |_| {}), &[], Constant(0.2));
    assert_eq!(play(&mut used, &[], Constant(0.2)).finished, fresh.finished);
}

#[test]
fn the_side_that_moves_last_is_taught_that_it_wins() {
    let game = clobber();
    let keep_all = |settings: &mut Settings| settings.settled_share = 1.0;
    let games = play(&mut selfplay(&game, INLINE, keep_all), &[], Uniform).finished;
    assert!(!games.is_empty());
    for record in games {
        let [.., loser, winner] = &record.lessons[..] else { continue };
        assert_eq!((loser.value, winner.value), ([0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 0.0]));
        assert_eq!(
            record.outcome.unwrap().winner,
            Some(!game.mover(&record.replay(&game).unwrap().end))
        );
    }
}

#[test]
fn games_outlive_generations_and_changes_of_layout() {
    let first = play(&mut selfplay(&clobber(), INLINE, |_| {}), &[], Uniform);
    assert!(first.unfinished.len() > 24);
    let mut smaller = selfplay(&clobber(), Layout { workers: 1, ..INLINE }, |_| {});
    let second = play(&mut smaller, &first.unfinished, Uniform);
    assert!(second.unfinished.starts_with(&first.unfinished[16..]) && second.finished.len() >= 16);
}

#[test]
fn the_same_cohorts_play_the_same_games_on_any_layout() {
    let played =
        |layout| play(&mut selfplay(&clobber(), layout, |_| {}), &[], Constant(0.6)).finished;
    let alone = played(Layout { workers: 3, batch: 8, servers: 0 });
    assert_eq!(played(Layout { workers: 2, batch: 16, servers: 1 }), alone);
    assert_eq!(played(Layout { workers: 2, batch: 8, servers: 2 }), alone);
}

#[test]
fn the_length_limit_teaches_no_draw() {
    // Too little to mate with, and too many moves to repeat by chance.
    let bishops = Crazyhouse.parse_fen("kb6/8/8/8/8/8/8/5B1K w").unwrap();
    let settings = Settings { simulations: 2, ..Settings::for_game(&Crazyhouse.shape()) };
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    let mut selfplay =
        SelfPlay::new(&Crazyhouse, settings, Starts::Listed(vec![bishops]), INLINE, pool).unwrap();
    let games = selfplay
        .play(1, Pace { moves_each: 500, ..PACE }, &[], &|_| Ok(Box::new(Uniform)), &|| false)
        .unwrap()
        .unwrap()
        .finished;
    let stopped: Vec<&GameRecord> = games.iter().filter(|game| game.outcome.is_none()).collect();
    assert!(!stopped.is_empty());
    for lesson in stopped.iter().flat_map(|game| &game.lessons) {
        assert!(lesson.value[1] < 0.5, "{lesson:?}");
    }
}

#[test]
fn a_panic_in_any_thread_is_an_error() {
    for servers in [0, 1] {
        let mut selfplay = selfplay(&clobber(), Layout { servers, ..INLINE }, |_| {});
        let error =
            selfplay.play(1, PACE, &[], &|_| Ok(Box::new(Constant(-1.0))), &|| false).unwrap_err();
        assert!(error.to_string().contains("the network broke"), "{error}");
    }
}

#[test]
fn the_pace_limits_the_games_under_way_and_loses_none() {
    let mut selfplay = selfplay(&clobber(), INLINE, |settings| settings.random_plies = 0);
    let mut play = |games, unfinished: &[Unfinished]| {
        let pace = Pace { games, moves_each: 1 };
        selfplay.play(1, pace, unfinished, &|_| Ok(Box::new(Uniform)), &|| false).unwrap().unwrap()
    };
    let few = play(6, &[]);
    let more = play(30, &few.unfinished);
    let fewer = play(12, &more.unfinished);
    assert_eq!([&few, &more, &fewer].map(|played| played.moves), [6, 30, 12]);
    assert_eq!([few, more, fewer].map(|played| played.unfinished.len()), [6, 30, 30]);
}

#[test]
fn only_the_settled_end_of_a_game_is_thinned() {
    let game = clobber();
    let [all, thinned] = [1.0, 0.0].map(|share| {
        play(&mut selfplay(&game, INLINE, |settings| settings.settled_share = share), &[], Uniform)
    });
    let mut dropped = 0;
    for (all, thinned) in all.finished.iter().zip(&thinned.finished) {
        assert!(!thinned.lessons.is_empty() && all.lessons.starts_with(&thinned.lessons));
        let rest = &all.lessons[thinned.lessons.len()..];
        assert!(rest.iter().all(|lesson| lesson.value[0] == 1.0 || lesson.value[2] == 1.0));
        dropped += rest.len();
    }
    assert!(dropped > all.finished.len());
}

#[test]
fn a_proved_position_that_the_network_gets_wrong_is_likelier_to_be_kept() {
    let [none, tenth, all] = [0.0, 0.1, 1.0].map(|share| {
        let mut selfplay = selfplay(&clobber(), INLINE, |settings| settings.settled_share = share);
        let games = play(&mut selfplay, &[], Uniform).finished;
        games.iter().map(|game| game.lessons.len() as f64).sum::<f64>()
    });
    // Its value is always off by a half, which makes the chance at least 0.6.
    let kept = (tenth - none) / (all - none);
    assert!((0.5..0.9).contains(&kept), "{none} {tenth} {all}");
}
