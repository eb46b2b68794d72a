use serde_json::json;

use crate::reference_data::{file, rows};
use crate::workspace::{TINY, Workspace, result, signal, stderr, wait_until};

const GAME: &str =
    "[WhiteElo \"2100\"]\n[BlackElo \"1900\"]\n[Result \"0-1\"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n\n";

#[test]
fn perft_takes_the_board_from_the_fen() {
    assert_eq!(Workspace::new().json("perft cannibal --fen 'PPp w' --depth 1")["nodes"], 3);
}

#[test]
fn doctor_checks_the_cpu() {
    let report = Workspace::new().with_libtorch().json("doctor");
    assert!(report["libtorch"].as_str().unwrap().split('.').all(|part| part.parse::<u8>().is_ok()));
    assert_eq!(report["devices"][0]["checks"][0]["passed"], json!(true));
}

#[test]
fn bench_reports_every_figure() {
    for device in ["cpu", "cpu:0,1"] {
        let tiny = TINY.trim_start_matches("--seed 1");
        let figures = Workspace::new()
            .with_libtorch()
            .json(&format!("bench clobber --time 100ms --device {device} {tiny}"));
        for name in [
            "evals_per_second",
            "raw_evals_per_second",
            "samples_per_second",
            "simulated_device_busy",
            "simulated_run_busy",
            "simulated_run_steps",
            "batch_fill",
        ] {
            assert!(figures[name].as_f64() > Some(0.0), "{name} in {figures}");
        }
        assert_eq!(figures["device_busy"].is_null(), device == "cpu");
    }
}

#[test]
fn a_crazyhouse_position_crosses_to_the_device_in_under_a_kilobyte() {
    let tiny = TINY.trim_start_matches("--seed 1");
    let figures =
        Workspace::new().with_libtorch().json(&format!("bench crazyhouse --time 100ms {tiny}"));
    let bytes = figures["bytes_to_device_per_position"].as_f64().unwrap();
    assert!((731.0..1000.0).contains(&bytes), "{bytes}");
}

#[test]
fn settings_come_in_layers_and_are_all_shown() {
    let workspace = Workspace::new();
    workspace
        .write("mine.toml", "\u{feff}[Training]\r\nLearning-Rate = 0.001\r\nweight_decay = 1\r\n");
    workspace.json(&format!(
        "train clobber:4x4 --games 1 --config mine.toml --set training.weight_decay=0.5 {TINY}"
    ));
    workspace.json("train clobber:4x4 --games 2");
    let config = workspace.text("runs/clobber-4x4/config.toml");
    for line in ["learning_rate = 0.001", "weight_decay = 0.5", "channels = 8", "root_moves = "] {
        assert!(config.contains(line), "{line} in {config}");
    }
    let manual = include_str!("../../../docs/training.md");
    for (key, _) in config.lines().filter_map(|line| line.split_once(" = ")) {
        assert!(manual.contains(&format!("{key}`")), "{key} is not documented");
    }
}

#[test]
fn a_run_starts_from_layouts_and_from_a_smaller_network_of_another_board() {
    let workspace = Workspace::trained("cannibal:3x4", 30);
    workspace.write("layouts.txt", "# two sizes\nPpP b\nPPpp/ppPP w\n");
    let grown = format!(
        "train cannibal --dir grown --start layouts.txt --from run {TINY} --set network.blocks=3 --games"
    );
    assert_eq!(workspace.json(&format!("{grown} 0"))["game"], "cannibal:4x2");
    let best = |run| {
        workspace.json(&format!("analyse {run},sims=0 --fen 'PpP/pPp/P2 w'"))["moves"][0].take()
    };
    assert_eq!(best("grown")["move"], best("run")["move"]);
    assert_eq!(workspace.json(&format!("{grown} 20"))["games"], 20);
}

#[test]
fn several_devices_train_while_they_play() {
    let workspace = Workspace::new().with_libtorch();
    let status = workspace.json(&format!("train clobber --device cpu:0,1 --games 200 {TINY}"));
    assert_eq!(status["games"], 200);
    assert_eq!(
        status["steps"].as_u64(),
        status["positions"].as_u64().map(|positions| positions * 3 / 64)
    );
}

