//! Playing against a player at a level, and reviewing games.

use std::collections::HashSet;

use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use sparring_formats::pgn;
use sparring_games::{Clobber, Game, GameLine, random};

use crate::workspace::Workspace;

fn judgements(game: &Value) -> Vec<&str> {
    game["moves"].as_array().unwrap().iter().map(|it| it["judgement"].as_str().unwrap()).collect()
}

fn mover_wins<G: Game>(game: &G, state: &G::State) -> bool {
    game.moves(state).into_iter().any(|choice| !mover_wins(game, &game.after(state, choice)))
}

#[test]
fn review_names_the_one_move_that_lost_a_game_of_clobber() {
    let game = &Clobber::<1>::new("clobber:4x4".parse().unwrap());
    let workspace = Workspace::new();
    let mut text = String::new();
    let mut expected = Vec::new();
    for seed in 0..6 {
        let random = &mut random::stream(seed, "game", &[]);
        let mut line = GameLine { start: game.start(), moves: Vec::new() };
        random::play_random_moves(game, &mut line.start, 2, random);
        let mut error = None;
        while game.ending(&line.position(game)).is_none() {
            let state = line.position(game);
            let (winning, losing): (Vec<_>, Vec<_>) = (game.moves(&state).into_iter())
                .partition(|&choice| !mover_wins(game, &game.after(&state, choice)));
            let errs = error.is_none()
                && line.moves.len() as u64 >= seed % 3
                && !winning.is_empty()
                && !losing.is_empty();
            if errs {
                let winning: Vec<_> =
                    winning.iter().map(|&choice| json!(game.uci(choice))).collect();
                error = Some((line.moves.len(), winning));
            }
            line.moves.push(
                *if errs || winning.is_empty() { losing } else { winning }.choose(random).unwrap(),
            );
        }
        text +=
            &pgn::write(game, Default::default(), &line, game.ending(&line.position(game)), &[]);
        expected.push(error.unwrap());
    }
    workspace.write("games.pgn", text);
    let review = workspace.json("review pretrained:clobber,sims=20 games.pgn");
    for (index, (ply, winning)) in expected.into_iter().enumerate() {
        let game = &review["games"][index];
        let mut wanted = vec!["ok"; judgements(game).len()];
        wanted[ply] = "blunder";
        assert_eq!((judgements(game), &game["losing_ply"]), (wanted, &json!(ply + 1)), "{game}");
        assert!(winning.contains(&game["moves"][ply]["best_move"]), "{game}");
    }
    let [first, again] = [(); 2].map(|()| workspace.typing("review mcts,sims=20 games.pgn", ""));
    assert!(first.contains("This move lost the game.") && first == again);
}

#[test]
fn review_calls_a_missed_or_allowed_mate_in_two_a_blunder() {
    let workspace = Workspace::new();
    // Ra6 is quiet, and mates next move.
    let white = "kbK5/pp6/1P6/8/8/8/8/R7[] w - - 0 1";
    let black = "5rk1/p4ppp/7B/8/8/8/8/K5R1[N] b - - 0 1";
    let games = [
        (white, "1. Rxa7+"),
        (white, "1. Ra6 bxa6 2. b7#"),
        (black, "1... Rb8 2. Kc1"),
        (black, "1... a6"),
    ];
    let games =
        games.map(|(fen, moves)| format!("[White \"<b>\"]\n[FEN \"{fen}\"]\n\n{moves} *\n\n"));
    workspace.write("games.pgn", games.concat());
    let review = workspace.json("review pretrained:crazyhouse,sims=4 games.pgn --out review.html");
    let games = review["games"].as_array().unwrap();
    assert!(review["skipped"][0].as_str().unwrap().contains("line 11: ply 2: 'Kc1'"), "{review}");
    let judged: Vec<_> = games.iter().map(judgements).collect();
    assert_eq!(judged, [&["blunder"][..], &["ok"; 3], &["blunder"]], "{review}");
    assert_eq!(games[0]["moves"][0]["best_move"], "a1a6");
    assert!(games[2]["moves"][0]["comment"].as_str().unwrap().contains("allows a forced mate"));
    assert_eq!(games[1]["accuracy"]["white"], 100.0);
    let page = workspace.text("review.html");
    assert!(
        page.contains("&lt;b&gt; against") && page.contains("Rxa7+??") && !page.contains("http")
    );

    for _ in 0..2 {
        workspace.json("review pretrained:crazyhouse,sims=4 games.pgn --out review.pgn");
    }
    workspace.refuses(
        "review mcts games.pgn --game crazyhouse --out games.pgn",
        "not an earlier review",
    );
    workspace.refuses("review mcts games.pgn --out review.txt", ".pgn or .html");
    workspace.refuses("review random games.pgn --game crazyhouse", "no evaluation");
    workspace.refuses("review pretrained:clobber games.pgn", "FEN");
}

