use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use rayon::ThreadPool;
use sparring_games::{Clobber, Game};
use sparring_records::Record;
use sparring_search::{Batch, Evaluator, Uniform};
use sparring_selfplay::{Pipeline, SelfPlayConfig, Starts, Unfinished, game_batch};

/// Counts the positions that it is asked about.
#[derive(Clone, Default)]
struct Counting(Arc<AtomicU64>);

impl Evaluator for Counting {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        self.0.fetch_add(batch.len() as u64, Ordering::Relaxed);
        Uniform.evaluate(batch)
    }
}

struct Fixture {
    pipeline: Pipeline,
    pool: Arc<ThreadPool>,
    evaluations: Counting,
}

impl Fixture {
    /// Three game batches of up to four games, on one thread.
    fn new(game: &str, unfinished: Vec<Unfinished>) -> Self {
        let game = Clobber::<1>::new(game.parse().unwrap());
        let evaluations = Counting::default();
        let mut config = SelfPlayConfig::new(&game.shape(), 32);
        config.parameters.solver_budget = Some(0);
        config.random_plies = 0;
        let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
        let with_evaluator = |_| {
            (game_batch(&game, config, &Starts::Standard, 4), Box::new(evaluations.clone()) as _)
        };
        let game_batches = (0..3).map(with_evaluator).collect();
        let pipeline = Pipeline::new(game_batches, pool.clone(), &unfinished, 1).unwrap();
        Self { pipeline, pool, evaluations }
    }

    /// The pool's only thread takes outside work once no game batch has a turn left.
    fn play_until_paused(&self, games: usize, backlog: usize) -> Vec<Record> {
        self.pool.install(|| self.pipeline.set_limits(games, backlog));
        self.pool.install(|| ());
        self.pipeline.set_limits(games, 0);
        self.pipeline.take(Duration::ZERO).unwrap().finished
    }
}

#[test]
fn play_pauses_when_the_backlog_is_full_and_goes_on_when_it_is_taken() {
    let fixture = Fixture::new("clobber", Vec::new());
    let mut distinct = HashSet::new();
    let mut total = 0;
    for _ in 0..5 {
        let games = fixture.play_until_paused(12, 200);
        let positions: usize = games.iter().map(|game| game.targets.len()).sum();
        assert!((200..200 + 4 * 30).contains(&positions), "{positions}");
        total += games.len();
        distinct.extend(games.into_iter().map(|game| game.actions));
    }
    assert_eq!(distinct.len(), total);
}

#[test]
fn games_outlive_a_stop_even_where_fewer_are_played_at_once() {
    let fixture = Fixture::new("clobber", Vec::new());
    fixture.play_until_paused(12, 1);
    let copy = fixture.pipeline.snapshot().unfinished;
    let unfinished = fixture.pipeline.stop().unwrap().unfinished;
    assert!(unfinished.len() == 12 && unfinished == copy);

    let fewer = Fixture::new("clobber", unfinished);
    let finished = fewer.play_until_paused(3, 1).len();
    assert!(finished > 0);
    assert_eq!(fewer.pipeline.stop().unwrap().unfinished.len(), 12 - finished);
}

#[test]
fn a_board_that_fits_the_cache_is_evaluated_anew_only_after_a_swap() {
    let fixture = Fixture::new("clobber:2x3", Vec::new());
    let evaluations = |backlog| {
        fixture.play_until_paused(12, backlog);
        fixture.evaluations.0.swap(0, Ordering::Relaxed)
    };
    let first = evaluations(5000);
    let known = evaluations(500);
    fixture.pipeline.set_network_step(1);
    assert!(first > 0 && known == 0 && evaluations(500) > 0, "{first} {known}");
}

#[test]
fn records_keep_the_raw_value_the_proved_flag_and_the_network_step() {
    let fixture = Fixture::new("clobber", Vec::new());
    let mut targets = Vec::new();
    for step in [7, 8] {
        fixture.pipeline.set_network_step(step);
        targets
            .extend(fixture.play_until_paused(12, 200).into_iter().flat_map(|game| game.targets));
    }
    let steps: HashSet<_> = targets.iter().map(|t| t.search.unwrap().network_step).collect();
    assert_eq!(steps, [Some(7), Some(8)].into());
    // The network says 50% everywhere, and no proof is in reach of the first moves.
    for target in targets {
        let win = target.value[0];
        assert!(!target.search.unwrap().proved || [0.0, 1.0].contains(&win), "{target:?}");
        assert!(target.ply > 3 || (win - 0.5).abs() < 1e-6, "{target:?}");
    }
}