#[test]
fn puzzles_are_scored_by_ply_and_misses_listed() {
    let workspace = Workspace::trained("clobber:4x4", 5);
    workspace.write("set.tsv", "fen\tbest_moves\tvalue\tply\nPpP w\ta1b1 c1b1\twin\t3\npPpp w\tb1c1\twin\t4\npPpp w\tb1a1\twin\t4\n");
    let score = workspace.json("puzzles run,sims=50 set.tsv --misses");
    assert_eq!([&score["positions"], &score["correct"], &score["value_positions"]], [3, 2, 3]);
    assert_eq!(score["by_ply"][1], json!({ "ply": 4, "positions": 2, "correct": 1 }));
    assert_eq!(
        (&score["misses"][0]["line"], &score["misses"][0]["played"]),
        (&json!(3), &json!("b1a1"))
    );
    workspace.write("mate.epd", "6k1/5ppp/8/8/8/8/8/R3K3[] w - - bm Ra8#;\n");
    assert_eq!(workspace.json("puzzles mcts,sims=5 mate.epd")["correct"], 1);
    workspace.write("wrong.tsv", "fen\tbest_moves\nPpP w\ta1c1\n");
    workspace.refuses("puzzles run wrong.tsv", "wrong.tsv: line 2");
}

#[test]
fn analyse_shows_proofs_and_margins() {
    let workspace = Workspace::trained("san-jego:3x3", 5);
    let analysis = workspace.json("analyse run --fen 'pP(5)p(3)1p w'");
    assert_eq!(
        (&analysis["best_move"], &analysis["moves"][0]["proof"]["margin"]),
        (&json!("b1c1"), &json!(7))
    );
    assert!(workspace.typing("analyse run --fen 'pP(5)p(3)1p w'", "").contains("win by 7"));
    assert_eq!(workspace.json("analyse run --fen 'P1p w'")["best_move"], json!(null));
}

#[test]
fn play_survives_typing_errors_and_takes_moves_back() {
    let screen = Workspace::new().typing(
        "play mcts --game clobber --fen 'PpPpPpPp1Pp w'",
        "undo\nz9\n\nhint\nj1k1\nundo\nquit\n",
    );
    for text in
        ["no move to take back", "'z9' is not a legal move", "Hint: ", "Black plays", "unfinished"]
    {
        assert!(screen.contains(text), "{text} in {screen}");
    }
    assert_eq!(screen.matches("P p P p P p P p . P p").count(), 2, "{screen}");
    assert!(
        Workspace::new().typing("play random --game clobber:2x1", "b1a1\n").contains("White wins")
    );
}

#[test]
fn sprt_stops_early_and_ctrl_c_gives_the_result_so_far() {
    let workspace = Workspace::new();
    let decided =
        workspace.json("match mcts,sims=200 random --game cannibal:4x4 --sprt -5,50 --games 2000");
    assert!(
        decided["sprt"]["verdict"] == "H1" && decided["games"].as_u64() < Some(200),
        "{decided}"
    );
    assert!(decided["mean_margin"].as_f64() > Some(0.0) && decided["elo_low"].as_f64() > Some(0.0));

    let child = workspace
        .spawn("match random random --game crazyhouse --games 100000000 --pgn games.pgn --json");
    wait_until(|| workspace.path("games.pgn").metadata().is_ok_and(|file| file.len() > 0));
    signal(&child, libc::SIGINT);
    let so_far = result(child.wait_with_output().unwrap());
    assert_eq!(so_far["interrupted"], true);
    assert_eq!(so_far["games"], workspace.text("games.pgn").matches("[Result ").count());
}