#[test]
fn analyse_takes_moves_after_a_position() {
    let workspace = Workspace::new();
    for arguments in
        ["--moves '1. f3 e5 2. g4'", "--moves f2f3 e7e5 g2g4", "--fen 'startpos moves f3 e5 g4'"]
    {
        let analysis =
            workspace.json(&format!("analyse mcts,sims=5 --game crazyhouse {arguments}"));
        assert_eq!(analysis["best_move"], "d8h4");
    }
    workspace.refuses("analyse mcts --game crazyhouse --moves e4 e4", "ply 2: 'e4'");
}

#[test]
fn twenty_games_at_any_level_have_ten_openings() {
    let workspace = Workspace::new();
    for (game, start) in [
        ("clobber", "PpPpP/pPpPp/PpPpP/pPpPp/PpPpP/pPpPp w"),
        ("crazyhouse", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR[] w KQkq - 0 1"),
    ] {
        workspace.write("start.epd", start);
        for level in [1, 5, 10] {
            let player = format!("pretrained:{game},sims=24,level={level}");
            let file = format!("{game}{level}.pgn");
            workspace.json(&format!(
                "match {player} {player} --games 20 --openings start.epd --pgn {file}"
            ));
            let text = workspace.text(&file);
            let openings: HashSet<_> =
                text.split("\n1. ").skip(1).map(|moves| moves.split(" 5. ").next()).collect();
            assert!(openings.len() >= 10, "{game} at level {level}: {openings:?}");
        }
    }
    workspace.refuses("match mcts,level=11 random", "from 1 to 10");
    workspace.refuses("play random --game clobber --level 2", "a network or mcts");
}

#[test]
fn a_game_is_kept_resumed_and_resigned() {
    let workspace = Workspace::new();
    let play =
        |arguments: &str, typed| workspace.typing(&format!("play mcts,sims=2 {arguments}"), typed);
    let screen =
        play("--game crazyhouse --side black --level 2", "help\nnc6\nsave Mine.pgn\nfen\n");
    for text in ["resign", "h g f e d c b a", "The game is in Mine.pgn", "[] b ", "unfinished"] {
        assert!(screen.contains(text), "{text} in {screen}");
    }
    let screen = play("--resume Mine.pgn", "save runs/games/0001.pgn\nresign\n");
    for text in
        ["You play Black", "at level 2", "exists and is not empty", "White wins. Black resigned"]
    {
        assert!(screen.contains(text), "{text} in {screen}");
    }
    assert!(
        workspace.text("Mine.pgn").contains(" Nc6 2. ")
            && workspace.text("Mine.pgn").ends_with("1-0\n\n")
    );
    workspace.refuses("play mcts --resume Mine.pgn", "is over");
    workspace.refuses("play mcts --game clobber --pgn Mine.pgn", "--resume");

    let theirs = "[Variant \"Crazyhouse\"]\n\n1. e4 {mine} e5 *\n";
    workspace.write("theirs.pgn", theirs);
    assert!(play("--resume theirs.pgn", "Nf3\n").contains("runs/games/0002.pgn"));
    assert!(play("--resume", "").contains("runs/games/0002.pgn"));
    assert_eq!(workspace.text("theirs.pgn"), theirs);
}

#[test]
fn a_fallen_flag_waits_for_a_correction() {
    let typed = "clock white 0\nb1a1\nclock w soon\nclock w 1:30\nclock black 0\nquit\n";
    let screen = Workspace::new().typing("play mcts,sims=2 --game clobber --tc 60+1", typed);
    for text in [
        "White's flag has fallen",
        "as in: clock white",
        "Black 1:00",
        "White wins. Black ran out of time",
    ] {
        assert!(screen.contains(text), "{text} in {screen}");
    }
    assert!(!screen.contains("Black plays"), "{screen}");
}
