//! Inputs that could cost work, or be misread in silence.

use serde_json::json;

use crate::reference_data::file;
use crate::workspace::{TINY, Workspace, result, signal, stderr, succeeded, wait_until};

#[test]
fn settings_that_the_file_has_lost_come_from_the_state() {
    let workspace = Workspace::trained("clobber:4x4", 5);
    let whole = workspace.text("run/config.toml");
    let within = |line: &str, bytes: usize| {
        Some(whole.as_bytes()[..whole.find(line).unwrap() + bytes].to_vec())
    };
    let cuts = [
        within("#", 0),
        within("[replay]", 4),
        within("batch = 64", 9),
        within("stale_seconds", 18),
        Some(vec![0; 99]),
        None,
    ];
    for cut in cuts {
        std::fs::remove_file(workspace.path("run/config.toml")).unwrap();
        cut.iter().for_each(|bytes| workspace.write("run/config.toml", bytes));
        workspace.refuses("train cannibal:4x4 --dir run", "this is for clobber:4x4");
        let said = stderr(&succeeded(workspace.run("train clobber:4x4 --dir run --games 5")));
        assert!(said.contains("restored from the run's state"), "{said}");
        assert_eq!(workspace.text("run/config.toml"), whole);
    }
    workspace.write("run/config.toml", "[training]\nbatch = 32");
    workspace.json("train clobber:4x4 --dir run --games 5");
    assert_eq!(workspace.text("run/config.toml"), whole.replace("batch = 64", "batch = 32"));
    workspace.write("run/config.toml", whole.replace("batch = 64", "batch = = 64"));
    workspace.refuses("train clobber:4x4 --dir run --games 5", "config.toml: line");
}

#[test]
fn imported_games_are_known_by_their_content_and_a_cut_file_is_refused() {
    let workspace = Workspace::new();
    workspace.write("games.pgn", "1. f3 e5 2. g4 Qh4# 0-1\n\n".repeat(100));
    workspace.json("import games.pgn --out imported");
    workspace.write("cut", workspace.read("imported").split_last_chunk::<9>().unwrap().0);
    workspace.refuses(&format!("train crazyhouse --data cut {TINY}"), "cut is damaged");
    workspace.json(&format!("train crazyhouse --dir run --data imported --games 0 {TINY}"));
    for (from, to) in [("run", "moved"), ("imported", "data")] {
        std::fs::rename(workspace.path(from), workspace.path(to)).unwrap();
    }
    let said =
        stderr(&succeeded(workspace.run("train crazyhouse --dir moved --data data --games 0")));
    assert!(!said.contains("imported games"), "{said}");
}

#[test]
fn a_copy_of_a_run_is_refused_its_store_and_a_learner_that_loses_it_saves() {
    let workspace = Workspace::new();
    let learner = workspace.spawn(&format!("train clobber:4x4 --dir A --store store {TINY}"));
    wait_until(|| workspace.path("store/bulletin.json").exists());
    succeeded(workspace.program("/bin/cp", "-r A B").output().unwrap());
    workspace.refuses("train clobber:4x4 --dir B --store store", "another learner");

    let saves = workspace.list("A/state");
    let mut learner = learner;
    assert!(learner.try_wait().unwrap().is_none());
    let status = workspace.text("store/bulletin.json").replace("\"call\":\"", "\"call\":\"other");
    wait_until(|| {
        workspace.write("store/bulletin.json", &status);
        learner.try_wait().unwrap().is_some()
    });
    let said = stderr(&learner.wait_with_output().unwrap());
    assert!(said.contains("the run is saved") && said.contains("error: another learner"), "{said}");
    assert_ne!(workspace.list("A/state"), saves);
}

#[test]
fn games_are_added_only_to_pgn_and_start_on_their_own() {
    let workspace = Workspace::trained("clobber:4x4", 0);
    let play = "match random random --game crazyhouse --games 2 --pgn";
    let checkpoint = workspace.list("run/checkpoints").pop().unwrap();
    for other in [&*checkpoint, "run/config.toml"] {
        let before = workspace.read(other);
        workspace.refuses(&format!("{play} {other}"), "is not PGN");
        workspace.refuses(
            &format!("rate mcts random --game clobber --results {other}"),
            "no rating games",
        );
        assert!(workspace.read(other) == before);
    }
    let whole = "[Event \"a\"]\n[Result \"1-0\"]\n[FEN \"7k/8/8/8/8/8/8/K7[QQ] w\"]\n\n1. Ka2 { best } Kg8 1-0";
    for end in
        ["vent", "\"1-0", "\n1. Ka2", "a2", "est", " Kg8"].map(|text| whole.find(text).unwrap())
    {
        workspace.write("games.pgn", &whole[..end]);
        workspace.json(&format!("{play} games.pgn"));
        assert_eq!(
            workspace.json("import games.pgn --out imported")["games"],
            2,
            "{}",
            &whole[..end]
        );
    }
    workspace.write("games.pgn", whole);
    workspace.json(&format!("{play} games.pgn"));
    assert_eq!(workspace.json("import games.pgn --out imported")["games"], 3);
}

