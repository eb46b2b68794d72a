//! A run is resumed again and again, each time with other settings.

use rand::seq::{IndexedRandom, SliceRandom};
use sparring_checkpoints::RunFolder;
use sparring_errors::BadInput;
use sparring_games::{Clobber, Game, random};
use sparring_network::Folded;
use sparring_search::{Batch, Evaluator};
use sparring_simd::SimdNetwork;
use sparring_training::Parent;

use crate::job;

/// Every setting but these has values below that a user might mean.
const FIXED: [&str; 5] = ["version", "game", "data", "run.opponent", "run.puzzles"];
const CHOICES: &str = "seed=1,2 start=standard,random network.blocks=1,7 network.channels=8,40 \
    network.stem_kernel=1 network.block=bottleneck,pointwise network.policy_head=conv \
    network.move_value_head=false,true network.soft_policy_head=false,true \
    selfplay.search=puct,gumbel selfplay.simulations=4,16 selfplay.root_moves=2,16 \
    selfplay.value_scale=0.05,1 selfplay.cpuct=0.5,4 selfplay.cpuct_base=100 selfplay.fpu=0,1 \
    selfplay.policy_temperature=0.8,1.5 selfplay.temperature=0,1.5 selfplay.noise_weight=0,0.5 \
    selfplay.noise_concentration=1,50 selfplay.solver_budget=0,50 selfplay.random_plies=0,10 \
    selfplay.proved_share=0.1,1 selfplay.generation_moves=2,8 training.batch=16,128 \
    training.samples_per_position=1,6 training.learning_rate=0.001,0.03 training.decay_steps=100,5000 \
    training.weight_decay=0,0.2 training.value_weight=0,8 training.move_value_weight=0,4 \
    training.soft_policy_weight=0,8 training.td_lambda=0,1 training.ema_steps=1,50 \
    training.muon=false,true training.symmetries=false,true replay.min_window=100,2000 \
    replay.max_window=300,50000 growth.network=false,true growth.simulations=false,true \
    growth.board=false,true run.batch=4,32 run.precision=f32,int8,int16,auto run.save_seconds=0,60 \
    run.rating_share=0,0.04 store.patience_seconds=1 store.stale_seconds=1";
const CHANGES_AT_ONCE: usize = 4;

type Board = Clobber<1>;

/// Positions of random play, each with whether its moves win.
fn puzzles(game: &Board) -> Vec<(<Board as Game>::State, Vec<bool>)> {
    let solved = (0..400).map(|seed| {
        let mut state = game.start();
        random::play_random_moves(game, &mut state, 13, &mut random::stream(seed, "puzzle", &[]));
        let wins = game.moves(&state).into_iter().map(|choice| {
            let next = game.after(&state, choice);
            let solved = || Some(game.solve(&next, &game.moves(&next), 5000)?.outcome);
            Some(game.ending(&next).or_else(solved)?.winner == Some(game.mover(&state)))
        });
        Some((state, wins.collect::<Option<Vec<_>>>()?))
    });
    solved.flatten().filter(|(_, wins)| wins.contains(&true) && wins.contains(&false)).collect()
}

#[test]
fn a_run_neither_crashes_nor_falls_back_to_chance_under_changes_of_every_setting() {
    let folder = tempfile::tempdir().unwrap();
    let game = &Board::new("clobber".parse().unwrap());
    let puzzles = puzzles(game);
    let run = folder.path();
    let share =
        |wins: &[bool]| wins.iter().filter(|&&wins| wins).count() as f32 / wins.len() as f32;
    let chance = puzzles.iter().map(|(_, wins)| share(wins)).sum::<f32>() / puzzles.len() as f32;
    let score = || {
        let newest = sparring_checkpoints::load(run.to_str().unwrap(), &mut drop).unwrap();
        let mut batch = Batch::default();
        puzzles.iter().for_each(|(state, _)| batch.push(game, state, &game.moves(state)));
        SimdNetwork::new(&Folded::new(&newest.weights), game.shape(), None)
            .evaluate(&mut batch)
            .unwrap();
        let is_right = |(row, (_, wins)): (usize, &(_, Vec<bool>))| {
            batch
                .policy(row)
                .into_iter()
                .zip(wins)
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .is_some_and(|best| *best.1)
        };
        (
            share(&puzzles.iter().enumerate().map(is_right).collect::<Vec<_>>()),
            newest.description.step,
        )
    };
    let mut first = job(
        run,
        "cpu",
        Some(30),
        "seed=1 training.batch=32 run.batch=16 selfplay.simulations=8 replay.min_window=200",
    );
    first.from = Some(Parent::load("pretrained:clobber", &mut drop).unwrap());
    first.run(game, &|| false, &mut |_| {}).unwrap();
    let (trained, first_step) = score();
    let mut games = 30;
    assert!(trained > chance + 0.3, "{trained} against {chance}");

    let mut choices: Vec<_> =
        CHOICES.split_whitespace().map(|it| it.split_once('=').unwrap()).collect();
    for (key, _) in RunFolder::open(run).unwrap().settings().unwrap() {
        assert!(
            FIXED.contains(&&*key) || choices.iter().any(|choice| choice.0 == key),
            "{key} is not varied"
        );
    }
    let random = &mut random::stream(1, "changes", &[]);
    for round in 0..2 {
        choices.shuffle(random);
        for some in choices.chunks(CHANGES_AT_ONCE) {
            // The first round takes the first value of each, and the second any.
            let pick = |(key, values): &(&str, &str)| {
                let values: Vec<_> = values.split(',').collect();
                format!(
                    "{key}={}",
                    if round == 0 { values[0] } else { values.choose(random).unwrap() }
                )
            };
            let mut changes: Vec<_> = some.iter().map(pick).collect();
            games += 20;
            // A network that cannot be grown into is refused, and the other changes are made without it.
            while let Err(error) =
                job(run, "cpu", Some(games), &changes.join(" ")).run(game, &|| false, &mut |_| {})
            {
                assert!(
                    error.is::<BadInput>() && error.to_string().contains("a new run"),
                    "{changes:?}: {error:#}"
                );
                changes.remove(changes.iter().position(|it| it.starts_with("network.")).unwrap());
            }
            assert!(
                score().0 > (trained + chance) / 2.0,
                "{changes:?}: {:?} after {trained}",
                score()
            );
        }
    }
    assert!(score().1 > first_step + 100, "{:?}", score());
}
