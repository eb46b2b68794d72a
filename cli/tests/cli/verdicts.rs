//! What `review` and `solve` say follows from the position.

use serde_json::{Value, json};

use crate::reference_data::file;
use crate::workspace::Workspace;

/// One that knows the game, and one that knows nothing but the rules.
const PLAYERS: [&str; 2] = ["pretrained:crazyhouse,sims=16", "mcts,sims=4"];

fn faults(game: &Value) -> Vec<&Value> {
    game["moves"].as_array().unwrap().iter().filter(|it| it["judgement"] != "ok").collect()
}

#[test]
fn a_slower_mate_and_a_move_in_a_lost_position_are_no_faults() {
    let workspace = Workspace::with_inputs();
    // The game ends before it shows that the mate is still there.
    let unfinished = workspace.text("slower-mate.pgn").replace(" Kg7 41. Rb7+ Kg8 42. Ra8#", "");
    workspace.write("unfinished.pgn", unfinished);
    workspace.write("far.pgn", "[FEN \"6k1/R7/1R6/8/8/8/8/K7[] w\"]\n\n1. Ra2 Kf7 2. Rb1 Ke6 *\n");
    for name in ["slower-mate", "already-lost", "unfinished", "far"] {
        for player in PLAYERS {
            let game =
                workspace.json(&format!("review {player} {name}.pgn --game crazyhouse"))["games"]
                    [0]
                .take();
            assert!(faults(&game).is_empty() && game["accuracy"]["white"] == 100.0, "{game}");
        }
    }
}

#[test]
fn a_mate_is_written_as_the_moves_to_it() {
    let workspace = Workspace::with_inputs();
    workspace.write("black.pgn", "1. f3 e5 2. g4 *\n");
    for (name, after, expected) in [
        ("mate-eval", "Nf6", "#1"),
        ("mate-eval", "Qxf7#", "#0"),
        ("slower-mate", "Ra6", "#2"),
        ("black", "g4", "#-1"),
    ] {
        workspace.json(&format!("review {} {name}.pgn --out review.pgn", PLAYERS[0]));
        let text = workspace.text("review.pgn");
        let (_, comment) = text.split_once(after).unwrap().1.split_once("[%eval ").unwrap();
        assert!(comment.starts_with(&format!("{expected}]")), "{text}");
    }
}

#[test]
fn lichess_games_have_no_fault_where_every_move_loses() {
    for name in ["2016-plain", "2017-annotated", "2018"] {
        let Some(path) = file(&format!("crazyhouse/games/lichess-{name}.pgn")) else { return };
        let review = Workspace::new().json(&format!("review {} '{}'", PLAYERS[0], path.display()));
        let moves = review["games"][0]["moves"].as_array().unwrap();
        for pair in moves.windows(2).filter(|pair| pair[1]["judgement"] != "ok") {
            let white = pair[0]["white"].as_f64().unwrap();
            let chances = if pair[1]["side"] == "white" { white } else { 1.0 - white };
            assert!(chances >= 0.01, "{name}: {}", pair[1]);
        }
    }
}

#[test]
fn a_game_that_may_be_chess_needs_its_game_named() {
    let workspace = Workspace::with_inputs();
    let player = "pretrained:crazyhouse,sims=0";
    for command in ["review {} untagged-chess.pgn", "play {} --resume untagged-chess.pgn"] {
        let command = command.replace("{}", player);
        workspace.refuses(&command, "ambiguous");
        workspace.json(&format!("{command} --game crazyhouse"));
    }
    for clear in ["1. e4 e5 *", "1. e4 d5 2. exd5 Qxd5 3. @e4 *"] {
        workspace.write("clear.pgn", clear);
        workspace.json(&format!("review {player} clear.pgn"));
    }
}

#[test]
fn a_game_is_reviewed_up_to_the_stated_length() {
    let workspace = Workspace::new();
    let review = "review pretrained:crazyhouse,sims=0 long.pgn";
    let long = |rounds| format!("1. {} f3 e5 g4 Qh4# 0-1", "Nf3 Nf6 Ng1 Ng8 ".repeat(rounds));
    workspace.write("long.pgn", long(249));
    let moves = workspace.json(review)["games"][0]["moves"].take();
    assert_eq!([&moves[998]["judgement"], &moves[999]["san"]], ["blunder", "Qh4#"]);
    workspace.write("long.pgn", long(499));
    workspace.refuses(review, "2000 plies, and a review takes at most 1000");
}

#[test]
fn chess960_castling_is_played_by_the_solver_and_the_engine() {
    let workspace = Workspace::new();
    let fen = "4r2k/8/8/8/8/6p1/6P1/5KRB[] w K - 0 1";
    let answer = workspace.json(&format!("solve crazyhouse --fen '{fen}' --moves --time 100ms"));
    assert_ne!(answer["outcome"], "draw");
    assert_eq!(
        answer["moves"].as_array().unwrap().iter().map(|it| &it["move"]).collect::<Vec<_>>(),
        ["f1g1"]
    );

    workspace.json("export pretrained:crazyhouse --format engine --out engine");
    // The usual castling is among the moves here, and the host wants it written in Chess960's way.
    workspace.write("book.epd", "r3k2r/pppppppp/8/8/8/8/PPPPPPPP/1R3KR1[] w GBkq - 0 1\n");
    let players = "uci:engine/sparring-engine,nodes=4 pretrained:crazyhouse,sims=4";
    let played = workspace.json(&format!("match {players} --openings book.epd --games 2"));
    assert_eq!(played["forfeits"], json!([]));
    workspace.write(
        "script",
        "setoption name UCI_Chess960 value true\nposition fen 4k3/8/8/8/8/8/8/4K2R[] w K\ngo nodes 2 searchmoves e1h1\n",
    );
    let mut engine =
        workspace.program(workspace.path("engine/sparring-engine").to_str().unwrap(), "");
    let said =
        engine.stdin(std::fs::File::open(workspace.path("script")).unwrap()).output().unwrap();
    assert!(String::from_utf8(said.stdout).unwrap().contains("bestmove e1h1"));
}

#[test]
fn the_moves_agree_with_the_outcome_when_the_time_runs_out() {
    let workspace = Workspace::new();
    for board in ["clobber:4x7", "clobber:5x5"] {
        workspace.json(&format!("solve {board} --dir {board}"));
    }
    for question in [
        "clobber:4x7 --dir clobber:4x7",
        "clobber:5x5 --dir clobber:5x5",
        "crazyhouse --fen '6k1/5ppp/8/8/8/8/8/R3K3 w'",
    ] {
        for time in ["0s", "100ms"] {
            let answer = workspace.json(&format!("solve {question} --moves --time {time}"));
            let winning = answer["winning_moves"].as_array().unwrap();
            let are_all_lost =
                answer["moves"].as_array().unwrap().iter().all(|it| it["outcome"] == "loss");
            assert_eq!(
                answer["outcome"] == "win",
                winning.contains(&answer["best_move"]),
                "{answer}"
            );
            assert_eq!(answer["outcome"] == "win", !winning.is_empty(), "{answer}");
            assert_eq!(answer["outcome"] == "loss", are_all_lost, "{answer}");
        }
    }
}

#[test]
fn a_margin_is_the_winners_lead() {
    let answer = Workspace::new().json("solve san-jego --fen 'Pp1p(5) w'");
    assert_eq!([&answer["outcome"], &answer["margin"]], [&json!("loss"), &json!(3)]);
    assert!(include_str!("../../../docs/solving.md").contains("never negative"));
}
