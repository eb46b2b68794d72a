//! Every command has the same view of a run: its ratings, settings, clock, starts and parent.

use serde_json::Value;
use sparring_checkpoints::{Checkpoint, RunFolder};

use crate::workspace::{BINARY, TINY, Workspace, result, stderr, succeeded, wait_until};

fn setting(workspace: &Workspace, run: &str, key: &str) -> String {
    RunFolder::open(&workspace.path(run)).unwrap().settings().unwrap()[key].to_string()
}

#[test]
fn best_status_and_report_follow_rate_and_no_other_scale() {
    let workspace = Workspace::new();
    for games in [10, 20, 30, 40] {
        let train = format!("train san-jego:4x4 --dir run {TINY} --set run.rating_share=0");
        workspace.json(&format!("{train} --games {games}"));
    }
    let named = workspace.json("rate run mcts,sims=4 --games 24")["best"].take();
    let step = Checkpoint::read(&workspace.path(named.as_str().unwrap())).unwrap().description.step;
    let views = || {
        let exported = workspace.json("export run:best --format onnx --out best.onnx");
        [exported["step"].clone(), workspace.json("report run"), workspace.json("status run")]
    };
    let before = views();
    let [best, report, status] = &before;
    assert_eq!(*best, step);
    assert!(status["elo"].is_number() && status["gain"]["elo"].is_number());
    assert_eq!(
        [&status["gain"], &status["trend"]],
        ["gain", "direction"].map(|it| &report["runs"][0][it])
    );

    for other in
        ["run,sims=0 mcts,sims=4", "run,int8=true", "run run:best,sims=1", "run --openings random"]
    {
        let said = workspace.typing(&format!("rate {other} --games 24"), "");
        assert!(said.contains("run:best and its report go by plain `rate run`"), "{said}");
        assert_eq!(views(), before, "{other}");
    }
    let again = workspace.json("rate run --games 24");
    assert_eq!([&again["best"], &again["new_games"]], [&named, &Value::from(0)]);
}

#[test]
fn a_run_keeps_what_was_set_in_its_parent_and_says_so() {
    let workspace = Workspace::new();
    let annealed =
        "--set training.learning_rate=0.001 --set network.blocks=1 --set network.channels=8";
    workspace
        .json(&format!("train clobber:4x4 --dir old --games 1 --threads 1 --seed 7 {annealed}"));
    let config = workspace.text("old/config.toml").replace("td_lambda = 0.9", "td_lambda = 0.5");
    workspace.write("old/config.toml", config);
    let file = workspace.list("old/checkpoints").pop().unwrap();
    for (index, source) in ["old", "old:best", &file, "0"].into_iter().enumerate() {
        let train =
            format!("train clobber:4x4 --dir {index} --from {source} --games 0 --threads 4");
        let said = stderr(&succeeded(workspace.run(&train)));
        assert!(said.contains("training.learning_rate = 0.001 (default 0.01)"), "{said}");
        let values = ["training.learning_rate", "training.td_lambda", "training.batch"]
            .map(|key| setting(&workspace, &index.to_string(), key));
        // The batch was the default of the parent's machine.
        assert_eq!(values, ["0.001", "0.5", "256"], "{source}");
    }
    assert_ne!(setting(&workspace, "0", "seed"), "7");
    assert!(workspace.json("status 0")["parent"].as_str().unwrap().starts_with("old at step"));
    workspace
        .json("train clobber:4x4 --dir own --from old --games 0 --set training.learning_rate=0.5");
    workspace.json("train cannibal:4x4 --dir other --from old --games 0");
    let rates = ["own", "other"].map(|run| setting(&workspace, run, "training.learning_rate"));
    assert_eq!(rates, ["0.5", "0.01"]);
}

/// Writes a small network of Crazyhouse that is old enough to grow.
fn write_aged(workspace: &Workspace, name: &str, age: u64) {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v2/crazyhouse.safetensors");
    let mut checkpoint = Checkpoint::read(fixture.as_ref()).unwrap();
    checkpoint.age = age;
    checkpoint.write(&workspace.path(name)).unwrap();
}