#[test]
fn the_next_import_removes_what_a_killed_one_left_and_yields_to_a_live_one() {
    let workspace = Workspace::new();
    workspace.write("games.pgn", "1. f3 e5 2. g4 Qh4# 0-1\n");
    succeeded(workspace.program("/usr/bin/mkfifo", "pipe").output().unwrap());
    let _open =
        std::fs::File::options().read(true).write(true).open(workspace.path("pipe")).unwrap();
    let mut slow = workspace.spawn("import pipe --out out/games");
    wait_until(|| workspace.list("out").len() == 2);
    workspace.refuses("import games.pgn --out out/games", "another command is writing out/games");
    assert_eq!(workspace.list("out").len(), 2);
    signal(&slow, libc::SIGKILL);
    slow.wait().unwrap();
    workspace.json("import games.pgn --out out/games");
    assert_eq!(workspace.list("out"), ["out/games"]);
}

#[test]
fn a_result_is_learned_only_if_the_game_bears_it_out() {
    let workspace = Workspace::new();
    let import = |tags: &str, moves: &str| {
        let sound = "[Variant \"Crazyhouse\"]\n\n1. d4 1-0\n\n";
        workspace.write("games.pgn", format!("{sound}{tags}\n\n{moves}\n"));
        let report = workspace.json("import games.pgn --out imported");
        let kinds =
            |field: &str| report[field].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
        [kinds("reasons"), kinds("warnings")].concat().join(" ")
    };
    for (tags, moves, found) in [
        ("[Result \"1-0\"]", "1. g4 e6 2. f3 Qh4 1-0", "wrong_result"),
        ("[Result \"1/2-1/2\"]", "1. g4 e6 2. f3 Qh4#", "wrong_result"),
        ("[Result \"1-0\"]", "1. g4 e6 0-1", "wrong_result"),
        ("[Result \"0-1\"]", "1. e4 e6 2. Bb5 Qh4# 0-1", "wrong_result"),
        ("[Result \"0-1\"]", "1. e4 (1. g4 e6 2. f3 Qh4#) e6 0-1", "may_be_chess"),
        ("[Variant \"crazyhouse\"]\n[Termination \"Timo won by resignation\"]", "1. e4 1-0", ""),
        (
            "[Variant \"crazyhouse\"]\n[Termination \"Timo won on time\"]",
            "1. e4 1-0",
            "result_not_learned",
        ),
        ("[Variant \"crazyhouse\"]", "1. e4 {Black forfeits on time} 1-0", "result_not_learned"),
    ] {
        assert_eq!(import(tags, moves), found, "{tags} {moves}");
    }
    let mut games =
        sparring_records::GamesReader::open(&workspace.path("imported"), "crazyhouse").unwrap();
    let values = [(); 2].map(|()| games.next_game().unwrap().unwrap().value_targets(0.9));
    assert_eq!(values, [[[1.0, 0.0, 0.0, 0.0]], [[0.0; 4]]]);
}

#[test]
fn the_reference_inputs_give_their_right_results() {
    let Some(folder) = file("inputs") else { return };
    let workspace = Workspace::new();
    let folder = folder.display();
    let import = |name| {
        let output = workspace.run(&format!("import '{folder}/{name}.pgn' --out imported --json"));
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()
    };
    for (name, positions) in [
        ("result-against-mate", 0),
        ("ordinary-chess", 0),
        ("time-forfeit", 6),
        ("long-algebraic", 4),
        ("no-closing-result", 5),
    ] {
        assert_eq!(import(name)["positions"], positions, "{name}");
    }
    assert_eq!(import("time-forfeit")["warnings"]["result_not_learned"]["games"], 1);
    for (name, positions) in
        [("mate-score-first.csv", 2), ("two-line-note.csv", 1), ("short-fen.epd", 1)]
    {
        assert_eq!(
            workspace.json(&format!("puzzles random '{folder}/{name}' --game clobber"))["positions"],
            positions
        );
    }
    let review = workspace.json(&format!("review mcts,sims=2 '{folder}/clobber-san.pgn'"));
    let moves: Vec<_> = (0..4).map(|ply| &review["games"][0]["moves"][ply]["move"]).collect();
    assert_eq!(json!(moves), json!(["e2e3", "e5e6", "d5d6", "b2c2"]));
}

#[test]
fn nothing_in_a_fen_is_dropped_unsaid() {
    let workspace = Workspace::new();
    let perft =
        |fen: &str| workspace.run(&format!("perft crazyhouse --depth 1 --json --fen '{fen}'"));
    assert_eq!(result(perft("6rk/6pp/8/8/8/8/6PP/6RK b - - 0 30 n"))["nodes"], 66);
    assert!(stderr(&perft("4k3/8/8/8/8/8/8/4K3[] w K - 0 1")).contains("castling right is void"));
    assert_eq!(stderr(&perft("bqnrnkrb/pppppppp/8/8/8/8/PPPPPPPP/BQNRNKRB[] w KQkq - 0 1")), "");
    assert_eq!(stderr(&perft("r3k2r/8/8/8/8/8/8/R3K2R[] w KQkq - 0 1")), "");
}

#[test]
fn only_a_near_name_is_suggested() {
    let workspace = Workspace::new();
    workspace.refuses("analyse pretrained:clobber,colour=2", "the valid ones are sims, nodes");
    workspace.refuses("train clobber --set selfplay.noise=1", "did you mean 'selfplay.noise_");
    workspace
        .refuses("train clobber --set replay.colour=1", "are replay.max_window, replay.min_window");
    workspace.refuses("train go", "the valid ones are clobber");
}
