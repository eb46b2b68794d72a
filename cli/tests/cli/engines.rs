//! Outside engines, played by shell scripts on a board of two squares where White has one move.

use crate::workspace::{Workspace, wait_until};

const MATCH: &str = "match 'uci:/bin/sh engine.sh,movetime=10,patience=1500' random --game clobber:2x1 --threads 1 --games 4";

/// Notes its own and a helper's process id, and does `first_go` once and plays well after that.
fn engine(variant: &str, first_go: &str) -> Workspace {
    let workspace = Workspace::new();
    let script = format!(
        "sleep 600 >/dev/null & echo $$ $! >>ids
         while read -r command rest; do case $command in
           uci) echo 'option name UCI_Variant type combo default chess var {variant}'; echo uciok;;
           isready) echo readyok;;
           go) if [ -e once ]; then echo 'bestmove b1a1'; else : >once; {first_go}; fi;;
         esac; done"
    );
    workspace.write("engine.sh", script);
    workspace
}

fn assert_all_gone(workspace: &Workspace) {
    for id in workspace.text("ids").split_whitespace() {
        wait_until(|| {
            std::fs::read_to_string(format!("/proc/{id}/stat"))
                .map_or(true, |stat| stat.contains(") Z "))
        });
    }
}

#[test]
fn a_failing_engine_loses_that_game_is_named_and_is_restarted() {
    for (fault, reason) in [
        ("exit 1", "crashed"),
        ("sleep 600", "hung"),
        ("yes info string la la", "hung"),
        ("cat /dev/zero", "hung"),
        ("echo bestmove a1b1", "illegal move"),
        ("echo bestmove", "illegal move"),
    ] {
        let workspace = engine("clobber-2x1", fault);
        let result = workspace.json(MATCH);
        let forfeit = &result["forfeits"][0];
        assert!(forfeit["reason"].as_str().unwrap().contains(reason), "{fault}: {result}");
        assert!(forfeit["player"].as_str().unwrap().contains("engine.sh"));
        assert_eq!([&forfeit["games"], &result["wins"], &result["losses"]], [1, 1, 3], "{fault}");
        assert_eq!(workspace.text("ids").lines().count(), 2, "{fault}");
        assert_all_gone(&workspace);
    }
}

#[test]
fn chatter_before_a_move_is_no_fault() {
    let result = engine("clobber-2x1", r"printf 'hello \377\n\n'; echo bestmove b1a1").json(MATCH);
    assert_eq!(
        (result["wins"].as_u64(), result["forfeits"].as_array().map(Vec::len)),
        (Some(2), Some(0))
    );
}

#[test]
fn an_overrun_clock_loses() {
    let result = engine("clobber-2x1", "sleep 0.5; echo bestmove b1a1")
        .json(&MATCH.replace("movetime=10,patience=1500", "tc=0.2"));
    assert_eq!(result["forfeits"][0]["reason"], "lost on time");
}

#[test]
fn an_unfit_engine_is_refused_before_play() {
    let workspace = engine("chess", ":");
    workspace.refuses(MATCH, "does not offer UCI_Variant clobber-2x1");
    workspace.refuses(&MATCH.replace("movetime=10", "option.Hash=1"), "no option 'Hash'");
    workspace.refuses(
        &MATCH.replace("movetime=10", "option.UCI_Variant=ches"),
        "does not offer UCI_Variant ches",
    );
    workspace.refuses("match uci:/no/such/engine random --game clobber", "cannot start");
    assert!(!workspace.path("once").exists());
    assert_all_gone(&workspace);
}

/// Spaces its words oddly, and dies of a game that begins before its first `isready`.
const FUSSY: &str = r"while read -r command rest; do case $command in
    uci) printf 'option\tname UCI_Variant  type combo default chess var\tclobber-2x1\n'
         echo 'option name Skill  Level type spin default 20 min -20 max 20'
         echo 'option name Style type combo default Very Solid var Very Solid var Wild'
         echo 'option name Ponder type check default false'; echo ' uciok';;
    setoption) echo $rest >>options;;
    isready) ready=1; echo readyok;;
    ucinewgame) [ $ready ] || exit 1;;
    go) printf 'info depth 1 score cp 300 pv b1a1\nbestmove\tb1a1\n';;
  esac; done";

#[test]
fn an_engine_is_spoken_to_as_it_expects_and_its_options_are_checked() {
    let workspace = Workspace::new();
    workspace.write("engine.sh", FUSSY);
    let with = |options| MATCH.replace("movetime=10", options);
    let result =
        workspace.json(&with("option.style=very solid,option.Ponder=True,option.skill level=-20"));
    assert_eq!((&result["wins"], &result["forfeits"]), (&2.into(), &serde_json::json!([])));
    let sent = "name Style value Very Solid\nname Ponder value true\nname Skill Level value -20\n";
    assert!(workspace.text("options").starts_with(sent));
    for (option, cause) in [
        ("option.Skill Level=-25", "from -20 to 20"),
        ("option.Skill Level=low", "a whole number"),
        ("option.Style=Solid", "one of Very Solid, Wild"),
        ("option.Ponder=1", "one of true, false"),
    ] {
        workspace.refuses(&with(option), cause);
    }
    let win = &workspace.json("analyse 'uci:/bin/sh engine.sh' --game clobber:2x1")["win"];
    assert!((win.as_f64().unwrap() - 0.751).abs() < 1e-3, "{win}");
}

#[test]
fn an_engine_is_rated_anew_once_it_or_its_network_has_changed() {
    let workspace = Workspace::new();
    workspace.write("engine/play.sh", FUSSY);
    workspace.write("engine/network.onnx", "first");
    let is_new = || {
        let rate = "rate 'uci:/bin/sh engine/play.sh' random --game clobber:2x1 --games 4 --results games.jsonl";
        workspace.json(rate)["new_games"] != 0
    };
    assert!(is_new() && !is_new());
    workspace.write("engine/network.onnx", "other");
    assert!(is_new() && !is_new());
    workspace.write("engine/play.sh", format!("{FUSSY} # improved"));
    assert!(is_new());
}