#[test]
fn root_moves_follow_the_simulations_and_what_was_set_stays() {
    let workspace = Workspace::new();
    workspace.json("train clobber --dir deep --games 0 --set selfplay.simulations=128");
    assert_eq!(setting(&workspace, "deep", "selfplay.root_moves"), "16");
    let config =
        workspace.text("deep/config.toml").replace("simulations = 128", "simulations = 12");
    workspace.write("deep/config.toml", config);
    workspace.json("train --dir deep --games 0");
    assert_eq!(setting(&workspace, "deep", "selfplay.root_moves"), "6");

    write_aged(&workspace, "aged.safetensors", 4_800_000);
    let first = "--from aged.safetensors --set selfplay.root_moves=4 --set growth.network=false";
    for arguments in [first, ""] {
        workspace.json(&format!("train crazyhouse --dir run --store store --games 0 {arguments}"));
        let brief: Value = serde_json::from_str(&workspace.text("store/brief.json")).unwrap();
        assert_eq!([&brief["selfplay"]["simulations"], &brief["selfplay"]["root_moves"]], [32, 4]);
    }
}

#[test]
fn a_learner_grows_whatever_its_workers_need_for_self_play() {
    let workspace = Workspace::new();
    write_aged(&workspace, "aged.safetensors", 1 << 30);
    // A network grows only before a step, and these games earn one without any worker.
    let games = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v2/imported.games");
    std::fs::copy(games, workspace.path("imported.games")).unwrap();
    let said = stderr(&succeeded(workspace.run(
        "train crazyhouse --from aged.safetensors --store store --games 0 --data imported.games \
         --set replay.min_window=10 --set training.batch=8 \
         --set selfplay.simulations=100000 --set run.batch=65536",
    )));
    assert!(said.contains("growing the network from") && !said.contains("not growing"), "{said}");
}

#[test]
fn the_runs_of_a_sweep_have_one_parent_and_one_machine() {
    let workspace = Workspace::trained("clobber:4x4", 10);
    // On a busy machine a shorter run may take no step, and then it cannot be rated.
    let sweep = "--from run --dir sweep --time 2s --seeds 1 --games 4";
    workspace.json(&format!("sweep clobber:4x4 a {sweep} --threads 2"));
    workspace.json("train --dir run --games 40 --set training.learning_rate=0.002");
    workspace.refuses(&format!("sweep clobber:4x4 a b {sweep} --threads 1"), "cpu with 2 threads");
    workspace.json(&format!("sweep clobber:4x4 a b {sweep} --threads 2"));
    let [a, b] = ["a", "b"].map(|name| {
        let first =
            workspace.path(&format!("sweep/{name}-1/checkpoints/step-00000000.safetensors"));
        let weights = sparring_checkpoints::Checkpoint::read(&first).unwrap().weights;
        (weights, workspace.text(&format!("sweep/{name}-1/config.toml")))
    });
    assert!(a == b, "the two runs began differently");
    assert_eq!(setting(&workspace, "sweep/b-1", "selfplay.generation_moves"), "4");
    workspace.json("train clobber:4x4 --dir on --from sweep/b-1 --games 0");
    assert_eq!(setting(&workspace, "on", "run.rating_share"), "0.04");
}

#[test]
fn time_on_the_small_board_counts_after_a_kill() {
    let workspace = Workspace::new();
    let mut child = workspace.spawn(&format!(
        "train clobber:8x8 --dir run {TINY} --set replay.min_window=1000000 --set run.save_seconds=0.1"
    ));
    let small =
        || RunFolder::open(&workspace.path("run/small-board")).ok()?.saved_seconds().ok()?;
    wait_until(|| small() > Some(1.5));
    child.kill().unwrap();
    child.wait().unwrap();
    let spent = small();
    assert_eq!(workspace.json("status run")["seconds"].as_f64(), spent);
    assert!(workspace.json("train --dir run --time 0s")["seconds"].as_f64() >= spent);
}

