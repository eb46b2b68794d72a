use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use sparring_games::{Clobber, Crazyhouse, Game};
use sparring_search::{Batch, Evaluator, Uniform};
use sparring_selfplay::{
    Generation, Lockstep, Pace, Parallelism, Played, SelfPlayConfig, Starts, Unfinished, game_batch,
};

const TWO_WORKERS: Parallelism = Parallelism { workers: 2, game_batches: 3, slots: 16 };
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

fn lockstep<G: Game>(
    game: &G,
    config: SelfPlayConfig,
    starts: &Starts,
    parallelism: Parallelism,
) -> Lockstep {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(parallelism.workers).build().unwrap();
    Lockstep::new(|slots| game_batch(game, config, starts, slots), parallelism, Arc::new(pool))
}

fn selfplay<G: Game>(
    game: &G,
    parallelism: Parallelism,
    change: impl Fn(&mut SelfPlayConfig),
) -> Lockstep {
    let mut config = SelfPlayConfig::new(&game.shape(), 32);
    change(&mut config);
    lockstep(game, config, &Starts::Standard, parallelism)
}

fn try_play(
    selfplay: &mut Lockstep,
    pace: Pace,
    unfinished: &[Unfinished],
    network: impl Evaluator + Copy + Sync + 'static,
) -> Result<Played> {
    let evaluator = &move |_| Ok(Box::new(network) as _);
    let generation = Generation { seed: 1, pace, unfinished, network_step: None, evaluator };
    selfplay.play(&generation, &|| false).map(Option::unwrap)
}

fn play(
    selfplay: &mut Lockstep,
    unfinished: &[Unfinished],
    network: impl Evaluator + Copy + Sync + 'static,
) -> Played {
    try_play(selfplay, PACE, unfinished, network).unwrap()
}

#[test]
fn every_game_has_its_own_noise() {
    let games = play(
        &mut selfplay(&clobber(), TWO_WORKERS, |settings| settings.random_plies = 0),
        &[],
        Uniform,
    )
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
    let mut used = selfplay(&clobber(), TWO_WORKERS, |_| {});
    play(&mut used, &[], Constant(0.9));
    let fresh = play(&mut selfplay(&clobber(), TWO_WORKERS, |_| {}), &[], Constant(0.2));
    assert_eq!(play(&mut used, &[], Constant(0.2)).finished, fresh.finished);
}

#[test]
fn the_side_that_moves_last_is_taught_that_it_wins() {
    let game = clobber();
    let keep_all = |settings: &mut SelfPlayConfig| settings.proved_share = 1.0;
    let games = play(&mut selfplay(&game, TWO_WORKERS, keep_all), &[], Uniform).finished;
    assert!(!games.is_empty());
    for record in games {
        let [.., loser, winner] = record.value_targets(0.9)[..] else { continue };
        assert_eq!((loser, winner), ([0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 0.0]));
        assert_eq!(
            record.outcome.unwrap().winner,
            Some(!game.mover(&record.replay(&game).unwrap().end))
        );
    }
}

#[test]
fn games_outlive_generations_and_changes_of_machine() {
    let first = play(&mut selfplay(&clobber(), TWO_WORKERS, |_| {}), &[], Uniform);
    assert!(first.unfinished.len() > 24);
    let mut smaller = selfplay(&clobber(), Parallelism::lockstep(1, 16), |_| {});
    let second = play(&mut smaller, &first.unfinished, Uniform);
    assert!(second.unfinished.starts_with(&first.unfinished[16..]) && second.finished.len() >= 16);
}

#[test]
fn the_same_game_batches_play_the_same_games_on_any_number_of_workers() {
    let played = |workers| {
        let parallelism = Parallelism { workers, game_batches: 4, slots: 8 };
        play(&mut selfplay(&clobber(), parallelism, |_| {}), &[], Constant(0.6)).finished
    };
    assert_eq!([played(1), played(2)], [played(3), played(3)]);
}

#[test]
fn the_length_limit_teaches_no_draw() {
    // There is too little to mate with, and there are too many moves to repeat by chance.
    let bishops = Starts::Listed(["kb6/8/8/8/8/8/8/5B1K w".into()].into());
    let config = SelfPlayConfig { simulations: 2, ..SelfPlayConfig::new(&Crazyhouse.shape(), 32) };
    let mut selfplay = lockstep(&Crazyhouse, config, &bishops, TWO_WORKERS);
    let played = try_play(&mut selfplay, Pace { moves_each: 500, ..PACE }, &[], Uniform).unwrap();
    let stopped: Vec<_> = played.finished.iter().filter(|game| game.outcome.is_none()).collect();
    assert!(!stopped.is_empty());
    for value in stopped.iter().flat_map(|game| game.value_targets(0.9)) {
        assert!(value[1] < 0.5, "{value:?}");
    }
}

#[test]
fn a_panic_in_any_thread_is_an_error() {
    let mut selfplay = selfplay(&clobber(), TWO_WORKERS, |_| {});
    let error = try_play(&mut selfplay, PACE, &[], Constant(-1.0)).unwrap_err();
    assert!(error.to_string().contains("the network broke"), "{error}");
}

#[test]
fn the_pace_limits_the_games_under_way_and_loses_none() {
    let mut selfplay = selfplay(&clobber(), TWO_WORKERS, |settings| settings.random_plies = 0);
    let mut play = |games, unfinished: &[Unfinished]| {
        let pace = Pace { games, moves_each: 1 };
        try_play(&mut selfplay, pace, unfinished, Uniform).unwrap()
    };
    let few = play(6, &[]);
    let more = play(30, &few.unfinished);
    let fewer = play(12, &more.unfinished);
    assert_eq!([&few, &more, &fewer].map(|played| played.moves), [6, 30, 12]);
    assert_eq!([few, more, fewer].map(|played| played.unfinished.len()), [6, 30, 30]);
}

#[test]
fn only_the_proved_end_of_a_game_is_thinned() {
    let game = clobber();
    let [all, thinned] = [1.0, 0.0].map(|share| {
        play(
            &mut selfplay(&game, TWO_WORKERS, |settings| settings.proved_share = share),
            &[],
            Uniform,
        )
    });
    let mut dropped = 0;
    for (all, thinned) in all.finished.iter().zip(&thinned.finished) {
        assert!(!thinned.targets.is_empty() && all.targets.starts_with(&thinned.targets));
        let rest = &all.targets[thinned.targets.len()..];
        assert!(rest.iter().all(|target| target.value[0] == 1.0 || target.value[2] == 1.0));
        dropped += rest.len();
    }
    assert!(dropped > all.finished.len());
}

#[test]
fn a_proved_position_that_the_network_gets_wrong_is_likelier_to_be_kept() {
    let [none, tenth, all] = [0.0, 0.1, 1.0].map(|share| {
        let mut selfplay =
            selfplay(&clobber(), TWO_WORKERS, |settings| settings.proved_share = share);
        let games = play(&mut selfplay, &[], Uniform).finished;
        games.iter().map(|game| game.targets.len() as f64).sum::<f64>()
    });
    // Its value is always off by a half, which makes the chance at least 0.6.
    let kept = (tenth - none) / (all - none);
    assert!((0.5..0.9).contains(&kept), "{none} {tenth} {all}");
}
