//! Search parameters reach a run, a player and the engine.

use std::io::Write;
use std::process::Stdio;

use crate::workspace::{TINY, Workspace, stderr, succeeded};

#[test]
fn a_run_plays_by_its_parameters_and_is_told_of_those_that_gumbel_search_ignores() {
    let workspace = Workspace::new();
    let train = |dir: &str, more: &str| {
        let said = stderr(&succeeded(workspace.run(&format!(
            "train clobber:4x5 --dir {dir} --games 20 {TINY} --set selfplay.solver_budget=2 {more}"
        ))));
        (said.contains("only count with"), workspace.newest_checkpoint(dir))
    };
    let puct = "--set selfplay.search=puct";
    let plain = train("a", puct);
    let tuned = train("b", &format!("{puct} --set selfplay.cpuct=9"));
    assert!(!plain.0 && !tuned.0 && plain.1 != tuned.1);
    assert!(train("c", "--set selfplay.fpu=1").0);
    workspace.refuses("train clobber --set selfplay.cpuct=-1", "selfplay.cpuct is -1");
}

#[test]
fn a_player_searches_by_its_parameters_and_is_rated_apart() {
    let workspace = Workspace::new();
    let tried = |options| {
        let analysis = workspace.json(&format!("analyse pretrained:crazyhouse,sims=30,{options}"));
        analysis["moves"].as_array().unwrap().iter().filter(|line| line["visits"] != 0).count()
    };
    assert!(tried("cpuct=0,fpu=10") == 1 && tried("CPuct=100,fpu=0") > 1);
    let players = "pretrained:clobber,sims=0 pretrained:clobber,sims=0,temperature=100";
    assert!(workspace.json(&format!("match {players} --games 100"))["score"].as_f64() > Some(0.75));
    assert_eq!(
        workspace.json(&format!("rate {players} --games 4"))["players"].as_array().unwrap().len(),
        3
    );
    workspace.refuses("analyse mcts,fpu=11", "between 0 and 10");
    workspace.refuses("analyse uci:engine,cpuct=1", "option.NAME=VALUE");
}

#[test]
fn the_engine_declares_and_obeys_its_parameters() {
    let workspace = Workspace::new();
    workspace.json("export pretrained:clobber --format engine --out engine");
    let answers = |commands: String| {
        let program = workspace.path("engine/sparring-engine");
        let mut engine =
            workspace.program(program.to_str().unwrap(), "").stdin(Stdio::piped()).spawn().unwrap();
        engine.stdin.take().unwrap().write_all(commands.as_bytes()).unwrap();
        String::from_utf8(succeeded(engine.wait_with_output().unwrap()).stdout).unwrap()
    };
    let said = answers("uci\nsetoption name FPU value 99\n".into());
    assert!(
        said.contains("option name cpuct type string default 1\n")
            && said.contains("error: fpu is 99"),
        "{said}"
    );
    let distinct_moves = |temperature| {
        let said = answers(format!(
            "setoption name Temperature value {temperature}\n{}",
            "go nodes 0\n".repeat(20)
        ));
        said.lines()
            .filter(|line| line.starts_with("bestmove"))
            .collect::<std::collections::HashSet<_>>()
            .len()
    };
    assert!(distinct_moves(0) == 1 && distinct_moves(100) > 1);
}

#[test]
fn the_old_settings_keys_train_the_same_run_as_the_new_ones() {
    let workspace = Workspace::new();
    let new = "selfplay.solver_budget=3 training.td_lambda=0.5 selfplay.proved_share=1 training.ema_steps=1";
    let old = "selfplay.foresight=3 selfplay.result_weight=0.5 selfplay.settled_share=1 training.average_steps=1";
    for (run, keys) in [("new", new), ("old", old)] {
        let keys = keys.replace(' ', " --set ");
        workspace.json(&format!("train clobber:4x4 --dir {run} --games 30 {TINY} --set {keys}"));
    }
    assert!(workspace.newest_checkpoint("old") == workspace.newest_checkpoint("new"));
}
