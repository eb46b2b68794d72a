//! `finish`, and the search parameters that travel with its result.

use std::io::Write;
use std::process::Stdio;

use sparring_checkpoints::Checkpoint;

use crate::workspace::{TINY, Workspace, succeeded};

fn contents(workspace: &Workspace, run: &str) -> Vec<(String, Vec<u8>)> {
    let folders = ["", "/checkpoints", "/state", "/replay"].map(|name| format!("{run}{name}"));
    let files = folders.iter().flat_map(|folder| workspace.list(folder));
    let files = files.filter(|file| workspace.path(file).is_file());
    files.map(|file| (file.clone(), workspace.read(&file))).collect()
}

#[test]
fn finish_leaves_the_run_as_it_was_and_replaces_only_its_own_result() {
    let workspace = Workspace::new();
    // So wide a network is also distilled.
    workspace
        .json(&format!("train connect-four --dir run --games 20 {TINY} --set network.channels=64"));
    let before = contents(&workspace, "run");
    let result = workspace.json("finish run --time 3s");
    assert_eq!(contents(&workspace, "run"), before);
    assert_eq!(workspace.list("."), ["./run", "./run-finished.safetensors"]);
    assert_eq!(result["checkpoint"], "run-finished.safetensors");
    let [low, elo, high] = ["elo_low", "elo", "elo_high"].map(|key| result[key].as_f64().unwrap());
    assert!(low <= elo && elo <= high, "{result}");
    let finished = Checkpoint::read(&workspace.path("run-finished.safetensors")).unwrap();
    assert_eq!(result["search"], finished.search.to_options());
    assert!(finished.description.games >= 20);

    workspace.json("finish run --time 0");
    workspace.write("mine.safetensors", workspace.newest_checkpoint("run"));
    workspace.refuses("finish run --out mine.safetensors", "not an earlier result of finish");
    workspace.refuses("finish run --out run/checkpoints/last.safetensors", "inside the run");
    workspace.refuses("finish nowhere", "not a run folder");
}

#[test]
fn tuned_parameters_reach_every_player_and_options_override_them() {
    let workspace = Workspace::trained("connect-four", 20);
    workspace.write("plain.safetensors", workspace.newest_checkpoint("run"));
    let mut tuned = Checkpoint::read(&workspace.path("plain.safetensors")).unwrap();
    tuned.search.set("cpuct", "9").unwrap();
    tuned.write(&workspace.path("tuned.safetensors")).unwrap();
    workspace.json("export tuned.safetensors --format onnx --out tuned.onnx");
    workspace.json("export tuned.safetensors --format engine --out engine");

    let analysis =
        |player: &str| workspace.json(&format!("analyse {player},sims=300"))["moves"].clone();
    let wide = analysis("plain.safetensors,cpuct=9");
    assert_ne!(wide, analysis("plain.safetensors"));
    assert_eq!(analysis("tuned.safetensors"), wide);
    assert_eq!(analysis("tuned.onnx"), wide);
    assert_eq!(analysis("tuned.safetensors,cpuct=1"), analysis("plain.safetensors"));

    let engine = workspace.path("engine/sparring-engine");
    let mut engine =
        workspace.program(engine.to_str().unwrap(), "").stdin(Stdio::piped()).spawn().unwrap();
    engine.stdin.take().unwrap().write_all(b"uci\nquit\n").unwrap();
    let said = String::from_utf8(succeeded(engine.wait_with_output().unwrap()).stdout).unwrap();
    assert!(said.contains("option name cpuct type string default 9\n"), "{said}");
}
