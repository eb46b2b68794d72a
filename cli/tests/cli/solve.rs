use serde_json::{Value, json};

use crate::workspace::{Workspace, result, signal, stderr, wait_until};

#[test]
fn groups_that_cancel_are_lost_without_search() {
    let fen = "PpPp1pPpP1/pPpP1PpPp1/10/PpPp1pPpP1/10/PpP3pPp1/10/PpPpP5/10/pPpPp5 w";
    let answer = Workspace::new().json(&format!("solve clobber --fen '{fen}' --moves"));
    assert_eq!([&answer["outcome"], &answer["nodes"]], [&json!("loss"), &json!(0)]);
    assert_eq!(answer["winning_moves"], json!([]));
}

#[test]
fn groups_have_the_values_of_the_literature() {
    let values = |game, fen| -> Vec<Value> {
        let answer = Workspace::new().json(&format!("solve {game} --fen '{fen}'"));
        answer["groups"].as_array().unwrap().iter().map(|group| group["value"].clone()).collect()
    };
    assert_eq!(values("clobber", "Pp1PPp1ppP1PP w"), ["*", "↑", "↓"]);
    assert_eq!(values("clobber", "PPPp1PPpp1PpPp w"), ["⇑*", "0", "±(*,↑)"]);
    assert_eq!(values("cannibal", "PP1ppp1Pp w"), ["1", "-2", "*"]);
}

#[test]
fn each_game_gives_its_outcome_and_moves() {
    let workspace = Workspace::new();
    let answer = workspace.json("solve san-jego --fen 'pP(5)p(3)1p w' --moves");
    assert_eq!([&answer["best_move"], &answer["margin"]], [&json!("b1c1"), &json!(7)]);
    assert_eq!(workspace.json("solve san-jego:2x4")["outcome"], "draw");
    assert_eq!(
        workspace.json("solve clobber --fen 'PPp1Pp w' --moves")["winning_moves"],
        json!(["e1f1"])
    );
    let over = workspace.json("solve clobber --fen 'P1p w' --moves");
    assert_eq!([&over["outcome"], &over["best_move"]], [&json!("loss"), &Value::Null]);
    let mate = workspace.json("solve crazyhouse --fen '6k1/5ppp/8/8/8/8/8/R3K3 w'");
    assert_eq!([&mate["outcome"], &mate["line"]], [&json!("win"), &json!(["a1a8"])]);
    assert_eq!(
        workspace.json("solve clobber:4x5 --player pretrained:clobber,sims=20")["outcome"],
        "win"
    );
}

#[test]
fn the_outcome_is_unknown_when_the_time_is_up() {
    for game in ["clobber:19x19", "cannibal:10x10", "san-jego:8x8", "crazyhouse"] {
        let answer = Workspace::new().json(&format!("solve {game} --time 100ms --moves"));
        assert_eq!([&answer["outcome"], &answer["best_move"]], [&json!("unknown"), &Value::Null]);
    }
}

#[test]
fn a_search_goes_on_from_its_folder() {
    let workspace = Workspace::new();
    let mut killed = workspace.spawn("solve clobber:8x8 --dir proof --seed 3");
    wait_until(|| workspace.path("proof/solver.table").exists());
    workspace.refuses("solve clobber:8x8 --dir proof", "another search is using proof");
    killed.kill().unwrap();
    killed.wait().unwrap();
    let saved = workspace.read("proof/solver.table");
    workspace.refuses("solve clobber:8x8 --dir proof --seed 4", "clobber:8x8 with seed 3");
    workspace.refuses("solve cannibal:8x8 --dir proof", "clobber:8x8 with seed 3");
    let stopped = workspace.spawn("solve clobber:8x8 --dir proof --json");
    wait_until(|| workspace.read("proof/solver.table") != saved);
    signal(&stopped, libc::SIGINT);
    assert_eq!(result(stopped.wait_with_output().unwrap())["outcome"], "unknown");

    let first = workspace.json("solve clobber:3x7 --dir small");
    let again = workspace.json("solve clobber:3x7 --dir small --time 0s");
    assert_eq!([&again["outcome"], &first["outcome"]], ["win", "win"]);
}

#[test]
fn solved_positions_are_puzzles_that_the_solver_in_search_answers() {
    let workspace = Workspace::new();
    workspace.json("solve clobber:4x5 --positions 12 --out a.tsv --threads 1");
    workspace.json("solve clobber:4x5 --positions 12 --out b.tsv --threads 2");
    assert_eq!(workspace.text("a.tsv"), workspace.text("b.tsv"));
    let score = workspace.json("puzzles mcts,sims=2000 a.tsv");
    assert_eq!([&score["positions"], &score["correct"]], [12, 12]);
}

#[test]
fn mistakes_are_refused() {
    let workspace = Workspace::new();
    workspace.write("mine/notes.txt", "kept");
    workspace.refuses("solve clobber:3x3 --dir mine", "holds other files (notes.txt)");
    workspace.refuses("solve clobber --positions 1 --out mine/notes.txt", "exists already");
    workspace.refuses("solve clobber:2x1 --positions 1 --out none.tsv", "no more positions");
    workspace.refuses("solve crazyhouse --positions 1 --out none.tsv", "crazyhouse has none");
    workspace.refuses("solve cannibal --player pretrained:clobber", "plays clobber:5x6");
    assert_eq!(workspace.list("."), ["./mine"]);
    assert_eq!(workspace.list("mine"), ["mine/notes.txt"]);
}

#[test]
fn released_tables_still_answer_without_search() {
    for (game, nodes) in [("clobber:4x4", 300), ("cannibal:3x3", 15), ("san-jego:2x4", 220)] {
        let workspace = Workspace::new();
        let rules = game.split(':').next().unwrap();
        let fixture =
            format!("{}/tests/fixtures/proofs-v1/{rules}.table", env!("CARGO_MANIFEST_DIR"));
        workspace.write("proof/solver.table", std::fs::read(fixture).unwrap());
        let output = workspace.run(&format!("solve {game} --dir proof --json"));
        assert!(stderr(&output).contains("64-bit keys"), "{}", stderr(&output));
        assert_eq!(result(output)["nodes"], nodes);
        // That call has written the table in today's format, and has added the nodes of its line of play.
        let again = workspace.run(&format!("solve {game} --dir proof --json"));
        assert!(stderr(&again).contains("64-bit keys"), "{}", stderr(&again));
    }
}
