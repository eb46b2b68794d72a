//! Whether a run improves, which of two is better, and sweeps.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::workspace::{TINY, Workspace, signal, stderr, wait_until};

fn rows(workspace: &Workspace, file: &str) -> Vec<Value> {
    workspace.text(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_run_that_is_made_weaker_is_falling_and_keeps_its_best() {
    let workspace = Workspace::new();
    // Here the network decides a game. In small Clobber the solver hides most of a gain or a loss.
    let train = "train san-jego --dir run --set run.rating_share=0";
    workspace.json(&format!("{train} --games 400 {TINY}"));
    let good = workspace.json("status run")["checkpoint"].take();
    workspace.json("rate run --games 200");
    assert_eq!(workspace.json("report run")["runs"][0]["direction"], "rising");

    // Every step halves the weights, and more checkpoints are saved than a run keeps.
    let harm =
        "--set training.weight_decay=1 --set training.learning_rate=0.5 --set training.ema_steps=1";
    workspace.json(&format!("{train} --threads 2 --games 500 {harm}"));
    workspace.json("rate run --games 400");
    let report = workspace.json("report run")["runs"][0].take();
    assert_eq!([&report["direction"], &report["rising"]], [&json!("falling"), &json!(false)]);
    assert!(workspace.text("run/report.html").contains("Strength is falling"));
    workspace.json(&format!("{train} --threads 2 --games 700 --set run.save_seconds=0.001"));
    assert_eq!(workspace.list("run/checkpoints").len(), 24);
    let analysis =
        |player: &str| workspace.json(&format!("analyse {player},sims=0"))["moves"].take();
    assert_eq!(analysis("run:best"), analysis(good.as_str().unwrap()));
    assert_ne!(analysis("run:best"), analysis("run"));
    workspace.json("export run:best --format onnx --out best.onnx");
    workspace.json("train san-jego --dir again --from run:best --games 0");
}

#[test]
fn of_two_runs_the_report_names_the_better_once_they_have_met() {
    let workspace = Workspace::new();
    let train = |run, games| {
        workspace.json(&format!(
            "train san-jego --dir {run} --games {games} {TINY} --set run.rating_share=0"
        ))
    };
    train("a", 60);
    // How many games make 100 Elo depends on the CPU's arithmetic.
    let gaps = (90..600).step_by(15).map(|games| {
        train("b", games);
        workspace.json("match b,sims=16 a,sims=16 --games 400")["elo"].as_f64().unwrap()
    });
    let gap = gaps.into_iter().find(|&gap| gap > 80.0);
    assert!(gap.is_some_and(|gap| gap < 200.0), "{gap:?}");
    for run in ["a", "b"] {
        // Both are given the same time, in which b has played more games.
        let mut rows = rows(&workspace, &format!("{run}/metrics.jsonl"));
        let last = rows[rows.len() - 1]["seconds"].as_f64().unwrap();
        rows.iter_mut()
            .for_each(|row| row["seconds"] = json!(60.0 * row["seconds"].as_f64().unwrap() / last));
        let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
        workspace.write(&format!("{run}/metrics.jsonl"), lines);
    }
    assert!(workspace.typing("report a b", "").contains("until `sparring rate a b`"));
    workspace.json("rate a b --games 300");
    for order in ["a b", "b a"] {
        let report = workspace.json(&format!("report {order} --out both.html"));
        assert_eq!(report["ahead"], "b", "{report}");
        assert_eq!(report["at_equal_time"].as_array().unwrap().len(), 2);
    }
    assert!(workspace.json("report b")["runs"][0]["gain"]["elo"].is_number());
    workspace.refuses("report a --anchor nobody", "no rated player is called 'nobody'");
}

#[test]
fn a_sweep_resumes_and_gives_one_table() {
    let workspace = Workspace::new();
    workspace.write("set.tsv", "fen\tbest_moves\npPpp w\tb1a1\n");
    let sweep = format!(
        "sweep clobber:4x4 default few:selfplay.simulations=4 --dir sweep --time 1s --seeds 2 \
         --games 16 --puzzles set.tsv {}",
        TINY.trim_start_matches("--seed 1")
    );
    let child = workspace.spawn(&sweep);
    wait_until(|| workspace.path("sweep/few-1/config.toml").exists());
    signal(&child, libc::SIGINT);
    assert!(stderr(&child.wait_with_output().unwrap()).contains("the same command goes on"));
    let first = workspace.read("sweep/default-1/metrics.jsonl");

    let settings = workspace.json(&sweep)["settings"].take();
    assert_eq!(workspace.read("sweep/default-1/metrics.jsonl"), first);
    assert_eq!([&settings[0]["name"], &settings[1]["name"]], ["default", "few"]);
    assert!(settings[1]["elo_low"].as_f64() < settings[1]["elo_high"].as_f64());
    assert_eq!(settings[1]["puzzles"][1]["accuracy"], 1.0);
    assert!(workspace.text("sweep/few-2/config.toml").contains("simulations = 4"));
    assert!(workspace.text("sweep/report.html").contains("Strength (Elo) by time"));
    assert_eq!(workspace.json(&sweep)["settings"], settings);
    workspace.refuses(&sweep.replace("simulations=4 ", "simulations=5 "), "'few' is [");
    workspace.refuses("sweep clobber a:nonsense=1", "setting 'a'");
    assert!(!workspace.path("runs").exists());
}

#[test]
fn a_run_is_measured_against_an_opponent_and_on_puzzles_and_explains_itself() {
    let workspace = Workspace::new();
    workspace.json("solve clobber:4x4 --positions 20 --out set.tsv");
    let status = workspace.json(&format!(
        "train clobber:4x4 --dir run --games 300 {TINY} --opponent mcts,sims=2 --puzzles set.tsv"
    ));
    assert!(status["opponent"]["elo"].is_number() && status["puzzle_accuracy"].is_number());
    let rows = rows(&workspace, "run/metrics.jsonl");
    let manual = include_str!("../../../docs/training.md");
    let mut seen = HashSet::new();
    for (name, value) in rows.iter().flat_map(|row| row.as_object().unwrap()) {
        assert!(manual.contains(&format!("`{name}`")), "{name} is not documented");
        assert!(!name.ends_with("_per_second") || value.as_f64() > Some(0.0), "{name} is {value}");
        seen.insert(name.as_str());
    }
    for name in [
        "policy_entropy",
        "policy_kl",
        "held_out_policy_loss",
        "held_out_value_loss",
        "gradient_norm",
        "proved_share",
        "selfplay_time_share",
        "training_time_share",
    ] {
        assert!(seen.contains(name), "no row has {name}");
    }
    workspace.refuses("train clobber:4x4 --dir other --opponent uci:missing", "run.opponent");
    workspace.refuses("train crazyhouse --dir other --puzzles set.tsv", "no puzzle is of");
}

#[test]
fn status_shows_how_far_the_imported_games_are_read() {
    let workspace = Workspace::new();
    workspace.write("games.pgn", "1. f3 e5 2. g4 Qh4# 0-1\n\n".repeat(100_000));
    workspace.json("import games.pgn --out imported");
    let child = workspace.spawn(&format!(
        "train crazyhouse --dir run --data imported {TINY} --set run.save_seconds=0.01"
    ));
    wait_until(|| workspace.list("run/checkpoints").len() > 1);
    signal(&child, libc::SIGINT);
    assert!(stderr(&child.wait_with_output().unwrap()).contains("reading imported games"));
    let status = workspace.json("status run");
    assert!(status["phase"] == "imported" && status["imported_positions"].as_u64() > Some(0));
    assert!((0.0..1.0).contains(&status["phase_progress"].as_f64().unwrap()), "{status}");
}

#[test]
fn random_layouts_are_matched_played_and_rated_on() {
    let workspace = Workspace::new();
    workspace
        .json("match random random --game clobber --openings random --games 20 --pgn games.pgn");
    let pgn = workspace.text("games.pgn");
    let layouts: HashSet<_> = pgn.lines().filter(|line| line.starts_with("[FEN")).collect();
    assert_eq!(layouts.len(), 10);
    assert!(
        workspace
            .typing("play random --game clobber --fen random", "quit\n")
            .contains("unfinished")
    );
    workspace.refuses("match random random --game crazyhouse --openings random", "layout");

    workspace.json(&format!("train clobber --dir run --start random --games 20 {TINY}"));
    workspace.json("rate run --games 8");
    assert!(
        workspace.text("run/ratings.jsonl").lines().all(|line| line.contains("random layouts"))
    );
    assert_eq!(workspace.json("rate run --games 8 --openings random")["new_games"], 0);
    assert_ne!(workspace.json("rate run --games 8 --openings standard")["new_games"], 0);
}

#[test]
fn games_are_not_written_over_another_file() {
    let workspace = Workspace::trained("clobber", 10);
    workspace.write("mine.pgn", "[Event \"My games\"]\n");
    workspace.refuses("games run --out mine.pgn", "mine.pgn exists");
    workspace.refuses("games run --out games.txt", ".pgn or .npz");
    for out in ["games.pgn", "games.pgn", "games.npz", "games.npz"] {
        assert_eq!(workspace.json(&format!("games run --last 3 --out {out}"))["games"], 3);
    }
    assert_eq!(workspace.text("games.pgn").matches("[Event ").count(), 3);
}
