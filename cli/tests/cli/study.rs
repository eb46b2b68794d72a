//! What `review` says of a whole game, and of one person's games.

use serde_json::json;

use crate::workspace::Workspace;

const GAMES: &str = r#"[White "Ann"]
[Black "Bob"]
[Variant "Crazyhouse"]
[Opening "Barnes Opening: Fool's Mate"]
[Result "0-1"]

1. f3 e5 2. g4 Qh4# 0-1

[White "Cid"]
[Black "Bob"]
[Variant "Crazyhouse"]
[Result "*"]

1. f3 d5 2. e4 *

[White "Cid"]
[Black "ann"]
[Variant "Crazyhouse"]
[Result "0-1"]

1. e4 e5 0-1
"#;

#[test]
fn a_position_has_one_value_and_the_summary_names_the_decisive_move() {
    let workspace = Workspace::new();
    workspace.write("games.pgn", GAMES);
    let games = &workspace.json("review pretrained:crazyhouse,sims=60 games.pgn")["games"];
    assert_eq!(games[0]["white_at_start"], games[1]["white_at_start"]);
    assert_eq!(games[0]["white_at_start"], games[2]["white_at_start"]);
    assert_eq!(games[0]["moves"][0]["white"], games[1]["moves"][0]["white"]);
    assert_eq!(games[0]["summary"], "White had no chances left after 2. g4.");
    assert_eq!(games[0]["decisive_ply"], 3);
}

#[test]
fn one_persons_games_are_summed_up_and_their_mistakes_become_puzzles() {
    let workspace = Workspace::new();
    workspace.write("games.pgn", GAMES);
    let review =
        "review pretrained:crazyhouse,sims=30 games.pgn --player ANN --puzzles mistakes.tsv";
    let result = workspace.json(review);
    let person = &result["player"];
    assert_eq!(json!([person["games"], person["score"], person["moves"]]), json!([2, 0.5, 3]));
    assert_eq!(person["phases"][0]["blunders"], person["blunders"]);
    let openings = person["openings"].as_array().unwrap().iter().map(|opening| &opening["name"]);
    assert_eq!(Vec::from_iter(openings), ["Barnes Opening, as White", "e4 e5, as Black"]);

    let table = workspace.text("mistakes.tsv");
    let blunder: Vec<_> =
        table.lines().find(|row| row.contains("\tg2g4\t")).unwrap().split('\t').collect();
    assert!(blunder[2].contains("e2e4") && !blunder[2].contains("g2g4"), "{table}");
    assert_eq!(
        workspace.json("puzzles pretrained:crazyhouse mistakes.tsv")["positions"],
        result["puzzles"]
    );

    workspace.json(review);
    workspace.write("mistakes.tsv", table + "# mine\n");
    workspace.refuses(review, "is not a table of an earlier review");
    workspace.refuses("review random games.pgn --player Dee", "Ann, Bob, Cid");
}
