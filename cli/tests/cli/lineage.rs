//! What a run records of its past, and what it says when it stops gaining.

use serde_json::json;

use crate::workspace::{TINY, Workspace};

#[test]
fn each_change_is_recorded_once_and_a_fork_counts_its_parents_time() {
    let workspace = Workspace::trained("connect-four", 30);
    let resume = "train --dir run --set training.td_lambda=0.5 --set network.channels=16";
    workspace.json(&format!("{resume} --games 60"));
    let status = workspace.json(&format!("{resume} --games 90"));
    let changes = status["changes"].as_array().unwrap().iter();
    let changes: Vec<_> = changes.map(|it| json!([it["setting"], it["from"], it["to"]])).collect();
    let expected = [
        json!(["network", "2 blocks of 8", "2 blocks of 16"]),
        json!(["training.td_lambda", "0.95", "0.5"]),
    ];
    assert_eq!(changes, expected);
    workspace.json("report run");
    assert!(workspace.text("run/report.html").contains("<td>0.95</td><td>0.5</td>"));

    let child = workspace.json("train connect-four --dir child --from run --games 30");
    let grandchild = workspace.json("train connect-four --dir grandchild --from child --games 0");
    let [first, second] =
        [&child, &grandchild].map(|run| run["inherited_seconds"].as_f64().unwrap());
    assert!(0.0 < first && first < second && first <= status["seconds"].as_f64().unwrap());
    assert_eq!(child["changes"], json!([]));

    workspace.json("rate run child --games 8");
    let compared = workspace.json("report run child");
    assert!(compared["at_equal_time"][1]["seconds"].as_f64().unwrap() >= first, "{compared}");
}

#[test]
fn a_pinned_checkpoint_outlives_thinning() {
    let workspace = Workspace::new();
    let train = format!(
        "train connect-four --dir run {TINY} --set run.save_seconds=0 --set run.rating_share=0"
    );
    workspace.json(&format!("{train} --games 150"));
    // Thinning would soon leave only one of the three newest, which are a step apart.
    let early: Vec<_> = workspace.list("run/checkpoints").into_iter().rev().take(3).collect();
    early.iter().for_each(|file| drop(workspace.json(&format!("pin {file}"))));
    assert_eq!(
        workspace.json(&format!("{train} --games 200"))["pinned"].as_array().unwrap().len(),
        3
    );
    let survivors = || early.iter().filter(|file| workspace.path(file).exists()).count();
    assert_eq!(survivors(), 3);

    early.iter().for_each(|file| drop(workspace.json(&format!("pin {file} --remove"))));
    workspace.json(&format!("{train} --games 220"));
    assert!(survivors() < 3);
    workspace.refuses("pin pretrained:clobber", "in no run");
}

#[test]
fn a_game_that_search_solves_is_not_called_flat() {
    let workspace = Workspace::new();
    workspace
        .json(&format!("train clobber:3x4 --dir run {TINY} --set run.rating_share=0 --games 200"));
    workspace.json("train --dir run --games 300");
    workspace.json("rate run --games 200");
    let status = workspace.json("status run");
    assert_eq!(status["trend"], "hidden");
    assert!(status["advice"].as_str().unwrap().contains("rate run,sims=0"));
}
