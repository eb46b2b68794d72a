//! The example crate's programs, which cargo builds as examples of this one.

#[path = "../../../examples/breakthrough/src/game.rs"]
mod game;

use std::path::Path;

use crate::workspace::{BINARY, TINY, Workspace, result, stderr};

#[test]
fn a_game_of_someone_elses_trains_beats_random_and_exports_an_engine_that_plays() {
    let workspace = Workspace::new();
    let program = Path::new(BINARY).with_file_name("examples/breakthrough");
    let run =
        |arguments: &str| workspace.program(program.to_str().unwrap(), arguments).output().unwrap();
    let json = |arguments: &str| result(run(&format!("{arguments} --json")));
    assert_eq!(json("perft breakthrough:8x8 --depth 3")["nodes"], 11_132);
    assert_eq!(
        json(&format!("train breakthrough:5x5 --dir run --games 400 {TINY}"))["game"],
        "breakthrough:5x5"
    );
    assert!(json("match run,sims=0 random")["wins"].as_u64() >= Some(75));

    json("export run --format engine --out engine");
    let played = json(
        "match uci:engine/breakthrough-engine,nodes=20 random --game breakthrough:5x5 --games 10 --pgn games.pgn",
    );
    assert!(
        played["wins"].as_u64() >= Some(8) && played["forfeits"] == serde_json::json!([]),
        "{played}"
    );
    assert_eq!(json("match run random --game breakthrough --games 2")["game"], "breakthrough:6x6");

    workspace
        .write("puzzles.csv", "game,fen,best_moves\nbreakthrough,p5/5P/6/6/p5/6 w,f5f6 f5e6\n");
    assert_eq!(json("puzzles run puzzles.csv")["correct"], 1);
    for (arguments, cause) in [
        ("train clobber", "choose breakthrough:6x6 or"),
        ("export run --format web --out site", "own games"),
    ] {
        let output = run(arguments);
        assert!(
            output.status.code() == Some(2) && stderr(&output).contains(cause),
            "{}",
            stderr(&output)
        );
    }
}
