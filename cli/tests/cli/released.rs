//! What `72f8b2d` stored still opens, whole.

use serde_json::Value;
use sparring_checkpoints::Checkpoint;

use crate::workspace::{Workspace, result, stderr, succeeded};

fn fixtures() -> Workspace {
    Workspace::copy_of(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v2").as_ref())
}

#[test]
fn checkpoints_and_exports_play_as_they_did() {
    let workspace = fixtures();
    let expected: Value = serde_json::from_str(&workspace.text("policies.json")).unwrap();
    // That release took `run:best` from the scale that was used last.
    for (player, policy) in expected.as_object().unwrap().iter().filter(|it| it.0 != "run:best") {
        let best = &workspace.json(&format!("analyse {player},sims=0"))["moves"][0];
        assert!(
            (best["policy"].as_f64().unwrap() - policy.as_f64().unwrap()).abs() < 1e-5,
            "{player}"
        );
    }
    workspace.refuses("export run --format engine --out engine", "delete this one");
}

#[test]
fn runs_resume_and_hand_on_their_settings() {
    let workspace = fixtures();
    let rated = workspace.json("rate run --games 8");
    let step = workspace.json("export run:best --format onnx --out best.onnx")["step"].take();
    assert_eq!(rated["new_games"], 0);
    assert!(rated["best"].as_str().unwrap().ends_with(&format!("0{step}.safetensors")));
    assert_eq!(workspace.json("games run --out games.pgn")["games"], 30);
    let said =
        stderr(&succeeded(workspace.run("train san-jego:4x4 --dir child --from run --games 0")));
    assert!(said.contains("training.learning_rate = 0.002"), "{said}");
    for run in ["run", "taught", "small"] {
        let resumed = workspace.run(&format!("train --dir {run} --games 35 --json"));
        assert!(!stderr(&resumed).contains("warning"), "{}", stderr(&resumed));
        assert_eq!(result(resumed)["games"], 35);
    }
    let learned = workspace.json("train --dir learner --store store --games 42");
    assert_eq!([&learned["games_taken"], &learned["games_set_aside"]], [12, 0]);
}

#[test]
fn a_run_that_stopped_on_its_small_board_keeps_what_it_learned() {
    let workspace = fixtures();
    let weights = |path| Checkpoint::read(&workspace.path(path)).unwrap().weights.values;
    let learned = weights("small/small-board/checkpoints/step-00000002.safetensors");
    let first = "small/checkpoints/step-00000000.safetensors";
    assert_ne!(weights(first), learned);
    workspace.json("train --dir small --games 1");
    assert_eq!(weights(first), learned);
}

#[test]
fn a_report_from_before_the_seals_is_set_aside() {
    let workspace = fixtures();
    let page =
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><title>Sparring report</title>";
    workspace.write("run/report.html", page);
    for _ in 0..2 {
        workspace.json("report run");
    }
    assert_eq!(workspace.list("run/set-aside"), ["run/set-aside/report.html"]);
    assert_eq!(workspace.text("run/set-aside/report.html"), page);
}

#[test]
fn a_sweep_gains_a_seed_only_while_its_parent_is_the_same() {
    let sweep = "sweep san-jego:4x4 default --dir sweep --from run --games 4 --threads 1 \
        --set network.blocks=1 --set network.channels=8 --set training.batch=64 --set run.batch=8 \
        --set selfplay.simulations=8 --set selfplay.generation_moves=4 --set replay.min_window=300 \
        --set run.save_seconds=30 --seeds";
    let workspace = fixtures();
    assert_eq!(workspace.json(&format!("{sweep} 2"))["seeds"], 2);
    assert!(workspace.text("sweep/default-2/config.toml").contains("learning_rate = 0.01\n"));
    let workspace = fixtures();
    workspace.json("train --dir run --games 50");
    workspace.json(&format!("{sweep} 1"));
    workspace.refuses(&format!("{sweep} 2"), "started from another network");
}

#[test]
fn an_import_a_proof_and_a_game_go_on() {
    let workspace = fixtures();
    assert_eq!(workspace.json("games imported.games --out imported.pgn")["games"], 40);
    assert_eq!(workspace.json("solve clobber:4x4 --dir proof")["nodes"], 312);
    let screen = workspace.typing("play mcts,sims=2 --resume game.pgn", "quit\n");
    assert!(screen.contains("at level 2") && screen.contains("Black 10:01"), "{screen}");
    assert!(workspace.text("runs/games/0001.pgn").contains("h5 { [%clk 0:10:01.9] }"));
}