#[test]
fn rate_plays_only_what_is_new_and_the_report_shows_it() {
    let workspace = Workspace::trained("clobber", 40);
    let first = workspace.json("rate run --games 40");
    assert!(
        first["new_games"].as_u64() >= Some(40)
            && workspace.path(first["best"].as_str().unwrap()).is_file()
    );
    let players = first["players"].as_array().unwrap();
    let (best, others): (Vec<_>, Vec<_>) =
        players.iter().partition(|player| player["player"] == first["best"]);
    assert!(best[0]["against_best"].is_null() && !others.is_empty());
    let elo = |rated: &serde_json::Value| rated["elo"].as_f64().unwrap();
    for player in others {
        assert!((elo(best[0]) + elo(&player["against_best"]) - elo(player)).abs() < 1e-6);
    }
    let second = workspace.json("rate run --games 40");
    assert_eq!((&second["new_games"], &second["players"]), (&json!(0), &first["players"]));
    assert_eq!(
        workspace.json("rate run mcts,sims=20 --games 40")["players"].as_array().unwrap().len(),
        4
    );

    workspace
        .json(&format!("train clobber --dir '<b>&' --games 5 {TINY} --set selfplay.root_moves=7"));
    assert!(
        workspace.json("report run '<b>&' --out page.html")["runs"][0]["trend"]
            .as_str()
            .unwrap()
            .contains("Elo over the last")
    );
    let page = workspace.text("page.html");
    assert!(
        page.contains("&lt;b&gt;&amp;")
            && page.contains("Strength (Elo) by games")
            && !page.contains("http")
    );
    let differing = page.split("Shared settings").next().unwrap();
    assert!(differing.contains("selfplay.root_moves") && !differing.contains("network.blocks"));
}

#[test]
fn imported_games_are_filtered_counted_and_learned() {
    let workspace = Workspace::new();
    let unusable = [
        GAME.replace("0-1", "*"),
        GAME.replace("g4", "g5"),
        format!("[Variant \"Atomic\"]\n{GAME}"),
        "[Result \"1-0\"]\n\n1-0\n".into(),
    ];
    workspace.write("games.pgn", GAME.repeat(400) + &unusable.concat());
    let report = workspace.json("import games.pgn --out imported");
    assert_eq!([&report["games"], &report["positions"], &report["skipped"]], [400, 1600, 4]);
    assert_eq!(
        report["reasons"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["broken", "no_moves", "no_result", "other_variant"]
    );
    assert!(
        report["reasons"]["broken"]["first_places"][0]
            .as_str()
            .unwrap()
            .starts_with("games.pgn: line 2407: ply 3")
    );
    workspace.refuses("import games.pgn --out none --min-rating 2000", "no game could be imported");
    assert!(!workspace.path("none").exists());

    let often = "--set training.samples_per_position=9";
    let output =
        workspace.run(&format!("train crazyhouse --data imported --games 1 {TINY} {often} --json"));
    assert!(stderr(&output).contains("going on by self-play"));
    let status = result(output);
    assert_eq!((&status["held_out_accuracy"], &status["games"]), (&json!(1.0), &json!(1)));

    let learned_again = || {
        stderr(&workspace.run("train crazyhouse --data imported --games 1"))
            .contains("imported games")
    };
    assert!(!learned_again());
    workspace.write("more.pgn", GAME.repeat(3));
    workspace.json("import more.pgn --out imported");
    assert!(learned_again());
}

#[test]
fn awkward_and_real_game_files_are_imported_rightly() {
    let workspace = Workspace::new();
    let import = |name: String| {
        workspace.json(&format!("import '{}' --out imported", file(&name).unwrap().display()))
    };
    for row in rows("crazyhouse/cases/expected.tsv") {
        let report = import(format!("crazyhouse/cases/{}", row["file"]));
        ["games", "positions", "skipped"]
            .iter()
            .for_each(|&field| assert_eq!(report[field].to_string(), row[field], "{row:?}"));
    }
    for games in rows("crazyhouse/games/expected.tsv").chunk_by(|a, b| a["file"] == b["file"]) {
        let kept = games
            .iter()
            .filter(|row| row["status"] == "ok" && row["result"] != "*" && row["plies"] != "0");
        let plies: Vec<usize> = kept.map(|row| row["plies"].parse().unwrap()).collect();
        if !plies.is_empty() {
            let report = import(format!("crazyhouse/games/{}", games[0]["file"]));
            let expected = [plies.len(), plies.iter().sum(), games.len() - plies.len()];
            assert_eq!(
                [&report["games"], &report["positions"], &report["skipped"]],
                expected.each_ref()
            );
        }
    }
}
