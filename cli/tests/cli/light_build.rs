//! The build without libtorch.

use std::collections::BTreeSet;
use std::process::Command;

use sparring_backend::relative_error;
use sparring_checkpoints::Checkpoint;

use crate::workspace::{BINARY, TINY, WITH_LIBTORCH, Workspace, result, succeeded};

fn crates_in_tree(arguments: &str) -> BTreeSet<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(format!("tree --offline --prefix none --format {{p}} {arguments}").split(' '));
    let tree = String::from_utf8(succeeded(cargo.output().unwrap()).stdout).unwrap();
    tree.lines().filter_map(|line| line.split(' ').next()).map(String::from).collect()
}

#[test]
fn libtorch_comes_only_with_its_feature() {
    assert!(!crates_in_tree("--package sparring").contains("torch-sys"));
    let users = crates_in_tree("--workspace --features sparring/libtorch --invert torch-sys");
    let ours: Vec<_> = users.iter().filter(|name| name.starts_with("sparring")).collect();
    assert_eq!(ours, ["sparring", "sparring-model"]);
    for (binary, is_linked) in [(BINARY, false), (WITH_LIBTORCH, true)] {
        let libraries = succeeded(Command::new("ldd").arg(binary).output().unwrap()).stdout;
        assert_eq!(String::from_utf8(libraries).unwrap().contains("libtorch.so"), is_linked);
    }
}

#[test]
fn what_needs_libtorch_is_refused_with_the_command_that_provides_it() {
    let workspace = Workspace::new();
    for arguments in [
        "train clobber --device cuda",
        "train clobber --device cpu:0,1",
        "train clobber --device-memory 100",
        "train clobber --set run.precision=bf16",
        "bench clobber --simulated-rate 5000",
        "doctor --full",
    ] {
        workspace.refuses(arguments, "`SPARRING_TORCH=newest ./run`");
    }
    assert_eq!(workspace.list("runs"), [""; 0]);
    let integers = "train clobber --device cpu:0,1 --set run.precision=int8";
    workspace.with_libtorch().refuses(integers, "for one CPU");
}

#[test]
fn doctor_and_bench_do_without_libtorch() {
    let workspace = Workspace::new();
    let report = workspace.json("doctor");
    let check = &report["devices"][0]["checks"][0];
    assert!(report["libtorch"].is_null() && check["passed"] == true, "{report}");
    assert!(check["forward_error"].as_f64() > Some(0.0), "{check}");
    let tiny = TINY.trim_start_matches("--seed 1");
    let figures = workspace.json(&format!("bench clobber --time 100ms {tiny}"));
    for name in ["evals_per_second", "raw_evals_per_second", "samples_per_second"] {
        assert!(figures[name].as_f64() > Some(0.0), "{name} in {figures}");
    }
}

/// A lost moment or average would show at once, since the first steps after it would differ.
#[test]
fn a_run_moves_between_the_backends_with_its_optimiser() {
    let workspace = Workspace::trained("clobber:4x4", 100);
    let weights = |run: &str| {
        let path = workspace.json(&format!("status {run}"))["checkpoint"].take();
        Checkpoint::read(&workspace.path(path.as_str().unwrap())).unwrap().weights.values
    };
    let before = weights("run");
    succeeded(workspace.program("/bin/cp", "-r run moved").output().unwrap());
    // With no game to play, libtorch's learner takes the state in and saves it again.
    let visit = "train --dir moved --games 100 --device cpu:0,1 --set run.save_seconds=7 --json";
    result(workspace.program(WITH_LIBTORCH, visit).output().unwrap());
    assert!(
        workspace.list("moved/state").last()
            > Some(&workspace.list("run/state").pop().unwrap().replace("run", "moved"))
    );
    for run in ["run", "moved"] {
        workspace.json(&format!("train --dir {run} --games 130 --threads 2"));
    }
    assert!(relative_error(&weights("run"), &before) > 1e-3);
    assert_eq!(weights("run"), weights("moved"));
}
