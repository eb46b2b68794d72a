use std::time::Duration;

use rand::Rng;
use sparring_games::random;

use crate::workspace::{TINY, Workspace, result, signal, wait_until};

#[test]
fn stopping_on_the_way_changes_nothing() {
    for (game, games) in [("san-jego:4x4 --start random", 150), ("crazyhouse", 12)] {
        let workspace = Workspace::trained(game, games);
        for so_far in [1, games / 3, games] {
            assert_eq!(
                workspace.json(&format!("train {game} --dir stopped --games {so_far} {TINY}"))["games"],
                so_far
            );
        }
        assert!(workspace.json("status run")["steps"].as_u64() > Some(10));
        assert!(
            workspace.newest_checkpoint("stopped") == workspace.newest_checkpoint("run"),
            "{game}"
        );
    }
}

#[test]
fn a_run_grows_its_network_and_goes_on() {
    let workspace = Workspace::trained("clobber:4x4", 100);
    let policy = || workspace.json("analyse run,sims=0")["moves"][0]["policy"].as_f64().unwrap();
    let small = workspace.newest_checkpoint("run");
    let policy_before = policy();
    let steps = workspace.json("status run")["steps"].as_u64();
    let grow = "train clobber:4x4 --dir run --set network.blocks=3 --set network.channels=16";
    assert_eq!(workspace.json(&format!("{grow} --games 100"))["steps"].as_u64(), steps);
    assert!(workspace.newest_checkpoint("run").len() > 3 * small.len());
    assert!((policy() / policy_before - 1.0).abs() < 0.02);
    assert!(workspace.json("train clobber:4x4 --dir run --games 200")["steps"].as_u64() > steps);
}

/// `SPARRING_KILLS=100` makes this the long soak.
#[test]
fn killing_at_random_moments_changes_nothing() {
    let kills: u64 = std::env::var("SPARRING_KILLS").map_or(8, |kills| kills.parse().unwrap());
    let workspace = Workspace::new();
    let random = &mut random::stream(0, "kills", &[]);
    let train = format!("train clobber {TINY} --dir");
    let saves = || workspace.list("killed/state").pop();
    for _ in 0..kills {
        // Saving all the time makes most kills land inside a save.
        let before = saves();
        let mut child = workspace.spawn(&format!("{train} killed --set run.save_seconds=0.003"));
        wait_until(|| saves() != before || child.try_wait().unwrap().is_some());
        std::thread::sleep(Duration::from_millis(random.random_range(0..150)));
        assert_eq!(child.try_wait().unwrap(), None, "a restart failed");
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let games = workspace.json("status killed")["games"].as_u64().unwrap() + 100;
    for run in ["killed", "straight"] {
        workspace.json(&format!("{train} {run} --games {games} --set run.save_seconds=30"));
    }
    assert!(workspace.newest_checkpoint("killed") == workspace.newest_checkpoint("straight"));
    assert_eq!(workspace.list("killed/set-aside"), [""; 0]);
    assert!(
        workspace.list("killed/checkpoints").len() <= 24
            && workspace.list("killed/state").len() == 2
    );
}

#[test]
fn a_signal_saves_and_a_second_trainer_is_refused() {
    let workspace = Workspace::new();
    for stop in [libc::SIGINT, libc::SIGTERM] {
        let lines = || {
            std::fs::read_to_string(workspace.path("run/metrics.jsonl"))
                .unwrap_or_default()
                .lines()
                .count()
        };
        let before = lines();
        let child = workspace.spawn(&format!("train clobber --dir run {TINY} --json"));
        wait_until(|| lines() > before);
        let saved = workspace.json("status run")["games"].as_u64();
        workspace.refuses("train clobber --dir run", "another trainer");
        signal(&child, stop);
        let summary = result(child.wait_with_output().unwrap());
        assert!(summary["games"].as_u64() > saved);
        assert_eq!(summary, workspace.json("status run"));
    }
}

#[test]
fn the_version_1_run_resumes_plays_and_exports() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1");
    let workspace = Workspace::copy_of(fixtures.as_ref());
    assert_eq!(workspace.json("status run")["games"], 30);
    let expected: serde_json::Value =
        serde_json::from_str(&workspace.text("policies.json")).unwrap();
    for (player, policy) in expected.as_object().unwrap() {
        let best = &workspace.json(&format!("analyse {player},sims=0"))["moves"][0];
        assert!(
            (best["policy"].as_f64().unwrap() / policy.as_f64().unwrap() - 1.0).abs() < 0.05,
            "{player}: {best}"
        );
    }
    assert_eq!(workspace.json("rate run --games 8")["new_games"], 0);
    workspace.json("export run --format onnx --out again.onnx");
    workspace.json("report run");
    let with_store = workspace.json("train san-jego:4x4 --dir run --store store --games 380");
    assert_eq!([&with_store["games_taken"], &with_store["games_set_aside"]], [385, 0]);
    let resumed = workspace.run("train san-jego:4x4 --dir run --games 450 --json");
    assert!(!crate::workspace::stderr(&resumed).contains("warning"));
    assert_eq!(result(resumed)["games"], 450);
    assert!(
        workspace.json(&format!("train crazyhouse --data imported.games --games 0 {TINY}"))["steps"]
            .as_u64() > Some(0)
    );
}

/// Version 1 wrote its ONNX graphs in two forms. Both exports are of the checkpoint beside them.
#[test]
fn both_forms_of_version_1_exports_play_as_their_checkpoint() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1/exports");
    let workspace = Workspace::copy_of(fixtures.as_ref());
    for file in ["san-jego.safetensors", "convolutions.onnx", "matrix-products.onnx"] {
        let best = &workspace.json(&format!("analyse {file},sims=0"))["moves"][0];
        assert_eq!(best["move"], "a2b2", "{file}");
        assert!((best["policy"].as_f64().unwrap() - 0.1407).abs() < 0.005, "{file}: {best}");
    }
}
