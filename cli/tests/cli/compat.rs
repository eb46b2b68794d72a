//! What was written against the first release still compiles, and does the same.

#![allow(deprecated)]

use sparring_arena::stats::Pairs;
use sparring_arena::{Brain, Engine, Limit, Player, Seat};
use sparring_checkpoints::{Architecture, Checkpoint, Folded, Role, onnx, sealed};
use sparring_games::{Clobber, Crazyhouse, Foresight, Game, Outcome, Side};
use sparring_model::{Device, Inference, Precision, grown_from, initial_weights, sample_batch};
use sparring_search::Rule::Puct;
use sparring_search::{Evaluator, Plan, Prospect, Step};
use sparring_training::{Job, Machine, Overrides, train};

use crate::workspace::{TINY, Workspace};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1");

#[test]
fn renamed_items_keep_their_old_names() {
    let mate = Crazyhouse.parse_fen("6k1/5ppp/8/8/8/8/8/R3K3 w").unwrap();
    let expected = Foresight { outcome: Outcome::win(Side::White), plies: 1 };
    assert_eq!(Crazyhouse.foresee(&mate, &Crazyhouse.moves(&mate), 1), Some(expected));
    assert_eq!(Plan { rule: Puct, simulations: 1, effort: 1, explore: false }, Plan::play(1));
    assert_eq!(Prospect { win: 1.0, draw: 0.0, loss: 0.0, margin: 0.0 }.advantage(), 1.0);
    assert_eq!(Pairs([0, 0, 1, 0, 0]).score(), 0.5);
    let player = Player { name: String::new(), brain: Brain::Rollouts, limit: Limit::Count(1) };
    let seat: Box<dyn Seat<Crazyhouse>> = player.seat(&Crazyhouse, 1, &|| false).unwrap();
    assert_eq!(seat.search(0).unwrap().estimate(), Default::default());
    let _: Option<(Engine, Step, sealed::Format, sparring_games::files::epd::Line<'_>)> = None;
}

#[test]
fn the_old_network_types_compute_what_the_new_ones_do() {
    let game = Clobber::<1>::new("clobber".parse().unwrap());
    let path = format!("{FIXTURES}/clobber.safetensors");
    let Checkpoint { description, weights } = sparring_checkpoints::load(&path, &mut drop).unwrap();
    let larger = Architecture { blocks: 3, channels: 20, ..weights.architecture };
    assert_eq!(larger.offset(Role::Matrix), 6 * 9 * 20 * 20);
    assert_eq!(initial_weights(larger, 1).values.len(), larger.size());
    let grown = Checkpoint { description, weights: grown_from(&weights, larger, 1) };

    let [mut old, mut new] = [(); 2].map(|()| sample_batch(&game, 8));
    let folded = Folded::new(&grown.weights);
    Inference::new(&folded, game.shape(), Device::CPU, Precision::F32)
        .unwrap()
        .evaluate(&mut old)
        .unwrap();
    let exported =
        sparring_player::Network::parse(onnx::encode(&game, &grown, onnx::Style::Convolutions));
    exported.unwrap().evaluator(1).evaluate(&mut new).unwrap();
    assert!(old.logits.iter().zip(&new.logits).all(|(old, new)| (old - new).abs() < 1e-5));
}

#[test]
fn old_settings_keys_and_types_train_the_same_run_as_the_new_ones() {
    let (workspace, game) = (Workspace::new(), Clobber::<1>::new("clobber:4x4".parse().unwrap()));
    let new = "selfplay.solver_budget=3 training.td_lambda=0.5 selfplay.proved_share=1 training.ema_steps=1";
    let old = "selfplay.foresight=3 selfplay.result_weight=0.5 selfplay.settled_share=1 training.average_steps=1";
    workspace.json(&format!(
        "train clobber:4x4 --dir new --games 30 {TINY} --set {}",
        new.replace(' ', " --set ")
    ));

    let tiny = TINY.split_whitespace().filter(|word| word.contains('='));
    let assignments = tiny.chain(old.split(' ')).chain(["seed=1"]).map(String::from).collect();
    let (machine, overrides) =
        (Machine::new("auto", Some(2)).unwrap(), Overrides { file: None, assignments });
    let folder = workspace.path("old");
    let job =
        Job { folder, machine, overrides, from: None, store: None, time: None, games: Some(30) };
    train(&game, &job, &|| false, &mut |_| {}).unwrap();
    assert!(workspace.newest_checkpoint("old") == workspace.newest_checkpoint("new"));
}