#[test]
fn a_run_holds_its_starts_and_outlives_the_files_that_it_was_given() {
    let workspace = Workspace::new();
    workspace.write("starts.fen", "PpP/pPp w\nPPp/ppP b\n");
    workspace.write("set.tsv", "fen\tbest_moves\nPpP/3 w\ta2b2\n");
    let train = format!("train clobber --dir run --start starts.fen {TINY}");
    workspace.json(&format!("{train} --games 5 --puzzles set.tsv"));
    for name in ["starts.fen", "set.tsv", "run/config.toml"] {
        std::fs::remove_file(workspace.path(name)).unwrap();
    }
    assert_eq!(workspace.json("games run --out games.pgn")["games"], 5);
    let said = stderr(&succeeded(workspace.run("train --dir run --games 10")));
    assert!(
        said.contains("start from 2 positions") && said.contains("without the puzzles"),
        "{said}"
    );
    workspace.json(&format!("{train} --games 15"));
    workspace.json("train clobber:3x2 --dir child --from run --games 5");
    for run in ["run", "child"] {
        let games = workspace.json(&format!("games {run} --out games.pgn"))["games"].take();
        let text = workspace.text("games.pgn");
        let listed = text.matches("[FEN \"PPp/ppP b\"]").count();
        assert!(listed > 0 && games.as_u64() > Some(listed as u64));
    }
    std::fs::create_dir(workspace.path("runs")).unwrap();
    std::fs::rename(workspace.path("run"), workspace.path("runs/clobber-3x2")).unwrap();
    assert_eq!(workspace.json("train clobber --start starts.fen --games 16")["games"], 16);
    workspace.write("child/starts.fen", "# mine\nPpP/ppp w\n");
    workspace.json("train --dir child --start child/starts.fen --games 5");
    assert_eq!(workspace.text("child/set-aside/starts.fen"), "# mine\nPpP/ppp w\n");
    workspace.refuses("train clobber --start gone.fen", "there is no file gone.fen");
    workspace.refuses("train --dir new", "a new run needs its GAME");
}

#[test]
fn any_player_is_an_opponent_from_any_directory() {
    let workspace = Workspace::trained("clobber:4x4", 5);
    workspace.json("export run --format onnx --out a,b/player.onnx");
    workspace.json("export run --format engine --out a,b/engine");
    let engine = "uci:'a,b/engine/sparring-engine' --net 'a,b/player.onnx',nodes=2";
    for (index, opponent) in ["a,b/player.onnx,sims=2", engine].into_iter().enumerate() {
        workspace.json(&format!(
            "train clobber:4x4 --dir {index} --games 5 {TINY} --opponent \"{opponent}\""
        ));
        let mut elsewhere =
            workspace.program(BINARY, &format!("train --dir ../{index} --games 20 --json"));
        let resumed = elsewhere.current_dir(workspace.path("run")).output().unwrap();
        assert!(!stderr(&resumed).contains("warning"), "{}", stderr(&resumed));
        assert!(result(resumed)["opponent"]["elo"].is_number());
    }
    workspace.refuses("train clobber --opponent a,b/player.onnx", "plays clobber:4x4");
    workspace.refuses("train clobber:4x4 --from a,b/player.onnx", "is an export");
}

#[test]
fn books_come_compressed_or_from_standard_input_and_clocks_with_units() {
    let workspace = Workspace::with_inputs();
    let play = "match random random --game crazyhouse --games 8 --pgn games.pgn --openings";
    workspace.json(&format!("{play} book.epd.gz"));
    let text = workspace.text("games.pgn");
    let starts: std::collections::HashSet<_> = text
        .split("[Event ")
        .skip(1)
        .map(|game| game.lines().find(|line| line.starts_with("[FEN")))
        .collect();
    assert_eq!(starts.len(), 2);
    assert!(workspace.typing("import - --out imported", &text).contains("8 games"));
    let train = format!("train clobber --start - --games 1 {TINY}");
    assert!(workspace.typing(&train, "PpP/pPp w\n").contains("clobber:3x2"));
    for (control, shown) in
        [("30m", "Black 30:00"), ("1h+5s", "Black 1:00:00"), ("90+1", "Black 1:30")]
    {
        let screen =
            workspace.typing(&format!("play random --game clobber --tc {control}"), "quit\n");
        assert!(screen.contains(shown), "{screen}");
    }
}
